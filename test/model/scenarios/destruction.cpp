// Destroying a pool, from outside and from each kind of its own threads.

#include "scenarios/pool.hpp"

namespace bellows::model {
namespace {

BELLOWS_SCENARIO(the_destructor_runs_what_is_queued) {
    counter runs;
    {
        pool workers(up_to(1 + choose(2)));
        if (choose(2) == 0) workers.start_io();
        for (int i = 0; i < 3; ++i) workers.send(counting(runs));
    }
    check(runs.value() == 3, "nothing queued is lost");
}

BELLOWS_SCENARIO(work_may_destroy_the_pool_before_its_sender_returns) {
    counter runs;
    counter destroyed;
    auto* const workers = new pool(up_to(1 + choose(2)));
    maybe_warm_up(*workers);
    if (choose(2) == 0) workers->start_io();
    workers->send(counting(runs));
    workers->send([&] {
        delete workers;
        check(runs.value() == 1, "nothing queued is lost");
        destroyed.add();
    });
    destroyed.await();
}

BELLOWS_SCENARIO(the_pool_may_be_destroyed_once_its_work_is_seen_to_run) {
    counter runs;
    auto workers = std::make_unique<pool>(up_to(1));
    maybe_warm_up(*workers);
    const auto run = [&] {
        release(&runs);
        runs.add();
    };
    const auto destroy = [&] {
        runs.await();
        acquire(&runs);
        workers.reset();
    };
    in_parallel({[&] { workers->send(run); }, destroy});
}

BELLOWS_SCENARIO(the_last_owner_of_a_pool_may_be_anything_that_it_holds) {
    counter runs;
    counter destroyed;
    std::shared_ptr<pool> owner(new pool(up_to(1 + choose(2))), [&](const pool* doomed) {
        delete doomed;
        check(runs.value() == 1, "nothing queued is lost");
        destroyed.add();
    });
    pool& workers = *owner;
    maybe_warm_up(workers);
    const auto lane = workers.make_lane({.max_running = 1});
    detail::door& door = choose(2) == 0 ? *lane : workers;
    check(execute(door, counting(runs)), "an open pool with room accepts");

    // Its captures end on a worker, on the supervisor as it expires, on a canceller, or inside the reactor.
    job owning;
    if (choose(3) == 0) {
        workers.start_io();
        workers.raise_event([owner] { detail::work_finished(owner->workers()); });
    } else {
        owning = submit(door, [owner] {}, {.max_wait = one_of<duration>({forever, 50us})});
    }
    owner.reset();
    if (owning && choose(2) == 0) owning->cancel();
    destroyed.await();
}

BELLOWS_SCENARIO(a_hook_may_destroy_its_pool) {
    counter released;
    counter destroyed;
    pool* doomed = nullptr;
    options settings = up_to(1 + choose(2));
    settings.*one_of({&options::on_thread_stop, &options::on_terminated}) = [&] {
        if (released.value() == 0 || !doomed) return;
        acquire(&released);
        delete std::exchange(doomed, nullptr);
        destroyed.add();
    };
    pool& workers = *(doomed = new pool(settings));
    workers.send([&] { released.await(); });
    workers.send([] {});
    workers.shutdown();
    release(&released);
    released.add();
    destroyed.await();
}

} // namespace
} // namespace bellows::model
