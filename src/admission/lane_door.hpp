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
    /// that will not resume, or by the destructor's own task. Says whether tasks wait. If so, it sees to it
    /// that there is a slot and a worker for one.
    bool widen_if_stuck() noexcept;

    lane_stats stats();

    bool run_out_of_turn(worker& self, job& task) override;

private:
    errc admit(const arrival& task, clock::time_point now) override;
    errc admit_without_queueing(const arrival&, clock::time_point) override;
    void enqueue(const arrival& task, clock::time_point now) override;
    void on_finished(worker* finisher) noexcept override;

    bool is_pools_own() const noexcept override { return false; }
    std::size_t running_limit() const noexcept override { return slots_.load(std::memory_order_seq_cst); }
    std::size_t running() const noexcept override {
        return state_.load(std::memory_order_seq_cst) / one_running;
    }
    std::size_t queued() const noexcept override { return tasks().places().occupied(); }

    void run_errand() override;
    std::size_t width() const noexcept override;

    bool take_slot(std::size_t frozen = 0) noexcept;
    void release_slot() noexcept;
    void ask_for_worker() noexcept;

    static constexpr std::size_t posted_bit = 1;
    static constexpr std::size_t one_running = 2;

    /// Whether the lane should stand in line, given its `state_`.
    bool has_slot_to_fill(std::size_t state) const noexcept {
        return (state & posted_bit) == 0 && state / one_running < running_limit();
    }

    platform::atomic<std::size_t> slots_;

    /// The running tasks, and whether the lane stands in line. Every access is seq_cst, paired with the
    /// backlog's `push` and `empty`: either a producer sees that it must ask for a worker, or whoever changed
    /// this sees its task.
    alignas(platform::cache_line) platform::atomic<std::size_t> state_{0};
    std::shared_ptr<door>
        self_while_posted_; ///< Belongs to whoever set `posted_bit`, and then to the errand.
};

} // namespace bellows::detail
