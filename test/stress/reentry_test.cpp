// User code that the pool calls, and that throws, calls back, or waits for the pool.

#include "stress/watchdog.hpp"
#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <boost/test/unit_test.hpp>

#include <atomic>

namespace bellows::test {
namespace {

/// Options in which every hook but `on_error` calls `action` with its own name.
options with_hooks(const std::function<void(const char*)>& action) {
    return one_thread(
        {.on_thread_start = [action] { action("start"); },
         .on_thread_stop = [action] { action("stop"); },
         .before_task = [action](const task_info&) { action("before"); },
         .after_task = [action](const task_info&, const std::exception_ptr&) { action("after"); },
         .on_terminated = [action] { action("terminated"); }});
}

/// Takes every lock of the pool's that a call can take without waiting for work.
void call_everything(thread_pool& pool) {
    pool.reconfigure({.keep_alive = pool.configuration().keep_alive});
    pool.make_lane({}).stats();
    pool.stats();
    pool.queued_tasks();
    pool.remove_if([](const task_info& queued) { return queued.label == "absent"; });
    error_from([&] { pool.schedule_after(1h, nothing).cancel(); });
    pool.await_termination(0s);
    post(pool, nothing);
}

const error_code deadlock = make_error_code(boost::system::errc::resource_deadlock_would_occur);

} // namespace

BOOST_FIXTURE_TEST_SUITE(reentry, watchdog)

BOOST_AUTO_TEST_CASE(hooks_that_throw_are_reported_and_the_task_still_runs) {
    journal log;
    options settings = with_hooks([](const char* hook) { throw std::runtime_error(hook); });
    settings.on_error = log.errors();
    thread_pool pool(settings);
    pool.submit(log.entry("job")).get();
    pool.execute(log.entry("plain"));
    pool.join();
    BOOST_TEST(log.text() == "start before job after before plain after stop terminated");
}

BOOST_AUTO_TEST_CASE(an_on_error_that_throws_costs_no_thread) {
    thread_pool pool(one_thread({.on_error = [](const std::exception_ptr&) { throwing("as planned")(); }}));
    const std::thread::id worker = pool.submit(std::this_thread::get_id).get();
    pool.execute(throwing("first"));
    BOOST_TEST(pool.submit(std::this_thread::get_id).get() == worker);
}

BOOST_AUTO_TEST_CASE(every_hook_may_call_the_pool) {
    journal log;
    std::optional<thread_pool> pool;
    const auto action = [&](const char* hook) {
        call_everything(*pool);
        log.add(hook);
    };
    options settings = with_hooks(action);
    settings.on_error = [&](const std::exception_ptr&) { action("error"); };
    settings.thread_factory = [&](std::function<void()> life) {
        action("factory");
        return std::thread(std::move(life));
    };
    pool.emplace(settings);
    pool->execute(throwing("for on_error"));
    pool->join();
    BOOST_TEST(log.text() == "factory start before after error stop terminated");
}

BOOST_AUTO_TEST_CASE(a_policy_that_throws_fails_only_that_submission) {
    journal log;
    busy_pool pool({.capacity = 1, .on_saturation = [](const saturation&) -> verdict {
                        throw std::runtime_error("policy");
                    }});
    pool.execute(log.entry("queued"));
    BOOST_TEST(message_from([&] { pool.execute(log.entry("refused")); }) == "policy");
    BOOST_TEST(message_from([&] { pool.submit(log.entry("refused")); }) == "policy");
    pool.release_and_drain();
    pool.submit(log.entry("later")).get();
    BOOST_TEST(log.text() == "queued later");
    BOOST_TEST(is_balanced(pool.stats()));
}

BOOST_AUTO_TEST_CASE(a_policy_may_call_the_pool_and_replace_itself) {
    journal log;
    busy_pool pool({.capacity = 0});
    pool.reconfigure(
        {.on_saturation = [&, word = std::string("a capture that must outlive the call")](const saturation&) {
            call_everything(pool);
            pool.reconfigure({.capacity = 1, .on_saturation = abort_policy{}});
            log.add(word);
            return verdict::wait();
        }});
    pool.execute(log.entry("ran"));
    pool.release_and_drain();
    BOOST_TEST(log.text() == "a capture that must outlive the call ran");
}

BOOST_AUTO_TEST_CASE(a_policy_that_stops_the_pool_gets_a_refusal_whatever_it_answers) {
    for (const verdict answer : {verdict::wait(), verdict::evict(1)}) {
        busy_pool pool({.capacity = 1});
        const future<void> queued = pool.submit(nothing);
        pool.reconfigure({.on_saturation = [&](const saturation&) {
            pool.stop();
            return answer;
        }});
        BOOST_TEST(error_from([&] { pool.execute(nothing); }) == errc::shut_down);
        BOOST_TEST(queued.error() == errc::shut_down);
    }
}

BOOST_AUTO_TEST_CASE(a_capture_may_call_the_pool_however_its_task_ends) {
    const std::vector<std::function<void(busy_pool&, const future<void>&)>> ends{
        [](busy_pool& pool, const future<void>&) { pool.release(); },
        [](busy_pool&, const future<void>& queued) { queued.cancel(); },
        [](busy_pool& pool, const future<void>&) { pool.execute(nothing); },
        [](busy_pool& pool, const future<void>&) { pool.remove_if([](const task_info&) { return true; }); },
        [](busy_pool& pool, const future<void>&) { pool.stop(); }};
    for (const auto& end : ends) {
        std::atomic<int> calls{0};
        busy_pool pool({.capacity = 1, .on_saturation = discard_oldest_policy{}});
        const future<void> queued = pool.submit(on_destruction([&] {
            call_everything(pool);
            ++calls;
        }));
        end(pool, queued);
        queued.wait();
        BOOST_TEST(calls == 1);
    }
}

BOOST_AUTO_TEST_CASE(a_victim_that_always_resubmits_does_not_hold_the_submitter_for_ever) {
    std::atomic<bool> retries{true};
    std::function<void()> retry;
    busy_pool pool({.capacity = 1, .on_saturation = discard_oldest_policy{}});
    retry = [&] {
        // Off meanwhile, since a refused retry is destroyed too.
        if (retries.exchange(false)) {
            pool.try_execute(on_destruction(retry));
            retries = true;
        }
    };
    pool.execute(on_destruction(retry));
    BOOST_TEST(error_from([&] { pool.execute(nothing); }) == errc::saturated);
    retries = false;
    pool.release_and_drain();
    BOOST_TEST(is_balanced(pool.stats()));
}

BOOST_AUTO_TEST_CASE(what_an_expired_capture_submits_waits_in_line_instead_of_the_supervisor) {
    for (const saturation_policy& policy :
         std::vector<saturation_policy>{block_policy{}, caller_runs_policy{}}) {
        journal log;
        busy_pool pool({.capacity = 0, .on_saturation = policy});
        const auto resubmit = [&] { pool.execute(log.entry("resubmitted")); };
        pool.make_lane({}).submit(on_destruction(resubmit), {.max_wait = 1ms}).wait();
        BOOST_TEST(log.text() == "");
        pool.release_and_drain();
        BOOST_TEST(log.text() == "resubmitted");
    }
}

BOOST_AUTO_TEST_CASE(what_an_expired_capture_submits_to_a_full_line_is_refused_intact) {
    busy_pool pool({.capacity = 0, .on_saturation = block_policy{}, .max_waiters = 0});
    std::function<void()> task = nothing;
    error_code refusal;
    const auto resubmit = [&] { refusal = error_from([&] { pool.execute(std::move(task)); }); };
    pool.make_lane({}).submit(on_destruction(resubmit), {.max_wait = 1ms}).wait();
    BOOST_TEST(refusal == errc::saturated);
    BOOST_CHECK(task != nullptr);
}

BOOST_AUTO_TEST_CASE(waiting_for_the_pool_on_a_worker_is_an_error_that_changes_nothing) {
    thread_pool pool(2);
    const std::vector<std::function<void()>> waits{[&] { pool.join(); }, [&] { pool.wait_idle(); },
                                                   [&] { pool.await_termination(); }, [&] { pool.attach(); }};
    for (const auto& wait : waits)
        BOOST_TEST(pool.submit([&] { return error_from(wait); }).get() == deadlock);
    pool.wait_idle();
    BOOST_TEST((pool.state() == pool_state::running));
}

BOOST_AUTO_TEST_CASE(a_cancelled_capture_that_joins_the_pool_does_not_wait_for_itself) {
    thread_pool pool(1);
    error_code outcome;
    pool.schedule_after(1h, on_destruction([&] { outcome = error_from([&] { pool.join(); }); })).cancel();
    BOOST_TEST((outcome == deadlock || pool.state() == pool_state::terminated));
}

BOOST_AUTO_TEST_CASE(a_capture_that_the_destructor_cancels_gets_an_error_if_it_waits_for_the_pool) {
    std::vector<error_code> outcomes;
    {
        thread_pool pool(1);
        pool.schedule_after(1h, on_destruction([&] {
                                outcomes = {error_from([&] { pool.join(); }),
                                            error_from([&] { pool.wait_idle(); }),
                                            error_from([&] { pool.await_termination(); }),
                                            error_from([&] { pool.attach(); })};
                            }));
    }
    BOOST_TEST(outcomes == std::vector<error_code>(4, deadlock));
}

BOOST_AUTO_TEST_CASE(workers_that_wait_for_room_give_up_when_the_maximum_drops_to_their_number) {
    latch held;
    thread_pool pool({.core_threads = 2, .capacity = 0, .on_saturation = block_policy{}});
    occupy(pool, held);
    const future<void> parent = pool.submit([&] { pool.execute(nothing); });
    await([&] { return pool.stats().waiters == 1; });
    pool.reconfigure({.core_threads = 1, .max_threads = 1});
    held.open();
    BOOST_TEST(error_from([&] { parent.get(); }) == errc::saturated);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace bellows::test
