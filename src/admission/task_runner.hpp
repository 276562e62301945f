#pragma once

#include "admission/arrival.hpp"

#include <bellows/options.hpp>

#include <optional>

namespace bellows::detail {

struct task_hooks {
    decltype(options::before_task) before;
    decltype(options::after_task) after;
};

/// Runs what a door has admitted. A task's captures are destroyed, its counts kept and its thread or slot
/// freed before its result is published, so that a waiter who sees the result sees all of those.
class task_runner {
public:
    task_runner(door& entrance, const task_hooks& hooks) noexcept : door_(entrance), hooks_(hooks) {}

    /// Runs a task that has left the backlog, or never entered it.
    void run(worker& self, queued_task& task);

    /// Runs a job that the caller has moved from the phase `queued` to `running` without popping it.
    void run_out_of_turn(worker& self, job& task) { run_job(self, task, std::nullopt); }

    void run_on_caller(const arrival& task);
    void finish_suspended(job& task, job::ending how) noexcept;

private:
    void run_plain(worker& self, queued_task& task);

    /// A job run out of turn has no time of arrival, and its worker goes back to the task that was waiting.
    void run_job(worker& self, job& task, std::optional<clock::time_point> arrived);

    void repeat_job(job& task, std::size_t worker_index, clock::time_point start) noexcept;
    void begin_job(job& task, clock::time_point start) noexcept;
    void call_after_hook(job& task);
    errc wind_up(job& task) noexcept;
    void report_failure(const std::exception_ptr& thrown) noexcept;
    void count_completed(std::size_t worker_index, clock::time_point start) noexcept;

    door& door_;
    const task_hooks& hooks_;
};

} // namespace bellows::detail
