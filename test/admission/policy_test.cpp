// What each policy does with a task that finds no room, or a closed door.

#include "support/busy_pool.hpp"

#include <atomic>
#include <future>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

/// A busy pool whose queue is full of tasks named a, b, c and so on.
struct full_pool : journal, busy_pool {
    explicit full_pool(saturation_policy policy, std::size_t capacity = 1)
        : busy_pool({.capacity = capacity,
                     .on_saturation = std::move(policy),
                     .name = "db",
                     .on_error = errors()}) {
        for (char name = 'a'; queued.size() < capacity; ++name) queued.push_back(submit(entry({name})));
    }

    /// What ran, once everything has.
    std::string history() {
        release_and_drain();
        BOOST_TEST(is_balanced(stats()));
        return text();
    }

    std::vector<future<void>> queued;
};

/// Calls `offer` on another thread, and returns once that waits for room.
std::future<error_code> blocked(thread_pool& pool, std::function<void()> offer) {
    const std::size_t before = pool.stats().waiters;
    std::future<error_code> result = std::async(std::launch::async, error_from, std::move(offer));
    await([&] { return pool.stats().waiters > before; });
    return result;
}

const std::vector<saturation_policy> built_in{
    abort_policy{},          caller_runs_policy{},       discard_policy{},
    discard_oldest_policy{}, discard_oldest_n_policy{2}, block_policy{1ms}};

BOOST_AUTO_TEST_SUITE(aborting)

BOOST_AUTO_TEST_CASE(exactly_the_tasks_beyond_max_plus_capacity_are_refused) {
    latch held;
    thread_pool pool(options{.core_threads = 1, .max_threads = 2, .capacity = 3});
    int refused = 0;
    for (int i = 0; i < 10; ++i)
        refused += error_from([&] { pool.execute(held.holder()); }) == errc::saturated;
    BOOST_TEST(refused == 5);
    held.open();
    pool.wait_idle();
    BOOST_TEST(held.arrivals() == 5U);
}

BOOST_AUTO_TEST_CASE(a_refusal_gives_the_reason_the_name_and_the_limits) {
    full_pool pool(abort_policy{}, 3);
    const auto refusal = [&] { return message_from<rejected_execution>([&] { pool.submit(nothing); }); };
    for (const char* part : {"saturated", "\"db\"", "max_threads 1", "capacity 3"})
        BOOST_TEST(contains(refusal(), part));
    pool.shutdown();
    BOOST_TEST(contains(refusal(), "shut down"));
    BOOST_TEST(pool.history() == "a b c");
}

BOOST_AUTO_TEST_CASE(a_refused_task_is_left_intact_and_may_be_offered_again) {
    full_pool pool(abort_policy{});
    auto task = [&pool, word = std::make_unique<std::string>("intact")] { pool.add(word ? *word : "moved"); };
    // NOLINTBEGIN(bugprone-use-after-move): that is the promise.
    BOOST_TEST(pool.try_execute(std::move(task)) == errc::saturated);
    BOOST_TEST(pool.try_execute(std::move(task), {.label = "x"}) == errc::saturated);
    BOOST_CHECK_THROW(pool.execute(std::move(task)), rejected_execution);
    pool.release_and_drain();
    pool.execute(std::move(task));
    // NOLINTEND(bugprone-use-after-move)
    BOOST_TEST(pool.history() == "a intact");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(running_on_the_caller)

BOOST_AUTO_TEST_CASE(the_submitter_runs_the_task_and_the_queue_is_untouched) {
    full_pool pool(caller_runs_policy{});
    pool.execute(pool.entry("plain"));
    pool.execute(pool.entry("labelled"), {.label = "x"});
    const auto where = pool.submit([] { return std::this_thread::get_id(); });
    BOOST_CHECK(where.get() == std::this_thread::get_id());
    BOOST_TEST(pool.stats().caller_ran == 3U);
    BOOST_TEST(pool.history() == "plain labelled a");
}

BOOST_AUTO_TEST_CASE(its_exception_goes_where_it_would_from_a_worker) {
    full_pool pool(caller_runs_policy{});
    pool.execute(throwing("reported"));
    const future<void> awaited = pool.submit(throwing("awaited"));
    BOOST_TEST(message_from(reading(awaited)) == "awaited");
    BOOST_TEST(pool.history() == "reported a");
}

BOOST_AUTO_TEST_CASE(it_still_gets_its_time_out) {
    latch started;
    full_pool pool(caller_runs_policy{});
    BOOST_TEST(pool.submit(until_stopped(started), {.timeout = 1ms}).error() == errc::timed_out);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(discarding)

BOOST_AUTO_TEST_CASE(the_newcomer_is_dropped_and_its_future_says_why) {
    full_pool pool(discard_policy{});
    pool.execute(pool.entry("plain"));
    BOOST_TEST(pool.submit(pool.entry("awaited")).error() == errc::saturated);
    BOOST_TEST(pool.stats().discarded == 2U);
    BOOST_TEST(pool.history() == "a");
}

BOOST_AUTO_TEST_CASE(the_oldest_gives_way_and_its_waiter_is_told) {
    full_pool pool(discard_oldest_policy{}, 2);
    pool.execute(pool.entry("new"));
    BOOST_TEST(pool.queued[0].error() == errc::evicted);
    BOOST_CHECK_THROW(pool.queued[0].get(), rejected_execution);
    BOOST_TEST(pool.history() == "b new");
}

BOOST_AUTO_TEST_CASE(n_give_way_at_once_or_as_many_as_there_are) {
    for (const auto& [n, survivors] : {std::pair{std::size_t{2}, "c new"}, {unbounded, "new"}}) {
        full_pool pool(discard_oldest_n_policy{n}, 3);
        pool.execute(pool.entry("new"));
        BOOST_TEST(pool.history() == survivors);
    }
}

BOOST_AUTO_TEST_CASE(with_nothing_to_evict_the_newcomer_is_refused_after_one_verdict) {
    for (const std::size_t victims_and_room : {0U, 1U}) {
        int verdicts = 0;
        full_pool pool([&](const saturation&) { return ++verdicts, verdict::evict(victims_and_room); },
                       1 - victims_and_room);
        BOOST_TEST(error_from([&] { pool.execute(nothing); }) == errc::saturated);
        BOOST_TEST(verdicts == 1);
    }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(blocking)

BOOST_AUTO_TEST_CASE(the_submitter_gets_in_whichever_way_room_appears) {
    const std::function<void(full_pool&)> ways[] = {
        [](full_pool& pool) { pool.release(); }, [](full_pool& pool) { pool.queued[0].cancel(); },
        [](full_pool& pool) { pool.remove_if([](const task_info&) { return true; }); },
        [](full_pool& pool) { pool.reconfigure({.capacity = 2}); },
        [](full_pool& pool) { pool.reconfigure({.max_threads = 2}); }};
    for (const auto& make_room : ways) {
        full_pool pool(block_policy{});
        auto submitter = blocked(pool, [&] { pool.execute(pool.entry("new")); });
        make_room(pool);
        BOOST_TEST(!submitter.get());
        BOOST_TEST(contains(pool.history(), "new"));
    }
}

BOOST_AUTO_TEST_CASE(the_submitter_is_refused_no_sooner_than_the_time_out) {
    full_pool pool(block_policy{10ms});
    BOOST_CHECK(time_of([&] { BOOST_TEST(error_from([&] { pool.execute(nothing); }) == errc::saturated); }) >=
                10ms);
    BOOST_TEST(pool.stats().waiters == 0U);
}

BOOST_AUTO_TEST_CASE(the_tasks_own_max_wait_ends_the_wait) {
    full_pool pool(block_policy{});
    BOOST_TEST(error_from([&] { pool.submit(nothing, {.max_wait = 1ms}).get(); }) == errc::expired);
    BOOST_TEST(pool.history() == "a");
}

BOOST_AUTO_TEST_CASE(closing_the_door_turns_every_blocked_submitter_away) {
    for (const auto close : {&pool_control::shutdown, &pool_control::stop}) {
        full_pool pool(block_policy{});
        auto first = blocked(pool, [&] { pool.execute(nothing); });
        auto second = blocked(pool, [&] { pool.submit(nothing); });
        (pool.*close)();
        BOOST_TEST(first.get() == errc::shut_down);
        BOOST_TEST(second.get() == errc::shut_down);
    }
}

BOOST_AUTO_TEST_CASE(the_last_worker_is_refused_rather_than_left_to_wait_for_itself) {
    thread_pool pool(one_thread({.capacity = 0, .on_saturation = block_policy{}}));
    BOOST_TEST(error_from(reading(pool.submit([&] { pool.execute(nothing); }))) == errc::saturated);
}

BOOST_AUTO_TEST_CASE(producers_are_slowed_to_the_pools_pace_and_lose_nothing) {
    for (const std::size_t capacity : {0U, 2U}) {
        thread_pool pool(options{.core_threads = 2, .capacity = capacity, .on_saturation = block_policy{}});
        {
            std::vector<std::jthread> producers;
            for (int i = 0; i < 3; ++i)
                producers.emplace_back([&] {
                    for (int task = 0; task < 300; ++task) pool.execute(nothing);
                });
        }
        pool.wait_idle();
        BOOST_TEST(pool.stats().completed == 900U);
    }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(every_policy)

BOOST_AUTO_TEST_CASE(each_submission_ends_exactly_once) {
    for (const saturation_policy& policy : built_in) {
        std::atomic<std::size_t> ran{0};
        busy_pool pool({.capacity = 3, .on_saturation = policy});
        std::vector<future<void>> futures;
        std::size_t unrun = 0;
        for (int i = 0; i < 200; ++i) {
            if (i == 10) pool.release();
            unrun += error_from([&] { futures.push_back(pool.submit([&] { ++ran; })); }).failed();
        }
        pool.wait_idle();
        for (const future<void>& each : futures) unrun += each.error() == condition::not_started;
        BOOST_TEST(ran + unrun == 200U);
        BOOST_TEST(pool.stats().submitted == 201U);
        BOOST_TEST(is_balanced(pool.stats()));
    }
}

BOOST_AUTO_TEST_CASE(try_execute_never_applies_it) {
    for (const saturation_policy& policy : built_in) {
        full_pool pool(policy);
        BOOST_TEST(pool.try_execute(pool.entry("new")) == errc::saturated);
        BOOST_TEST(pool.history() == "a");
    }
}

BOOST_AUTO_TEST_CASE(after_shutdown_the_discarding_ones_drop_the_newcomer_and_the_others_refuse) {
    journal answers;
    for (const saturation_policy& policy : built_in) {
        full_pool pool(policy);
        pool.shutdown();
        answers.add(error_from([&] { pool.execute(pool.entry("new")); }) == errc::shut_down ? "refused"
                                                                                            : "dropped");
        BOOST_TEST(error_from([&] { pool.submit(pool.entry("new")).get(); }) == errc::shut_down);
        BOOST_TEST(pool.history() == "a");
    }
    BOOST_TEST(answers.text() == "refused refused dropped dropped dropped refused");
}

BOOST_AUTO_TEST_CASE(without_a_thread_only_running_here_and_discarding_are_carried_out) {
    journal answers;
    for (const saturation_policy& policy : built_in) {
        thread_pool pool(options{.on_saturation = policy,
                                 .thread_factory = [](const std::function<void()>&) { return std::thread(); },
                                 .on_error = [](const std::exception_ptr&) {}});
        answers.add(error_from([&] { pool.execute(answers.entry("ran")); }) == errc::no_thread ? "refused"
                                                                                               : "taken");
    }
    BOOST_TEST(answers.text() == "refused ran taken taken refused refused refused");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(a_users_policy)

BOOST_AUTO_TEST_CASE(is_told_the_reason_and_the_load) {
    saturation told;
    std::string name;
    full_pool pool(
        [&](const saturation& state) {
            told = state;
            name = state.name;
            return verdict::discard();
        },
        3);
    pool.execute(nothing);
    BOOST_TEST(told.reason == errc::saturated);
    BOOST_TEST(name == "db");
    BOOST_TEST(told.threads == 1U);
    BOOST_TEST(told.max_threads == 1U);
    BOOST_TEST(told.queued == 3U);
    BOOST_TEST(told.capacity == 3U);
}

BOOST_AUTO_TEST_CASE(fails_the_submission_with_what_it_throws) {
    full_pool pool([](const saturation&) -> verdict { throw std::runtime_error("policy"); });
    BOOST_TEST(message_from([&] { pool.execute(pool.entry("new")); }) == "policy");
    BOOST_TEST(message_from([&] { pool.submit(pool.entry("new")); }) == "policy");
    BOOST_TEST(pool.history() == "a");
}

BOOST_AUTO_TEST_CASE(may_reconfigure_the_pool_and_replace_itself) {
    full_pool pool(abort_policy{});
    pool.reconfigure({.on_saturation = [&pool, word = std::string(40, 'x')](const saturation& state) {
        pool.reconfigure({.capacity = state.capacity + 1, .on_saturation = abort_policy{}});
        return word.back() == 'x' ? verdict::wait() : verdict::refuse();
    }});
    pool.execute(pool.entry("new"));
    BOOST_CHECK_THROW(pool.execute(nothing), rejected_execution);
    BOOST_TEST(pool.history() == "a new");
}

BOOST_AUTO_TEST_CASE(cannot_evict_after_shutdown) {
    full_pool pool([](const saturation&) { return verdict::evict(1); });
    pool.shutdown();
    BOOST_TEST(error_from([&] { pool.execute(nothing); }) == errc::shut_down);
    BOOST_TEST(pool.history() == "a");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(the_gate)

BOOST_AUTO_TEST_CASE(a_post_meets_the_policy) {
    full_pool pool(discard_oldest_policy{});
    boost::asio::post(pool.gate(), pool.entry("new"));
    BOOST_TEST(pool.history() == "new");
}

BOOST_AUTO_TEST_CASE(a_post_is_refused_rather_than_run_here_or_blocked) {
    for (const saturation_policy& policy : {saturation_policy(caller_runs_policy{}), {block_policy{}}}) {
        full_pool pool(policy);
        BOOST_TEST(error_from([&] { boost::asio::post(pool.gate(), pool.entry("new")); }) == errc::saturated);
        BOOST_TEST(pool.history() == "a");
    }
}

BOOST_AUTO_TEST_CASE(a_dispatch_may_run_here) {
    full_pool pool(caller_runs_policy{});
    boost::asio::dispatch(pool.gate(), pool.entry("new"));
    BOOST_TEST(pool.history() == "new a");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
