#pragma once

#include "admission/door.hpp"

#include <bellows/detail/scheduler/errand.hpp>

namespace bellows::detail {

/// A lane's door. Its tasks wait in its own backlog, where each free running slot has lent a seat. Whenever a
/// task and a slot are both there, the lane stands once in the pool's line of errands to run one.
class lane_door final : public door, private errand {
public:
    lane_door(scheduler& pool, const task_hooks& hooks, door_settings settings, std::size_t max_running);

    /// Whether any task is queued or running.
    bool has_tasks() noexcept;

    /// For the pool's destructor, when no worker has anything to do: the slots are then held by coroutines
    /// that will not resume, or by the destructor's own task. Adds a slot if tasks wait, and says whether it
    /// did.
    bool widen_if_stuck() noexcept;

    lane_stats stats();

    bool run_out_of_turn(worker& self, job& task) override;

private:
    errc admit(const arrival& task, clock::time_point now) override;
    errc admit_without_queueing(const arrival&, clock::time_point) override;
    void enqueue(const arrival& task, clock::time_point now) override;
    void on_finished(worker* finisher) noexcept override;

    bool is_pools_own() const noexcept override { return false; }
    std::size_t running_limit() const noexcept override { return slots_.load(std::memory_order_relaxed); }
    std::size_t running() const noexcept override { return running_.load(std::memory_order_relaxed); }
    std::size_t queued() const noexcept override { return tasks().places().occupied(); }

    void run_errand() override;
    std::size_t width() const noexcept override;

    bool take_slot(std::size_t frozen = 0) noexcept;
    void release_slot() noexcept;
    void ask_for_worker() noexcept;

    /// Guards the writes of all three.
    platform::mutex mutex_;
    platform::atomic<std::size_t> slots_;
    platform::atomic<std::size_t> running_{0};
    std::shared_ptr<door> self_while_posted_;
};

} // namespace bellows::detail
