#include "admission/waiting_room.hpp"

#include "platform/scope_exit.hpp"

namespace bellows::detail {

std::size_t waiting_room::size() {
    const std::lock_guard lock(mutex_);
    return blocked_ + line_.size();
}

std::uint64_t waiting_room::round() {
    const std::lock_guard lock(mutex_);
    return round_;
}

bool waiting_room::block(std::uint64_t round_seen, clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    ++blocked_;
    const bool woken = platform::wait_until(woken_, lock, deadline, [&] { return round_ != round_seen; });
    --blocked_;
    return woken;
}

void waiting_room::wake_blocked() noexcept {
    std::unique_lock lock(mutex_);
    ++round_;
    if (blocked_ == 0) return;
    lock.unlock();
    woken_.notify_all();
}

bool waiting_room::suspend(const arrival& task) {
    std::unique_lock lock(mutex_);
    if (line_.size() + promised_ >= max_suspended_) return false;
    if (task.body) {
        ++promised_;
        lock.unlock();
        const scope_exit relock([&] {
            lock.lock();
            --promised_;
        });
        task.give_job_its_body();
    }
    if (!task.task->advance(phase::outside, phase::waiting)) return true;
    intrusive_ptr_add_ref(task.task);
    line_.push_back(*job_control(*task.task).details());
    suspended_count_.store(line_.size(), std::memory_order_relaxed);
    return true;
}

void waiting_room::remove(job_details& waiter) noexcept {
    const std::lock_guard lock(mutex_);
    remove_locked(waiter);
}

void waiting_room::remove_locked(job_details& waiter) noexcept {
    if (!waiter.waiting_hook.is_linked()) return;
    line_.erase(line_.iterator_to(waiter));
    suspended_count_.store(line_.size(), std::memory_order_relaxed);
    // Never the last reference: the caller has one.
    intrusive_ptr_release(&waiter.owner);
}

void waiting_room::serve_line(const std::function<bool(job&)>& serve) noexcept {
    std::unique_lock lock(mutex_);
    serve_again_ = true;
    if (std::exchange(serving_, true)) return;
    while (std::exchange(serve_again_, false) && !line_.empty()) {
        job_details& first = line_.front();
        job_ptr<> held(&first.owner);
        lock.unlock();
        const bool served = serve(*held);
        if (served) remove(first);
        held.reset();
        lock.lock();
        serve_again_ |= served;
    }
    serving_ = false;
}

} // namespace bellows::detail
