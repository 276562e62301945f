// The system has no more threads, memory or descriptors to give.

#include "stress/settings.hpp"
#include "stress/watchdog.hpp"
#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <boost/asio/steady_timer.hpp>
#include <boost/test/unit_test.hpp>

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <fstream>

namespace bellows::test {
namespace {

/// A thread factory that fails until it is mended, and counts what `on_error` is told.
struct broken_factory : watchdog {
    options with_it(options settings) {
        settings.thread_factory = [this](std::function<void()> life) {
            if (is_broken) throw std::runtime_error("no threads");
            return std::thread(std::move(life));
        };
        settings.on_error = errors.errors();
        return settings;
    }

    std::atomic<bool> is_broken{true};
    journal errors;
    journal log;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(failing_thread_factory, broken_factory)

BOOST_AUTO_TEST_CASE(every_door_says_no_thread_and_works_again_later) {
    thread_pool pool(with_it(fixed(2)));
    const lane side = pool.make_lane({});
    BOOST_TEST(pool.try_execute(nothing) == errc::no_thread);
    BOOST_TEST(error_from([&] { pool.submit(nothing); }) == errc::no_thread);
    BOOST_TEST(error_from([&] { side.submit(nothing).get(); }) == errc::no_thread);
    BOOST_TEST(error_from([&] { pool.schedule_after(0s, nothing).get(); }) == errc::no_thread);
    BOOST_TEST(errors.text() == "no threads");

    is_broken = false;
    pool.submit(log.entry("pool")).get();
    side.submit(log.entry("lane")).get();
    BOOST_TEST(log.text() == "pool lane");
    pool.wait_idle();
    BOOST_TEST(is_balanced(pool.stats()));
}

BOOST_AUTO_TEST_CASE(a_handler_runs_once_threads_can_start_with_no_further_call) {
    latch ran;
    thread_pool pool(with_it(fixed(1)));
    post(pool, [&] { ran.arrive(); });
    BOOST_TEST(ran.arrivals() == 0U);
    is_broken = false;
    ran.await_arrivals(1);
}

BOOST_AUTO_TEST_CASE(the_destructor_runs_accepted_work_itself_if_no_thread_ever_starts) {
    {
        thread_pool pool(with_it(fixed(1)));
        pool.make_lane({}).execute(log.entry("task"));
        post(pool, log.entry("handler"));
    }
    BOOST_TEST(contains(log.text(), "task"));
    BOOST_TEST(contains(log.text(), "handler"));
}

BOOST_AUTO_TEST_CASE(a_submitter_that_waited_behind_a_failed_start_gets_its_own_thread) {
    latch starting;
    thread_pool pool({.max_threads = 1,
                      .capacity = 0,
                      .on_saturation = block_policy{},
                      .thread_factory =
                          [&](std::function<void()> life) {
                              if (!is_broken.exchange(false)) return std::thread(std::move(life));
                              starting.arrive_and_wait();
                              return std::thread();
                          },
                      .on_error = errors.errors()});
    std::jthread first([&] { pool.try_execute(nothing); });
    starting.await_arrivals(1);
    std::jthread second([&] { pool.submit(log.entry("second")).get(); });
    await([&] { return pool.stats().waiters == 1; });

    starting.open();
    second.join();
    BOOST_TEST(log.text() == "second");
}

BOOST_AUTO_TEST_SUITE_END()

// The sanitizers need address space and descriptors of their own.
#if !BELLOWS_TEST_SANITIZED

namespace {

/// Runs `scenario` in a child process, and returns what it wrote in the journal.
std::string in_child_process(const std::function<void(journal&)>& scenario) {
    std::array<int, 2> channel{};
    BOOST_REQUIRE(pipe(channel.data()) == 0);
    const pid_t child = fork();
    BOOST_REQUIRE(child >= 0);
    if (child == 0) {
        // Boost.Test's handlers would carry on with the other tests in this process.
        for (const int fatal : {SIGALRM, SIGABRT, SIGSEGV}) static_cast<void>(std::signal(fatal, SIG_DFL));
        alarm(static_cast<unsigned>(failure_timeout.count()));
        journal log;
        log.add(message_from<std::exception>([&] { scenario(log); }).append("."));
        const std::string text = log.text();
        _exit(write(channel[1], text.data(), text.size()) < 0 ? 1 : 0);
    }

    close(channel[1]);
    std::string text(1024, '\0');
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(read(channel[0], text.data(), text.size()), 0)));
    close(channel[0]);
    int status = 0;
    waitpid(child, &status, 0);
    BOOST_TEST(status == 0);
    return text;
}

class lowered_limit {
public:
    lowered_limit(decltype(RLIMIT_AS) resource, rlim_t to) : resource_(resource) {
        getrlimit(resource_, &before_);
        const rlimit lowered{to, before_.rlim_max};
        if (setrlimit(resource_, &lowered) != 0) throw std::runtime_error("setrlimit failed");
    }

    ~lowered_limit() { setrlimit(resource_, &before_); }

private:
    decltype(RLIMIT_AS) resource_;
    rlimit before_{};
};

constexpr std::size_t spare_address_space = std::size_t{16} << 20;

/// Leaves room for some allocations, but not for another thread.
lowered_limit scarce_address_space() {
    // Larger than any stack that the C library has kept from an earlier thread.
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16 * spare_address_space);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);

    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return {RLIMIT_AS, pages * static_cast<std::size_t>(getpagesize()) + spare_address_space};
}

lowered_limit no_descriptors() { return {RLIMIT_NOFILE, 0}; }

options quiet(options settings) {
    settings.on_error = [](const std::exception_ptr&) {};
    return settings;
}

void note_if_no_thread(journal& log, const char* word, const std::function<void()>& call) {
    if (error_from(call) == errc::no_thread) log.add(word);
}

} // namespace

BOOST_AUTO_TEST_SUITE(system_limits)

BOOST_AUTO_TEST_CASE(without_address_space_for_a_thread_tasks_are_refused_until_there_is) {
    const std::string seen = in_child_process([](journal& log) {
        thread_pool pool(quiet(fixed(2)));
        {
            const lowered_limit limit = scarce_address_space();
            note_if_no_thread(log, "refused", [&] { pool.execute(nothing); });
            note_if_no_thread(log, "unscheduled", [&] { pool.schedule_after(1ms, nothing); });
            post(pool, log.entry("handler"));
            pool.wait_idle();
        }
        pool.schedule_after(1ms, log.entry("recovered")).get();
    });
    BOOST_TEST(seen == "refused unscheduled handler recovered .");
}

BOOST_AUTO_TEST_CASE(a_pool_that_cannot_grow_serves_everything_with_the_thread_it_has) {
    const std::string seen = in_child_process([](journal& log) {
        latch held;
        thread_pool pool(quiet(fixed(4)));
        occupy(pool, held);
        const lowered_limit limit = scarce_address_space();
        for (const char* word : {"a", "b", "c"}) pool.execute(log.entry(word));
        held.open();
        pool.wait_idle();
        log.add(std::to_string(pool.stats().largest_threads));
    });
    BOOST_TEST(seen == "a b c 1 .");
}

BOOST_AUTO_TEST_CASE(a_backlog_that_uses_up_the_memory_throws_and_then_runs_in_full) {
    for (const queue_kind kind : {queue_kind::segmented, queue_kind::lockfree, queue_kind::priority}) {
        const std::string seen = in_child_process([kind](journal& log) {
            std::size_t accepted = 0;
            std::size_t ran = 0;
            busy_pool pool({.queue = kind});
            try {
                const lowered_limit limit = scarce_address_space();
                for (;; ++accepted) pool.execute([&ran] { ++ran; });
            } catch (const std::bad_alloc&) {
                pool.release_and_drain();
            }
            if (accepted > 0 && ran == accepted && is_balanced(pool.stats())) log.add("all");
            pool.submit(log.entry("recovered")).get();
        });
        BOOST_TEST(seen == "all recovered .");
    }
}

BOOST_AUTO_TEST_CASE(tasks_and_handlers_need_no_descriptor) {
    const std::string seen = in_child_process([](journal& log) {
        const lowered_limit limit = no_descriptors();
        thread_pool pool(quiet(fixed(1)));
        pool.submit(log.entry("task")).get();
        pool.make_lane({}).submit(log.entry("lane")).get();
        post(pool, log.entry("handler"));
        pool.join();
    });
    BOOST_TEST(seen == "task lane handler .");
}

BOOST_AUTO_TEST_CASE(a_timer_fails_without_descriptors_and_works_once_they_are_back) {
    const std::string seen = in_child_process([](journal& log) {
        thread_pool pool(quiet(fixed(1)));
        {
            const lowered_limit limit = no_descriptors();
            if (error_from([&] { boost::asio::steady_timer{pool}; }) == std::errc::too_many_files_open)
                log.add("failed");
            pool.submit(log.entry("task")).get();
        }
        boost::asio::steady_timer timer(pool, 1ms);
        timer.async_wait([&](error_code) { log.add("timer"); });
        pool.join();
    });
    BOOST_TEST(seen == "failed task timer .");
}

#if BELLOWS_TEST_PLATFORM_LINUX
BOOST_AUTO_TEST_CASE(a_deadline_that_cannot_be_watched_for_want_of_a_descriptor_is_refused) {
    const std::string seen = in_child_process([](journal& log) {
        thread_pool pool({.on_error = log.errors()});
        {
            const lowered_limit limit = no_descriptors();
            note_if_no_thread(log, "refused", [&] { pool.execute(nothing, {.timeout = 1h}); });
            note_if_no_thread(log, "unscheduled", [&] { pool.schedule_after(1ms, nothing); });
        }
        pool.schedule_after(1ms, log.entry("recovered")).get();
    });
    BOOST_TEST(contains(seen, "timerfd_create"));
    BOOST_TEST(contains(seen, "refused unscheduled recovered ."));
}
#endif

BOOST_AUTO_TEST_SUITE_END()

#endif

} // namespace bellows::test
