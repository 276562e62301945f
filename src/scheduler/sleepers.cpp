#include "scheduler/sleepers.hpp"

#include "scheduler/scheduler.hpp"

namespace bellows::detail {

std::size_t sleeping_workers::awake() const noexcept { return pool_.roster().members() - stack_.size(); }

void sleeping_workers::rouse(worker& sleeper) noexcept {
    // The waker does the accounting, so that the next producer does not wake a second worker for nothing.
    stack_.erase(stack_.iterator_to(sleeper));
    stays_for_io_ = false;
    pool_.wake().begin_search();
    // release, paired with the load in park(), which then does without the mutex.
    sleeper.asleep.store(false, std::memory_order_release);
}

void sleeping_workers::count_as_awake(worker& self) noexcept {
    if (self.asleep.load(std::memory_order_relaxed)) rouse(self);
}

void sleeping_workers::wake(section& locked, worker& sleeper) noexcept {
    rouse(sleeper);
    // Of several, all but the last are woken under the mutex. They start without needing it.
    if (is_in_reactor(sleeper))
        pool_.io().interrupt();
    else if (worker* const earlier = std::exchange(locked.to_unpark, &sleeper))
        earlier->parker.unpark();
}

void sleeping_workers::wake_all(section& locked) noexcept {
    while (!empty()) wake_one(locked);
}

void sleeping_workers::wake_for_work(section& locked) noexcept {
    std::size_t wanted = most_to_wake(awake(), stack_.size(), pool_.cpus());
    if (wanted > 1) wanted = std::max<std::size_t>(pool_.queues().width(wanted), 1);
    for (; wanted > 0; --wanted) wake_one(locked);
}

void sleeping_workers::wake_reactor_sleeper() noexcept {
    section locked(pool_);
    if (in_reactor_ && in_reactor_->asleep.load(std::memory_order_relaxed)) wake(locked, *in_reactor_);
}

clock::time_point sleeping_workers::deadline_for(const worker& self, clock::time_point idle_since) noexcept {
    if (self.kind == worker_kind::attached) return never;
    const clock::time_point deadline = pool_.crew().end_of_keep_alive(idle_since);
    if (deadline == never || pool_.roster().members() > 1 || !pool_.outstanding().may_be_io() ||
        deadline > platform::now())
        return deadline;
    stays_for_io_ = true;
    return never;
}

bool sleeping_workers::sleep(worker& self, clock::time_point idle_since) {
    section locked(pool_);
    pool_.outstanding().hand_in_share(self);
    if (pool_.crew().is_told_to_leave(self) || pool_.crew().try_retire(self, idle_since)) return false;

    stack_.push_back(self);
    self.asleep.store(true, std::memory_order_relaxed);
    pool_.publish();
    pool_.wake().end_search();
    if (pool_.queues().has_work()) {
        rouse(self);
        return false;
    }

    const bool is_last = has_everybody();
    const clock::time_point deadline = deadline_for(self, idle_since);
    const bool takes_reactor =
        pool_.io().is_used() && !in_reactor_ && (is_last || idle_since < favours_reactor_until_);
    self.searching = false;
    if (takes_reactor) in_reactor_ = &self;
    if (takes_reactor && deadline != never) {
        pool_.timers().arm(keep_alive_, deadline);
        locked.needs_supervisor = true;
    }
    if (is_last) {
        favours_reactor_until_ = {};
        pool_.watch().end();
    }
    locked.end();

    if (is_last) pool_.rest();
    takes_reactor ? sleep_in_reactor(self, deadline) : park(self, deadline);
    return true;
}

void sleeping_workers::park(worker& self, clock::time_point deadline) noexcept {
    // acquire, paired with rouse().
    while (self.asleep.load(std::memory_order_acquire)) {
        if (self.parker.park_until(deadline) != 0) continue;
        const section timed_out(pool_);
        count_as_awake(self);
    }
    self.searching = true;
}

void sleeping_workers::sleep_in_reactor(worker& self, clock::time_point deadline) {
    this_thread_role().polling = true;
    pool_.io().sleep_in([&] { return !self.asleep.load(std::memory_order_relaxed); });
    this_thread_role().polling = false;

    const section awake(pool_);
    if (deadline != never) pool_.timers().disarm(keep_alive_);
    pool_.io().vacate(platform::now());
    in_reactor_ = nullptr;
    count_as_awake(self);
    self.searching = self.status == membership::serving;
}

} // namespace bellows::detail
