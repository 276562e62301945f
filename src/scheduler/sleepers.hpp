#pragma once

#include "scheduler/section.hpp"
#include "scheduler/supervisor.hpp"

#include <boost/intrusive/list.hpp>

namespace bellows::detail {

/// The workers that sleep, one of them perhaps in the reactor. `wake_state` explains why no item is left
/// waiting meanwhile.
class sleeping_workers {
public:
    explicit sleeping_workers(scheduler& pool) noexcept : pool_(pool) {}

    // These two take the scheduler's mutex.

    /// Returns whether it slept. The worker is then searching again, or has left.
    bool sleep(worker& self, clock::time_point idle_since);

    void wake_reactor_sleeper() noexcept;

    // Under the scheduler's mutex.

    bool empty() const noexcept { return stack_.empty(); }
    std::size_t awake() const noexcept;
    bool has_everybody() const noexcept { return awake() == 0; }
    bool is_in_reactor(const worker& one) const noexcept { return &one == in_reactor_; }
    bool serves_reactor() const noexcept { return in_reactor_ != nullptr; }

    /// Whether the last worker is overdue, and must be woken when the I/O that it stays for has ended.
    bool stays_for_io() const noexcept { return stays_for_io_; }

    /// Until then any sleeper takes the reactor, not just the last.
    void favour_reactor_until(clock::time_point time) noexcept { favours_reactor_until_ = time; }

    /// These two need a sleeper. The second wakes several if as many items wait.
    void wake_one(section& locked) noexcept { wake(locked, stack_.back()); }
    void wake_for_work(section& locked) noexcept;

    void wake_all(section& locked) noexcept;

    /// For a worker that is running again, whether or not anybody woke it.
    void count_as_awake(worker& self) noexcept;

private:
    void rouse(worker& sleeper) noexcept;
    void wake(section& locked, worker& sleeper) noexcept;
    clock::time_point deadline_for(const worker& self, clock::time_point idle_since) noexcept;
    void park(worker& self, clock::time_point deadline) noexcept;
    void sleep_in_reactor(worker& self, clock::time_point deadline);

    scheduler& pool_;
    boost::intrusive::list<worker> stack_; ///< A stack, so that surplus threads go cold and retire.
    worker* in_reactor_ = nullptr;
    clock::time_point favours_reactor_until_{};
    bool stays_for_io_ = false;

    /// Asio's own timed run wakes every second, so the supervisor keeps the time for the reactor's sleeper.
    chore<sleeping_workers, &sleeping_workers::wake_reactor_sleeper> keep_alive_{*this};
};

} // namespace bellows::detail
