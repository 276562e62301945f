// Completions are served, and hold up no other work, whoever sleeps or blocks.

#include "scenarios/pool.hpp"

namespace bellows::model {
namespace {

BELLOWS_SCENARIO(pending_io_is_served_even_at_core_zero) {
    counter runs;
    pool workers(up_to(1 + choose(2)));
    maybe_warm_up(workers);
    for (unsigned started = 1; started <= 2; ++started) {
        workers.start_io();
        if (choose(2) == 0) workers.post([] {});
        workers.complete_io(counting(runs));
        runs.await(started);
    }
}

BELLOWS_SCENARIO(io_is_served_while_a_worker_is_blocked) {
    counter arrived;
    pool workers(fixed(2));
    workers.start_io();
    in_parallel(
        {[&] { workers.send(meeting(arrived, 2)); }, [&] { workers.complete_io(meeting(arrived, 2)); }});
    arrived.await(2);
}

/// The first event may end a sleep in the reactor, which queues its handler. The second then meets a poll.
void complete_in_a_poll(pool& workers, const action& handler) {
    maybe_warm_up(workers);
    workers.start_io();
    workers.complete_io([&workers, handler] {
        workers.start_io();
        workers.complete_io(handler);
    });
}

/// Long enough for the other workers to fall asleep, and for this one's chores to fall due.
void take_a_while() {
    const char nothing = 0;
    sleep_on(&nothing, now() + one_of({200us, 3000us}));
}

BELLOWS_SCENARIO(work_wakes_a_worker_after_a_slow_completion) {
    counter runs;
    pool workers(fixed(2));
    complete_in_a_poll(workers, [&] {
        take_a_while();
        runs.add();
    });
    runs.await();
    take_a_while();
    send_in_turn(workers, 2);
}

BELLOWS_SCENARIO(work_is_served_while_a_completion_blocks) {
    counter arrived;
    pool workers(fixed(2));
    complete_in_a_poll(workers, meeting(arrived, 2));
    arrived.await();
    workers.send(meeting(arrived, 2));
    arrived.await(2);
}

BELLOWS_SCENARIO(io_is_served_while_a_completion_blocks) {
    counter arrived;
    pool workers(fixed(2));
    complete_in_a_poll(workers, meeting(arrived, 2));
    arrived.await();
    take_a_while();
    workers.start_io();
    workers.complete_io(meeting(arrived, 2));
    arrived.await(2);
}

BELLOWS_SCENARIO(a_continuation_is_not_left_in_the_reactor) {
    counter runs;
    pool workers(fixed(2));
    complete_in_a_poll(workers, [&] {
        workers.continue_io(counting(runs));
        take_a_while();
    });
    runs.await();
}

} // namespace
} // namespace bellows::model
