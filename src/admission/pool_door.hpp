#pragma once

#include "admission/door.hpp"

namespace bellows::detail {

/// A pool's own door, which places tasks by the classic rule. The scheduler's workers take from its backlog.
class pool_door final : public door {
public:
    pool_door(scheduler& pool, const task_hooks& hooks, door_settings settings);

    /// Whether a task offered now would find neither room nor a thread.
    bool is_saturated() noexcept;

    bool run_out_of_turn(worker& self, job& task) override;

private:
    errc admit(const arrival& task, clock::time_point now) override;
    errc admit_without_queueing(const arrival& task, clock::time_point now) override {
        return admit_by_rule(task, now, 0);
    }
    errc admit_by_rule(const arrival& task, clock::time_point now, std::size_t most_queued);
    load current_load() const noexcept;
    void enqueue(const arrival& task, clock::time_point now) override;
    void on_finished(worker* finisher) noexcept override;

    bool is_pools_own() const noexcept override { return true; }
    std::size_t running_limit() const noexcept override { return pool().placement_limits().max; }
    std::size_t running() const noexcept override { return pool().roster().threads(); }
    std::size_t queued() const noexcept override;
};

} // namespace bellows::detail
