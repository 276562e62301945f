// What each worker is like: its factory, name, stack, CPUs and signals.

#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <pthread.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <csignal>
#include <optional>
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

} // namespace
} // namespace bellows::test
