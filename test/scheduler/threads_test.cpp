// What each worker is like: its factory, name, stack, CPUs and signals, its hooks, and where its errors go.

#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>
#include <thread>

namespace bellows::test {
namespace {

/// A thread factory that works for as many starts as it is allowed.
struct rationed_factory {
    options settings(std::size_t threads) {
        return {.core_threads = threads,
                .thread_factory =
                    [this](std::function<void()> body) {
                        if (allowed <= 0) throw std::runtime_error("no more threads");
                        --allowed;
                        return std::thread(std::move(body));
                    },
                .on_error = errors.errors()};
    }

    std::atomic<int> allowed{0};
    journal errors;
};

BOOST_FIXTURE_TEST_SUITE(thread_factories, rationed_factory)

BOOST_AUTO_TEST_CASE(the_factory_makes_every_worker) {
    allowed = 10;
    thread_pool pool(settings(3));
    pool.prestart_core_threads();
    BOOST_TEST(allowed.load() == 7);
}

BOOST_AUTO_TEST_CASE(the_one_thread_that_could_start_runs_every_task) {
    allowed = 1;
    thread_pool pool(settings(4));
    for (int i = 0; i < 100; ++i) pool.execute(nothing);
    pool.wait_idle();
    BOOST_TEST(pool.stats().completed == 100U);
    BOOST_TEST(pool.stats().largest_threads == 1U);
    BOOST_TEST(errors.text() == "no more threads");
}

BOOST_AUTO_TEST_CASE(with_no_worker_a_task_is_refused_and_the_pool_recovers_later) {
    thread_pool pool(settings(2));
    BOOST_TEST(pool.try_execute(nothing) == errc::no_thread);
    BOOST_TEST(error_from([&] { pool.submit(nothing); }) == errc::no_thread);
    BOOST_TEST(!pool.prestart_core_thread());
    BOOST_TEST(pool.stats().rejected_no_thread == 2U);
    allowed = 1;
    pool.submit(nothing).get();
    BOOST_TEST(is_balanced(pool.stats()));
}

BOOST_AUTO_TEST_CASE(a_handler_waits_until_a_thread_can_start) {
    latch ran;
    thread_pool pool(settings(1));
    post(pool, [&] { ran.arrive(); });
    BOOST_TEST(pool.stats().queued_handlers == 1U);
    allowed = 1;
    ran.await_arrivals(1);
}

BOOST_AUTO_TEST_CASE(with_no_worker_the_waiters_of_lane_tasks_and_due_jobs_are_told) {
    thread_pool pool(settings(1));
    BOOST_TEST(error_from([&] { pool.make_lane({}).submit(nothing).get(); }) == errc::no_thread);
    BOOST_TEST(error_from(reading(pool.schedule_after(1ms, nothing))) == errc::no_thread);
}

BOOST_AUTO_TEST_CASE(an_empty_thread_is_a_failed_start) {
    thread_pool pool(options{.thread_factory = [](const std::function<void()>&) { return std::thread(); },
                             .on_error = errors.errors()});
    BOOST_TEST(pool.try_execute(nothing) == errc::no_thread);
    BOOST_TEST(contains(errors.text(), "factory"));
}

BOOST_AUTO_TEST_CASE(a_slow_factory_holds_up_neither_other_submitters_nor_workers) {
    latch slow_start;
    std::atomic<int> starts{0};
    thread_pool pool(options{.core_threads = 2, .thread_factory = [&](std::function<void()> body) {
                                 if (++starts == 2) slow_start.arrive_and_wait();
                                 return std::thread(std::move(body));
                             }});
    pool.prestart_core_thread();
    const std::jthread submitter([&] { pool.execute(nothing); });
    slow_start.await_arrivals(1);
    BOOST_TEST(pool.submit(nothing).wait_for(failure_timeout));
    slow_start.open();
}

BOOST_AUTO_TEST_SUITE_END()

#if BELLOWS_TEST_PLATFORM_LINUX
BOOST_AUTO_TEST_SUITE(thread_attributes)

struct attributes {
    static attributes of_this_thread() {
        attributes own;
        std::array<char, 16> name{};
        pthread_getname_np(pthread_self(), name.data(), name.size());
        own.name = name.data();

        cpu_set_t cpus;
        sched_getaffinity(0, sizeof cpus, &cpus);
        for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu)
            if (CPU_ISSET(cpu, &cpus)) own.cpus.push_back(cpu);

        sigset_t blocked;
        pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
        for (const int signal : {SIGUSR1, SIGUSR2})
            if (sigismember(&blocked, signal) == 1) own.blocked.push_back(signal);

        pthread_attr_t settings;
        pthread_getattr_np(pthread_self(), &settings);
        pthread_attr_getstacksize(&settings, &own.stack_size);
        pthread_attr_destroy(&settings);
        return own;
    }

    static attributes of_next_worker(thread_pool& pool) { return pool.submit(&of_this_thread).get(); }

    std::string name;
    std::vector<unsigned> cpus;
    std::vector<int> blocked;
    std::size_t stack_size = 0;
};

/// Calls `body` on a thread that is pinned to one CPU and blocks SIGUSR1.
void on_peculiar_thread(const std::function<void()>& body) {
    std::thread([&] {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(attributes::of_this_thread().cpus.front(), &one);
        sched_setaffinity(0, sizeof one, &one);
        sigset_t blocked;
        sigemptyset(&blocked);
        sigaddset(&blocked, SIGUSR1);
        pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
        body();
    }).join();
}

BOOST_AUTO_TEST_CASE(each_worker_however_late_has_a_numbered_name_and_the_stack_size) {
    constexpr std::size_t stack_size = 24 << 20;
    thread_pool pool(options{.core_threads = 0, .keep_alive = 0s, .name = "db", .stack_size = stack_size});
    for (const char* name : {"db-1", "db-2", "db-3"}) {
        const attributes worker = attributes::of_next_worker(pool);
        BOOST_TEST(worker.name == name);
        BOOST_TEST(worker.stack_size >= stack_size);
        await([&] { return pool.stats().threads == 0; });
    }
}

BOOST_AUTO_TEST_CASE(a_long_name_keeps_its_number_and_whole_characters) {
    thread_pool pool(options{.name = "abcdefghijklößmnop"});
    BOOST_TEST(attributes::of_next_worker(pool).name == "abcdefghijkl-1");
}

BOOST_AUTO_TEST_CASE(a_worker_takes_after_the_pools_constructor_and_not_its_submitter) {
    thread_pool pool(1);
    attributes worker;
    on_peculiar_thread([&] { worker = attributes::of_next_worker(pool); });
    BOOST_CHECK(worker.cpus == attributes::of_this_thread().cpus);
    BOOST_CHECK(worker.blocked == attributes::of_this_thread().blocked);
}

BOOST_AUTO_TEST_CASE(a_pool_made_on_a_pinned_thread_has_its_size_cpus_and_signal_mask) {
    std::optional<thread_pool> pool;
    on_peculiar_thread([&] { pool.emplace(); });
    const attributes worker = attributes::of_next_worker(*pool);
    BOOST_TEST(pool->stats().core_threads == 1U);
    BOOST_TEST(worker.cpus.size() == 1U);
    BOOST_CHECK(worker.blocked == std::vector{SIGUSR1});
}

BOOST_AUTO_TEST_CASE(a_given_affinity_and_signal_mask_replace_the_submitters) {
    const std::vector last_cpu{attributes::of_this_thread().cpus.back()};
    thread_pool pool(options{.affinity = last_cpu, .blocked_signals = std::vector{SIGUSR2}});
    attributes worker;
    on_peculiar_thread([&] { worker = attributes::of_next_worker(pool); });
    BOOST_CHECK(worker.cpus == last_cpu);
    BOOST_CHECK(worker.blocked == std::vector{SIGUSR2});
}

BOOST_AUTO_TEST_CASE(the_default_size_fits_a_given_affinity) {
    const thread_pool pool(options{.affinity = {attributes::of_this_thread().cpus.back()}});
    BOOST_TEST(pool.stats().core_threads == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
#endif

BOOST_FIXTURE_TEST_SUITE(hooks, journal)

BOOST_AUTO_TEST_CASE(thread_hooks_bracket_every_worker_also_one_that_retires) {
    thread_pool pool(options{.core_threads = 0,
                             .keep_alive = 1ms,
                             .on_thread_start = entry("start"),
                             .on_thread_stop = entry("stop"),
                             .on_terminated = entry("terminated")});
    pool.execute(entry("first"));
    await([&] { return text() == "start first stop"; });
    pool.execute(entry("second"));
    pool.join();
    BOOST_TEST(text() == "start first stop start second stop terminated");
}

BOOST_AUTO_TEST_CASE(task_hooks_bracket_each_task_with_its_label_and_exception_but_no_handler) {
    thread_pool pool(one_thread(
        {.before_task = [this](const task_info& task) { add("<" + task.label); },
         .after_task = [this](const task_info& task,
                              const std::exception_ptr& thrown) { add(task.label + (thrown ? "!>" : ">")); },
         .on_error = [](const std::exception_ptr&) {}}));
    pool.execute(entry("plain"));
    pool.execute(throwing(""));
    pool.submit(throwing(""), {.label = "awaited"}).wait();
    pool.make_lane({}).submit(entry("body"), {.label = "lane"}).wait();
    post(pool, entry("handler"));
    pool.join();
    BOOST_TEST(text() == "< plain > < !> <awaited awaited!> <lane body lane> handler");
}

BOOST_AUTO_TEST_CASE(what_a_hook_throws_is_reported_and_stops_nothing) {
    thread_pool pool(
        one_thread({.on_thread_start = throwing("start"),
                    .on_thread_stop = throwing("stop"),
                    .before_task = [](const task_info&) { throwing("before")(); },
                    .after_task = [](const task_info&, const std::exception_ptr&) { throwing("after")(); },
                    .on_terminated = throwing("terminated"),
                    .on_error = errors()}));
    pool.execute(entry("plain"));
    pool.submit(entry("awaited")).get();
    pool.join();
    BOOST_TEST(text() == "start before plain after before awaited after stop terminated");
}

BOOST_AUTO_TEST_CASE(hooks_may_call_the_pool) {
    std::optional<thread_pool> pool;
    const auto note_state = [&] { add((std::ostringstream() << pool->stats().state).str()); };
    pool.emplace(one_thread(
        {.on_thread_start = note_state, .on_thread_stop = note_state, .on_terminated = note_state}));
    pool->submit(nothing).wait();
    pool->join();
    BOOST_TEST(text() == "running shutdown tidying");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(unhandled_exceptions, journal)

std::string stderr_of(const std::function<void()>& call) {
    std::FILE* const capture = std::tmpfile();
    const int original = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
    call();
    dup2(original, STDERR_FILENO);
    close(original);

    std::string written(1024, '\0');
    std::rewind(capture);
    written.resize(std::fread(written.data(), 1, written.size(), capture));
    static_cast<void>(std::fclose(capture));
    return written;
}

BOOST_AUTO_TEST_CASE(only_those_without_a_waiter_reach_on_error_and_the_worker_lives_on) {
    thread_pool pool(one_thread({.on_thread_start = entry("start"), .on_error = errors()}));
    pool.execute(throwing("plain"));
    pool.execute(throwing("labelled"), {.label = "x"});
    BOOST_TEST(message_from(reading(pool.submit(throwing("awaited")))) == "awaited");
    post(pool, throwing("handler"));
    pool.wait_idle();
    BOOST_TEST(text() == "start plain labelled handler");
    BOOST_TEST(pool.stats().threads == 1U);
}

BOOST_AUTO_TEST_CASE(the_default_report_is_one_line_for_each) {
    const std::string written = stderr_of([] {
        thread_pool pool(one_thread({.name = "db"}));
        pool.execute(throwing("two\nlines"));
        pool.execute([] { throw 42; });
    });
    BOOST_TEST(written == "bellows: error in pool \"db\": \"two\\nlines\"\n"
                          "bellows: error in pool \"db\": an exception that is not a std::exception\n");
}

BOOST_AUTO_TEST_CASE(what_on_error_throws_goes_to_stderr) {
    const std::string written = stderr_of([] {
        thread_pool pool(one_thread({.on_error = [](const std::exception_ptr&) { throwing("second")(); }}));
        pool.execute(throwing("first"));
    });
    BOOST_TEST(contains(written, "second"));
}

BOOST_AUTO_TEST_CASE(terminate_leaves_awaited_exceptions_to_their_waiters) {
    thread_pool pool(options{.on_unhandled = unhandled_exception::terminate});
    BOOST_TEST(message_from(reading(pool.submit(throwing("awaited")))) == "awaited");
}

constexpr int terminated_at_the_throw = 42;

/// For a child process, which ends with `terminated_at_the_throw` only if no destructor ran first.
void throw_unhandled(const std::function<void(thread_pool&, void (*)())>& offer) {
    struct witness {
        ~witness() { std::_Exit(EXIT_FAILURE); }
    };
    std::set_terminate([] { std::_Exit(terminated_at_the_throw); });
    thread_pool pool(options{.on_unhandled = unhandled_exception::terminate});
    offer(pool, [] {
        const witness of_unwinding;
        throw std::runtime_error("unhandled");
    });
    pool.join();
}

// Disabled, since they end the process: the test below runs each in a child.
BOOST_AUTO_TEST_SUITE(fatal, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(plain_task) {
    throw_unhandled([](thread_pool& pool, void (*body)()) { pool.execute(body); });
}

BOOST_AUTO_TEST_CASE(labelled_task) {
    throw_unhandled([](thread_pool& pool, void (*body)()) { pool.execute(body, {.label = "x"}); });
}

BOOST_AUTO_TEST_CASE(lane_task) {
    throw_unhandled([](thread_pool& pool, void (*body)()) { pool.make_lane({}).execute(body); });
}

BOOST_AUTO_TEST_CASE(periodic_job) {
    throw_unhandled(
        [](thread_pool& pool, void (*body)()) { pool.schedule_at_fixed_rate(0s, 1s, body).wait_for(1s); });
}

BOOST_AUTO_TEST_CASE(handler) {
    throw_unhandled([](thread_pool& pool, void (*body)()) { post(pool, body); });
}

BOOST_AUTO_TEST_SUITE_END()

int exit_code_of_test(const std::string& path) {
    std::string filter = "--run_test=" + path;
    const std::array<char*, 3> arguments{boost::unit_test::framework::master_test_suite().argv[0],
                                         filter.data()};
    pid_t child = 0;
    int status = 0;
    BOOST_REQUIRE(posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0);
    BOOST_REQUIRE(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

BOOST_AUTO_TEST_CASE(terminate_ends_the_process_without_unwinding) {
    for (const std::string work : {"plain_task", "labelled_task", "lane_task", "periodic_job", "handler"})
        BOOST_TEST(exit_code_of_test("unhandled_exceptions/fatal/" + work) == terminated_at_the_throw, work);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
