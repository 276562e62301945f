// Two threads make any few calls on a pool of any shape, for the meetings that no other scenario foresees.

#include "scenarios/pool.hpp"

namespace bellows::model {
namespace {

saturation_policy any_policy() {
    return one_of<saturation_policy>(
        {abort_policy{}, caller_runs_policy{}, discard_oldest_policy{}, block_policy{}, block_policy{200us}});
}

options any_options() {
    options settings = up_to(1 + choose(2));
    settings.core_threads = choose(2);
    settings.core_timeout = choose(4) == 0;
    settings.capacity = one_of<std::size_t>({0, 1, unbounded});
    settings.growth = one_of({growth_rule::automatic, growth_rule::eager, growth_rule::when_stalled});
    settings.on_saturation = any_policy();
    settings.on_error = [](const std::exception_ptr&) {};
    return settings;
}

/// One thread's calls, and the jobs that it has made. It must outlive the pool.
class client {
public:
    void make_calls(pool& workers, detail::door& lane) {
        for (entry& each : entries_) {
            detail::door& door = choose(3) == 0 ? lane : workers;
            if (choose(4) != 0) offer(workers, door, each);
            if (choose(2) == 0) interfere(workers, door);
        }
    }

    void await_jobs() const {
        for (const entry& each : entries_)
            if (each.task) each.task->wait_until(detail::never);
    }

    void check_outcomes() const {
        for (const entry& each : entries_) {
            check(each.runs.value() <= 1, "nothing runs twice");
            if (!each.task) continue;
            check(each.task->ready(), "every job has an outcome");
            check((each.runs.value() == 0) == (each.task->error() == condition::not_started),
                  "the outcome says whether the job ran");
        }
    }

private:
    struct entry {
        counter runs;
        job task;
    };

    static void offer(pool& workers, detail::door& door, entry& into) {
        const action body = [&workers, &door, &into] {
            into.runs.add();
            if (choose(4) == 0) workers.post([] {});
            if (choose(4) == 0) execute(door, [] {}, caller::blocks);
        };
        const auto any_limit = [] { return one_of<duration>({forever, forever, forever, 100us}); };
        switch (choose(6)) {
        case 0: return workers.post(body);
        case 1: execute(door, body, caller::blocks); return;
        case 2: into.task = workers.schedule({.first_delay = 100us}, body); return;
        case 3: workers.start_io(); return workers.complete_io(body);
        default: into.task = submit(door, body, {.max_wait = any_limit(), .timeout = any_limit()});
        }
    }

    void interfere(pool& workers, detail::door& door) {
        switch (choose(12)) {
        case 0: return workers.shutdown();
        case 1: return workers.stop();
        case 2: return workers.wait_idle();
        case 3: workers.stats(); return;
        case 4: workers.prestart_core_thread(); return;
        case 5: starts_to_refuse = 1; return;
        case 6: detail::remove_tasks_if(door, [](const task_info&) { return true; }); return;
        case 7:
        case 8:
            return workers.reconfigure(
                {.core_threads = choose(2), .max_threads = 1 + choose(2), .capacity = choose(3)});
        default:
            if (const job& target = entries_[choose(calls)].task) target->cancel();
        }
    }

    static constexpr unsigned calls = 3;

    std::array<entry, calls> entries_;
};

BELLOWS_SCENARIO(any_mix_of_calls_ends_each_task_exactly_once) {
    std::array<client, 2> clients;
    {
        std::shared_ptr<detail::door> lane;
        pool workers(any_options());
        lane = workers.make_lane({.max_running = 1, .capacity = choose(2), .on_saturation = any_policy()});
        in_parallel(
            {[&] { clients[0].make_calls(workers, *lane); }, [&] { clients[1].make_calls(workers, *lane); }});
        if (choose(2) == 0)
            for (const client& each : clients) each.await_jobs();
        if (choose(2) == 0) workers.join();
    }
    for (const client& each : clients) each.check_outcomes();
}

} // namespace
} // namespace bellows::model
