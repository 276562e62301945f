#include "admission/pool_door.hpp"

#include "platform/scope_exit.hpp"

namespace bellows::detail {

pool_door::pool_door(scheduler& pool, const task_hooks& hooks, door_settings settings)
    : door(pool, hooks, std::move(settings)) {
    pool.queues().serve(tasks());
}

errc pool_door::admit(const arrival& task, clock::time_point now) {
    // The rule's commonest answer, without reading the consumers' side of the bound.
    if (pool().starts_before_queueing() || tasks().try_enter() != bound::entry::admitted) [[unlikely]]
        return admit_by_rule(task, now, unbounded);
    enqueue(task, now);
    return errc{};
}

errc pool_door::admit_by_rule(const arrival& task, clock::time_point now, std::size_t most_queued) {
    const pin pinned = pool().pin_core();
    bound& places = tasks().places();
    // Each step acts only if what it saw still holds, and otherwise the rule is applied again.
    for (bool can_start = true; !places.closed();) {
        const load seen = current_load();
        limits rules = pool().placement_limits();
        rules.capacity = std::min(rules.capacity, most_queued);
        if (!can_start && seen.threads + pool().roster().attached_threads() == 0) return errc::no_thread;
        if (!can_start) rules.max = 0;

        const placement decided = place_task(rules, seen);
        if (decided == placement::saturated) return can_start ? errc::saturated : errc::no_thread;
        if (decided == placement::start_thread) {
            const auto builder = [&](work& into) {
                build(task, into, phase::assigned);
                if (!into.empty()) counts().count(tally::bypassed_queue);
            };
            const start_result result = pool().crew().start_with(builder, now, seen.threads);
            if (result == start_result::started) return errc{};
            can_start = result != start_result::failed;
        } else if ((decided == placement::hand_off ? places.try_enter(0) : tasks().try_enter()) ==
                   bound::entry::admitted) {
            enqueue(task, now);
            return errc{};
        }
    }
    return errc::shut_down;
}

void pool_door::enqueue(const arrival& task, clock::time_point now) {
    push(
        task, now, [this] { return pool().needs_notice(demand::tasks); },
        [this] { pool().notify(demand::tasks); });
}

void pool_door::on_finished(worker* finisher) noexcept {
    if (finisher) pool().lend_seat_if_idle(*finisher);
}

bool pool_door::run_out_of_turn(worker& self, job& task) {
    if (!task.advance(phase::queued, phase::running)) return false;
    tasks().note_dead_cell();
    tasks().free_place();
    runner().run_out_of_turn(self, task);
    return true;
}

bool pool_door::is_saturated() noexcept {
    return place_task(pool().placement_limits(), current_load()) == placement::saturated;
}

load pool_door::current_load() const noexcept {
    // A retiring worker leaves the count and then takes its seat back; a new one joins and then lends one.
    // With the same count on both sides of it, the excess is not that of a pool of another size.
    for (;;) {
        const load seen{.threads = pool().roster().threads(), .excess = tasks().places().excess()};
        if (seen.threads == pool().roster().threads()) return seen;
    }
}

std::size_t pool_door::queued() const noexcept {
    // A task that a waiting worker is about to take is not queued, so this never exceeds the capacity.
    return static_cast<std::size_t>(std::max<std::int64_t>(tasks().places().excess(), 0));
}

} // namespace bellows::detail
