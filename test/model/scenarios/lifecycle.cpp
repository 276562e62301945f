// Idleness, shutdown and termination.

#include "scenarios/pool.hpp"

namespace bellows::model {
namespace {

BELLOWS_SCENARIO(termination_follows_every_task_that_was_let_in) {
    counter runs;
    options settings = up_to(1 + choose(2));
    settings.capacity = one_of<std::size_t>({0, 1, unbounded});
    settings.on_saturation = block_policy{};
    pool workers(settings);
    maybe_warm_up(workers);
    const auto lane = workers.make_lane({.max_running = 1});
    unsigned accepted = 0;
    const auto offer_two = [&] {
        detail::door& door = choose(3) == 0 ? *lane : workers;
        for (int i = 0; i < 2; ++i) accepted += execute(door, counting(runs), caller::blocks);
    };
    unsigned runs_at_termination = 0;
    const auto shut_down = [&] {
        choose(2) == 0 ? workers.shutdown() : workers.join();
        workers.await_termination();
        runs_at_termination = runs.value();
    };
    in_parallel({offer_two, shut_down});
    check(runs_at_termination == accepted, "every accepted task has run at termination");
}

BELLOWS_SCENARIO(shutdown_now_hands_back_every_task_that_did_not_run) {
    counter runs;
    pool workers(up_to(1 + choose(2)));
    maybe_warm_up(workers);
    std::size_t accepted = 0;
    std::size_t handed_back = 0;
    const auto offer_three = [&] {
        for (int i = 0; i < 3; ++i) accepted += execute(workers, counting(runs));
    };
    in_parallel({offer_three, [&] { handed_back = workers.shutdown_now().size(); }});
    workers.await_termination();
    check(runs.value() + handed_back == accepted, "every accepted task has run or was handed back");
}

BELLOWS_SCENARIO(a_job_may_be_cancelled_while_its_pool_ends) {
    counter runs;
    auto workers = std::make_unique<pool>(up_to(1));
    workers->post([] { give_way(); });
    const job queued = submit(*workers, counting(runs));
    const auto end_the_pool = [&] {
        if (choose(2) == 0) workers->stop();
        workers.reset();
    };
    in_parallel({[&] { queued->cancel_if_not_started(); }, end_the_pool});
    check(queued->ready() && runs.value() == (succeeds(queued) ? 1 : 0),
          "the outcome says whether the job ran");
}

BELLOWS_SCENARIO(wait_idle_returns_once_nothing_is_left) {
    counter runs;
    pool workers(up_to(1 + choose(2)));
    workers.send([&] { workers.send(counting(runs)); });
    const job doomed = submit(workers, [] {});
    const auto wait = [&] {
        workers.wait_idle();
        check(runs.value() == 1, "an idle pool has run its work");
    };
    in_parallel({[&] { doomed->cancel_if_not_started(); }, wait});
}

BELLOWS_SCENARIO(join_waits_for_outstanding_work_and_no_longer) {
    counter runs;
    counter guarded;
    pool workers(up_to(1 + choose(2)));
    if (choose(2) == 0) detail::reactor_wanted(workers.workers());
    workers.post([&] {
        detail::work_started(workers.workers());
        release(&guarded);
        guarded.add();
    });
    const auto finish = [&] {
        guarded.await();
        acquire(&guarded);
        workers.post(counting(runs));
        detail::work_finished(workers.workers());
    };
    const auto join = [&] {
        if (choose(2) == 0) workers.shutdown();
        workers.join();
        check(runs.value() == 1, "termination waits for outstanding work");
    };
    in_parallel({finish, join});
}

BELLOWS_SCENARIO(the_last_outstanding_work_may_end_the_pool) {
    auto workers = std::make_unique<pool>(up_to(1));
    maybe_warm_up(*workers);
    detail::scheduler& guarded = workers->workers();
    detail::work_started(guarded);
    const auto join_and_destroy = [&] {
        workers->join();
        workers.reset();
    };
    in_parallel({[&] { detail::work_finished(guarded); }, join_and_destroy});
}

BELLOWS_SCENARIO(an_attached_thread_serves_until_the_pool_is_joined) {
    counter runs;
    pool workers(0);
    const auto send_and_join = [&] {
        workers.send(counting(runs));
        runs.await();
        workers.join();
    };
    in_parallel({[&] { workers.attach(); }, send_and_join});
}

BELLOWS_SCENARIO(a_waiter_stands_in_when_no_thread_starts) {
    counter runs;
    options settings = up_to(1);
    settings.on_error = [](const std::exception_ptr&) {};
    pool workers(settings);
    starts_to_refuse = one_of({2U, 100U});
    if (choose(2) == 0) workers.start_io();
    workers.post(counting(runs));
    workers.wait_idle();
    check(runs.value() == 1, "an idle pool has run its work");
}

} // namespace
} // namespace bellows::model
