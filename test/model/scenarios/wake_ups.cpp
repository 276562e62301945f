// No work waits while a worker sleeps, retires or could be started. Each scenario waits for its work before
// it destroys the pool, because the destructor would wake the workers and hide a lost wake-up.

#include "scenarios/pool.hpp"

namespace bellows::model {
namespace {

BELLOWS_SCENARIO(work_wakes_a_worker_that_is_falling_asleep) {
    pool workers(options{.core_threads = 1 + choose(2), .queue = any_queue()});
    send_in_turn(workers, 4);
}

BELLOWS_SCENARIO(work_is_not_stranded_by_a_retiring_worker) {
    pool workers(options{
        .core_threads = 0, .max_threads = 1, .keep_alive = one_of({0us, 100us}), .queue = any_queue()});
    send_in_turn(workers, 3);
}

BELLOWS_SCENARIO(a_searcher_that_finds_work_wakes_the_next) {
    counter arrived;
    pool workers(options{.core_threads = 2, .queue = any_queue()});
    maybe_warm_up(workers);
    const auto send = [&] { workers.send(meeting(arrived, 2)); };
    in_parallel({send, send});
    arrived.await(2);
}

BELLOWS_SCENARIO(a_handler_posted_by_a_worker_that_then_blocks_is_stolen) {
    counter arrived;
    pool workers(fixed(2));
    maybe_warm_up(workers);
    workers.send([&] {
        workers.post(meeting(arrived, 2));
        meeting(arrived, 2)();
    });
    arrived.await(2);
}

BELLOWS_SCENARIO(a_stalled_pool_grows_up_to_its_maximum) {
    counter arrived;
    pool workers(options{.core_threads = 1, .max_threads = 3});
    for (unsigned sent = 0; sent < 4; ++sent) {
        workers.send(meeting(arrived, 3));
        if (choose(2) == 0) sleep_on(&sent, now() + 1ms);
    }
    arrived.await(4);
    check(workers.stats().largest_threads == 3, "the maximum holds");
}

BELLOWS_SCENARIO(work_that_arrives_as_the_watch_ends_is_watched) {
    counter arrived;
    counter sent;
    pool workers(options{.core_threads = 1, .max_threads = 2});
    // The second item waits behind the first, which starts a watch. Then it blocks with nothing behind it.
    workers.send([&] { sent.await(); });
    workers.send(meeting(arrived, 2));
    sent.add();
    arrived.await();
    sleep_on(&sent, now() + one_of({500us, 1000us}));
    workers.send(meeting(arrived, 2));
    arrived.await(2);
}

BELLOWS_SCENARIO(a_worker_that_declares_itself_blocked_is_replaced) {
    counter arrived;
    pool workers(options{.core_threads = 1, .max_threads = 2, .growth = growth_rule::when_full});
    const auto block = [&] {
        const blocking_scope declared;
        meeting(arrived, 2)();
    };
    for (int i = 0; i < 2; ++i) check(execute(workers, block), "an open pool with room accepts");
    arrived.await(2);
}

BELLOWS_SCENARIO(racing_submitters_never_exceed_the_maximum) {
    counter started;
    counter finished;
    options settings = up_to(2);
    settings.growth = growth_rule::eager;
    pool workers(settings);
    const auto send_two = [&] {
        for (int i = 0; i < 2; ++i) {
            workers.send([&] {
                started.add();
                check(started.value() - finished.value() <= 2, "the maximum holds");
                give_way();
                finished.add();
            });
        }
    };
    in_parallel({send_two, send_two});
    finished.await(4);
    check(workers.stats().largest_threads <= 2, "the maximum holds");
}

BELLOWS_SCENARIO(work_is_not_stranded_by_a_lowered_maximum) {
    pool workers(fixed(2));
    maybe_warm_up(workers);
    in_parallel({[&] { workers.reconfigure({.core_threads = 1, .max_threads = 1}); },
                 [&] { send_in_turn(workers, 2); }});
}

BELLOWS_SCENARIO(work_outlasts_a_failed_start) {
    counter runs;
    options settings = up_to(1 + choose(2));
    settings.on_error = [](const std::exception_ptr&) {};
    pool workers(settings);
    starts_to_refuse = 1;
    const auto post = [&] { workers.post(counting(runs)); };
    unsigned accepted = 1;
    in_parallel({post, [&] { accepted += execute(workers, counting(runs)); }});
    runs.await(accepted);
}

} // namespace
} // namespace bellows::model
