#include "scheduler/supervisor.hpp"

namespace bellows::detail {

void supervisor::start(const launcher& launch) {
    const std::lock_guard starting(thread_mutex_);
    {
        const std::lock_guard lock(mutex_);
        if (started() || stopped_) return;
        if (!alarm_) alarm_.emplace();
    }
    thread_ = launch([this] { run(); });
    // release, paired with started().
    started_.store(true, std::memory_order_release);
}

void supervisor::arm(timer& entry, clock::time_point due) noexcept {
    const std::unique_lock lock = platform::lock_briefly(mutex_);
    if (entry.is_linked()) timers_.erase(entry);
    timers_.insert(entry, due);
    if (due < alarm_time_) set_alarm(due);
}

bool supervisor::disarm(timer& entry) noexcept {
    const std::unique_lock lock = platform::lock_briefly(mutex_);
    if (!entry.is_linked()) return false;
    timers_.erase(entry);
    return true;
}

void supervisor::settle() noexcept {
    const std::lock_guard lock(mutex_);
    if (!stopped_) set_alarm(timers_.next_look());
}

void supervisor::stop() noexcept {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    set_alarm(clock::time_point());
}

std::unique_ptr<platform::thread> supervisor::take_thread() noexcept {
    const std::lock_guard starting(thread_mutex_);
    return std::move(thread_);
}

void supervisor::set_alarm(clock::time_point when) noexcept {
    // While the thread is awake, it sets the alarm itself before it sleeps.
    if (!sleeping_ || when == alarm_time_) return;
    alarm_time_ = when;
    alarm_->set(when);
}

void supervisor::run() noexcept {
    std::unique_lock lock(mutex_);
    while (!stopped_) {
        if (timer* const due = timers_.pop_due(platform::now())) {
            lock.unlock();
            due->fire();
            lock.lock();
            continue;
        }
        sleeping_ = true;
        alarm_time_ = timers_.next_look();
        alarm_->set(alarm_time_);
        lock.unlock();
        alarm_->wait();
        lock.lock();
        sleeping_ = false;
    }
}

} // namespace bellows::detail
