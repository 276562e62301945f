// What the supervisor does for a busy pool, once a millisecond: serve a reactor that the workers neglect, and
// start threads for work that waits behind blocked ones. It stops ticking when neither can happen.

#include "scheduler/scheduler.hpp"

namespace bellows::detail {
namespace {

constexpr std::chrono::milliseconds tick_period{1};

/// How long, after the reactor was found neglected, an idle worker sleeps in it although others are busy.
/// Otherwise they leave it to the busy ones, which saves a wake-up for each event.
constexpr std::chrono::milliseconds neglect_memory{100};

} // namespace

bool scheduler::reactor_needs_watching() const noexcept {
    return reactor_used_.load(std::memory_order_relaxed) && !reactor_sleeper_ && members() > 0 && !exiting_;
}

void scheduler::watch(section& locked, clock::time_point from) noexcept {
    locked.needs_supervisor = true;
    if (!std::exchange(watching_, true)) supervisor_.arm(tick_, from + tick_period);
}

void scheduler::keep_reactor_served(section& locked) noexcept {
    if (!reactor_needs_watching()) return;
    if (sleepers_.size() == members()) wake(locked, sleepers_.back());
    if (!watching_) watch(locked, platform::now());
}

bool scheduler::start_supervisor() noexcept {
    try {
        supervisor_.start();
        return true;
    } catch (...) {
        {
            // Nothing is watching after all, so the next need tries again. Not a section, which would do so
            // now.
            const std::lock_guard lock(mutex_);
            if (supervisor_.disarm(tick_)) watching_ = false;
            if (start_trouble_ == start_trouble::pausing) start_trouble_ = start_trouble::retrying;
            publish();
        }
        if (!supervisor_failed_.exchange(true, std::memory_order_relaxed))
            faults_.report(std::current_exception());
        return false;
    }
}

void scheduler::tick() noexcept {
    relieve_reactor(platform::now());
    try {
        grow_if_stalled();
    } catch (const std::bad_alloc&) {
        stalls_.reset();
    }

    section locked(*this);
    const clock::time_point now = platform::now();
    watching_ = false;
    if (reactor_needs_watching()) {
        // A millisecond after the last poll, but not at once if that is long past.
        watch(locked, std::max(reactor_.last_served(), now - std::chrono::microseconds(tick_period) / 2));
        return;
    }
    // Ask producers for notice, and then look again: see `wake_state`.
    publish();
    if (stallable_backlog() > 0) watch(locked, now);
}

void scheduler::relieve_reactor(clock::time_point now) noexcept {
    if (!reactor_used_.load(std::memory_order_relaxed) || now - reactor_.last_served() < tick_period) return;
    section locked(*this);
    if (!reactor_needs_watching()) return;
    neglected_until_ = now + neglect_memory;
    if (!sleepers_.empty()) return wake(locked, sleepers_.back());
    locked.end();
    // One batch a tick could fall behind, but polling without end would starve the timers.
    while (reactor_.poll_batch(now) && platform::now() - now < tick_period) {
    }
}

std::size_t scheduler::stallable_backlog() noexcept {
    std::size_t waiting = 0;
    if (may_grow_for(demand::handlers)) waiting += handlers_.size() + errands_.width(limits_.max);
    if (may_grow_for(demand::tasks) && !tasks_->empty()) waiting += tasks_->places().occupied();
    return waiting;
}

void scheduler::grow_if_stalled() {
    section locked(*this);
    const std::size_t waiting = stallable_backlog();
    if (waiting == 0 || !sleepers_.empty() || wake_.has_searcher()) return stalls_.reset();
    if (starting_ > 0 || start_trouble_ == start_trouble::pausing) return;

    std::vector<platform::thread_probe> workers;
    for (const auto& each : records_)
        if (each->status == membership::serving && each->role != worker_role::attached)
            workers.push_back(each->probe);
    const limits current = limits_;
    locked.end();

    for (std::size_t wanted = stalls_.sample(current, workers, waiting, cpus_); wanted > 0; --wanted) {
        section growing(*this);
        if (!may_grow_for(demand::handlers) || !sleepers_.empty() || !start_idle_worker(growing)) return;
    }
}

} // namespace bellows::detail
