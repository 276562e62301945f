// The hooks, and where an exception goes when nobody waits for it.

#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>

namespace bellows::test {
namespace {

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
    throw_unhandled([](thread_pool& pool, void (*body)()) {
        pool.schedule_at_fixed_rate(0s, 1s, body).wait_for(failure_timeout);
    });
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
