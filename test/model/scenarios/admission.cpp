// Hand-off, waiting for room, cancellation and lanes.

#include "scenarios/pool.hpp"

namespace bellows::model {
namespace {

options bounded(std::size_t capacity, saturation_policy policy) {
    options settings = up_to(1);
    settings.capacity = capacity;
    settings.on_saturation = std::move(policy);
    return settings;
}

/// Waits for room as a blocked thread or as a suspended job, and says whether the task was accepted.
bool wait_for_room(pool& workers, counter& runs) {
    if (choose(2) == 0) return execute(workers, counting(runs), caller::blocks);
    return succeeds(submit(workers, counting(runs)));
}

BELLOWS_SCENARIO(hand_off_never_refuses_a_lone_sequential_caller) {
    pool workers(bounded(0, abort_policy{}));
    for (int i = 0; i < 3; ++i) check(succeeds(submit(workers, [] {})), "a lone caller is never refused");
}

BELLOWS_SCENARIO(hand_off_never_refuses_for_a_worker_that_is_retiring) {
    pool workers({.core_threads = 0, .max_threads = 1, .keep_alive = 0s, .capacity = 0});
    for (int i = 0; i < 2; ++i) check(succeeds(submit(workers, [] {})), "a lone caller is never refused");
}

BELLOWS_SCENARIO(a_handed_off_task_has_a_worker) {
    counter runs;
    pool workers(bounded(0, abort_policy{}));
    maybe_warm_up(workers);
    // The handler holds the only worker until the task has been offered and, if it was accepted, has run.
    counter verdicts;
    bool accepted = false;
    const auto hold_the_worker = [&] {
        verdicts.await();
        if (accepted) runs.await();
    };
    const auto offer = [&] {
        accepted = execute(workers, counting(runs));
        verdicts.add();
    };
    in_parallel({[&] { workers.post(hold_the_worker); }, offer});
    workers.wait_idle();
}

BELLOWS_SCENARIO(a_full_pool_accepts_exactly_its_threads_and_capacity) {
    counter released;
    const unsigned capacity = choose(3);
    pool workers(options{.core_threads = 1, .max_threads = 2, .capacity = capacity, .queue = any_queue()});
    unsigned accepted = 0;
    const auto offer_three = [&] {
        for (int i = 0; i < 3; ++i) accepted += execute(workers, [&] { released.await(); });
    };
    in_parallel({offer_three, offer_three});
    check(accepted == 2 + capacity, "the bounds are exact");
    released.add();
}

BELLOWS_SCENARIO(a_submitter_that_waits_for_room_gets_it) {
    counter runs;
    pool workers(bounded(choose(2), block_policy{}));
    const auto offer_two = [&] {
        for (int i = 0; i < 2; ++i) check(wait_for_room(workers, runs), "a waiter is admitted");
    };
    in_parallel({offer_two, offer_two});
    runs.await(4);
}

BELLOWS_SCENARIO(workers_that_all_wait_for_room_do_not_deadlock) {
    counter answers;
    options settings = bounded(choose(2), block_policy{});
    settings.max_threads = 2;
    pool workers(settings);
    const auto offer_two = [&] {
        for (int i = 0; i < 2; ++i) execute(workers, [] {}, caller::blocks);
        answers.add();
    };
    for (int i = 0; i < 2; ++i) check(execute(workers, offer_two, caller::blocks), "a waiter is admitted");
    answers.await(2);
}

BELLOWS_SCENARIO(a_failed_start_leaves_no_submitter_waiting) {
    counter runs;
    options settings = bounded(0, block_policy{});
    settings.on_error = [](const std::exception_ptr&) {};
    pool workers(settings);
    starts_to_refuse = 1;
    unsigned accepted = 0;
    const auto offer = [&] { accepted += wait_for_room(workers, runs); };
    in_parallel({offer, offer});
    runs.await(accepted);
}

BELLOWS_SCENARIO(a_job_that_is_withdrawn_ends_exactly_once) {
    std::array<counter, 3> runs;
    std::array<job, 3> jobs;
    pool workers(bounded(2, one_of<saturation_policy>({discard_oldest_policy{}, block_policy{}})));
    maybe_warm_up(workers);
    const duration max_wait = one_of<duration>({forever, forever, 100us});
    for (std::size_t i = 0; i < jobs.size(); ++i)
        jobs[i] = submit(workers, counting(runs[i]), {.max_wait = max_wait});

    const job& target = jobs[choose(3)];
    const auto remove = [&] {
        detail::remove_tasks_if(workers, [](const task_info&) { return choose(2) == 0; });
    };
    in_parallel({[&] { target->cancel(); }, remove});
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        const bool ran = succeeds(jobs[i]) || jobs[i]->error() == errc::interrupted;
        check(runs[i].value() == (ran ? 1 : 0), "the outcome says whether the job ran");
    }
    workers.wait_idle();
    check(workers.stats().queued == 0, "every place is given back");
}

BELLOWS_SCENARIO(a_worker_that_waits_for_a_queued_job_runs_it_once) {
    counter runs;
    pool workers(options{.core_threads = 1 + choose(2), .queue = any_queue()});
    maybe_warm_up(workers);
    const job outer =
        submit(workers, [&] { check(succeeds(submit(workers, counting(runs))), "the job runs"); });
    check(succeeds(outer), "the job runs");
    workers.join();
    check(runs.value() == 1, "the job runs once");
}

BELLOWS_SCENARIO(a_lane_runs_all_its_tasks_within_its_cap) {
    counter started;
    counter finished;
    pool workers(up_to(2));
    const auto lane =
        workers.make_lane({.max_running = 1, .capacity = choose(3), .on_saturation = block_policy{}});
    const auto body = [&] {
        check(started.value() == finished.value(), "the lane's cap holds");
        started.add();
        give_way();
        finished.add();
    };
    const auto offer_two = [&] {
        for (int i = 0; i < 2; ++i) check(execute(*lane, body, caller::blocks), "a waiter is admitted");
    };
    in_parallel({offer_two, offer_two});
    finished.await(4);
}

} // namespace
} // namespace bellows::model
