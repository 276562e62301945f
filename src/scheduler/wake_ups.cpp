// Posting, waking and sleeping. `wake_state` explains why no item is left waiting while a worker sleeps.

#include "scheduler/scheduler.hpp"

namespace bellows::detail {
namespace {

template <class T>
void store_if_changed(platform::atomic<T>& variable, T value,
                      std::memory_order order = std::memory_order_relaxed) {
    // A store would take the cache line from every reader even if it changed nothing.
    if (variable.load(std::memory_order_relaxed) != value) variable.store(value, order);
}

} // namespace

void scheduler::section::end() noexcept {
    if (!lock.owns_lock()) return;
    pool_.publish();
    pool_.settle(*this);
    pool_.keep_reactor_served(*this);
    pool_.publish();
    lock.unlock();

    if (to_unpark) to_unpark->parker.unpark();
    if (needs_supervisor) pool_.start_supervisor();
    if (terminates) pool_.terminate();
}

void scheduler::publish() noexcept {
    wake_state::flags flags = sleepers_.empty() ? 0 : wake_state::sleepers;
    for (const demand kind : {demand::tasks, demand::handlers})
        if (may_start_for(kind) || (may_grow_for(kind) && !watching_)) flags |= wake_state::wanted_by(kind);
    wake_.set_flags(flags);

    store_if_changed(attention_, exiting_ || threads() > std::max<std::size_t>(limits_.max, 1));
    store_if_changed(sharded_, members() > 1);
    reactor_.allow_concurrent_polls(members() > 1);
    store_if_changed(starts_first_, threads() < start_ceiling(limits_, demand::tasks));
    // seq_cst, paired with reconsider(): see `bound`.
    store_if_changed(observed_,
                     idle_waiters_ > 0 || joining_ || kept_for_io_ || state() != pool_state::running,
                     std::memory_order_seq_cst);
}

bool scheduler::may_start_for(demand kind) const noexcept {
    if (exiting_ || (start_trouble_ == start_trouble::pausing && members() > 0)) return false;
    return threads() < start_ceiling(limits_, kind, declared_blocked_);
}

bool scheduler::may_grow_for(demand kind) const noexcept {
    return !exiting_ && threads() < limits_.max &&
           (kind == demand::handlers || grows_for_stalled_tasks(limits_));
}

void scheduler::post(work_source handler) {
    const thread_role& here = this_thread_role();
    if (here.serving == this) {
        // Also if building throws, since the hole that it leaves must be skipped by somebody.
        const scope_exit notice([&] {
            if (!here.self->polling && needs_notice(demand::handlers)) notify(demand::handlers);
        });
        (sharded_.load(std::memory_order_relaxed) ? here.self->shard : handlers_.common())
            .push(handler, {}, [] {});
        return;
    }

    pin pinned;
    const scope_exit notice([&] {
        if (pinned) notify(demand::handlers);
    });
    handlers_.common().push(handler, {}, [&] {
        if (needs_notice(demand::handlers)) pinned = pin_core();
    });
}

void scheduler::post(errand& item) noexcept {
    errands_.push(item);
    if (needs_notice(demand::handlers)) notify(demand::handlers);
    // The pool may have ended since the caller last looked. The queue's mutex orders this against the last
    // drain.
    if (state() >= pool_state::tidying) run_errands();
}

bool scheduler::try_post(errand& item) noexcept {
    {
        const section locked(*this);
        if (exiting_) return false;
        errands_.push(item);
    }
    notify(demand::handlers);
    return true;
}

void scheduler::notify(demand kind) noexcept {
    section locked(*this);
    if (exiting_ || wake_.has_searcher()) return;
    if (!sleepers_.empty()) return wake(locked, sleepers_.back());

    // A task may already have the seat of a worker that is starting.
    if (may_start_for(kind) && (kind == demand::handlers || tasks_->places().excess() > 0))
        start_idle_worker(locked);
    else if (may_grow_for(kind))
        watch(locked, platform::now());
}

void scheduler::notify_if_work() noexcept {
    if (needs_notice(demand::handlers) && has_handlers()) notify(demand::handlers);
    if (needs_notice(demand::tasks) && !tasks_->empty()) notify(demand::tasks);
}

void scheduler::lend_seat_if_idle(worker& self) noexcept {
    // With handlers waiting, a task admitted on the seat would overtake them, perhaps for ever.
    if (self.has_seat || self.status != membership::serving || !tasks_->seems_empty() || has_handlers())
        return;
    self.has_seat = true;
    tasks_->lend_seats();
}

void scheduler::rouse(worker& sleeper) noexcept {
    // The waker does the accounting, so that the next producer does not wake a second worker for nothing.
    sleepers_.erase(sleepers_.iterator_to(sleeper));
    kept_for_io_ = false;
    wake_.begin_search();
    // release, paired with the load in sleep(), which then does without the mutex.
    sleeper.asleep.store(false, std::memory_order_release);
}

void scheduler::wake(section& locked, worker& sleeper) noexcept {
    rouse(sleeper);
    if (&sleeper == reactor_sleeper_)
        reactor_.interrupt();
    else if (worker* const earlier = std::exchange(locked.to_unpark, &sleeper))
        earlier->parker.unpark();
}

void scheduler::wake_all(section& locked) noexcept {
    while (!sleepers_.empty()) wake(locked, sleepers_.back());
}

clock::time_point scheduler::sleep_deadline(const worker& self, clock::time_point idle_since) noexcept {
    if (self.role == worker_role::attached) return never;
    const clock::time_point deadline = after(idle_since, idle_allowance(limits_, threads()));
    if (deadline == never || members() > 1 || !has_pending_io() || deadline > platform::now())
        return deadline;

    // The last worker is overdue, but stays for pending I/O. settle() wakes it when that has ended.
    kept_for_io_ = true;
    return never;
}

bool scheduler::sleep(worker& self, clock::time_point idle_since) {
    section locked(*this);
    fold_tracked_work(self);
    if (attention_.load(std::memory_order_relaxed) && (exiting_ || self.role != worker_role::attached))
        return false;
    if (may_retire(self, idle_since) && try_retire(self)) return false;

    sleepers_.push_back(self);
    self.asleep.store(true, std::memory_order_relaxed);
    publish();
    wake_.end_search();
    if (has_work()) {
        rouse(self);
        return false;
    }

    const bool is_last = sleepers_.size() == members();
    const clock::time_point deadline = sleep_deadline(self, idle_since);

    self.searching = false;
    if (reactor_used_.load(std::memory_order_relaxed) && !reactor_sleeper_ &&
        (is_last || idle_since < neglected_until_))
        reactor_sleeper_ = &self;
    if (is_last) {
        neglected_until_ = {};
        if (watching_ && supervisor_.disarm(tick_)) watching_ = false;
    }

    if (reactor_sleeper_ == &self) {
        sleep_in_reactor(locked, self, deadline);
        return true;
    }
    locked.end();
    if (is_last) rest();

    // acquire, paired with rouse().
    while (self.asleep.load(std::memory_order_acquire)) {
        if (self.parker.park_until(deadline) != 0) continue;
        const section timed_out(*this);
        if (self.asleep.load(std::memory_order_relaxed)) rouse(self);
    }
    self.searching = true;
    return true;
}

void scheduler::sleep_in_reactor(section& locked, worker& self, clock::time_point deadline) {
    // Asio's own timed run wakes every second, so the supervisor keeps the time.
    if (deadline != never) {
        supervisor_.arm(keep_alive_, deadline);
        locked.needs_supervisor = true;
    }
    const bool is_last = sleepers_.size() == members();
    locked.end();
    if (is_last) rest();

    self.polling = true;
    reactor_.sleep_in([&] { return !self.asleep.load(std::memory_order_relaxed); });
    self.polling = false;

    const section awake(*this);
    if (deadline != never) supervisor_.disarm(keep_alive_);
    reactor_.vacate(platform::now());
    reactor_sleeper_ = nullptr;
    if (self.asleep.load(std::memory_order_relaxed)) rouse(self);
    self.searching = self.status == membership::serving;
}

void scheduler::rest() noexcept {
    if (supervisor_.started()) supervisor_.settle();
    store_.trim();
}

void scheduler::wake_reactor_sleeper() noexcept {
    section locked(*this);
    if (reactor_sleeper_ && reactor_sleeper_->asleep.load(std::memory_order_relaxed))
        wake(locked, *reactor_sleeper_);
}

void scheduler::use_reactor() noexcept {
    if (reactor_used_.load(std::memory_order_relaxed)) return;
    const section locked(*this);
    reactor_used_.store(true, std::memory_order_relaxed);
}

bool scheduler::has_pending_io() const noexcept {
    // seq_cst, paired with work_started().
    return reactor_used_.load(std::memory_order_relaxed) && tracked_work_.load(std::memory_order_seq_cst) > 0;
}

void scheduler::fold_tracked_work(worker& self) noexcept {
    // seq_cst, as the other changes of the count: see `bound`.
    if (self.tracked_work != 0)
        tracked_work_.fetch_add(std::exchange(self.tracked_work, 0), std::memory_order_seq_cst);
}

void scheduler::work_started() noexcept {
    if (const thread_role& here = this_thread_role(); here.serving == this) {
        ++here.self->tracked_work;
        return;
    }
    // Both seq_cst, paired with count() and has_pending_io() in a retiring worker. Either that worker sees
    // this work and stays, or this sees that no worker is left.
    tracked_work_.fetch_add(1, std::memory_order_seq_cst);
    if (reactor_used_.load(std::memory_order_relaxed) && thread_count_.load(std::memory_order_seq_cst) == 0)
        notify(demand::handlers);
}

void scheduler::work_finished() noexcept {
    if (const thread_role& here = this_thread_role(); here.serving == this) {
        --here.self->tracked_work;
        return;
    }
    // Reaching zero may let the pool terminate and be destroyed, so only that step pays for a pin.
    // seq_cst: see `bound`.
    std::int64_t count = tracked_work_.load(std::memory_order_relaxed);
    while (count != 1)
        if (tracked_work_.compare_exchange_weak(count, count - 1, std::memory_order_seq_cst,
                                                std::memory_order_relaxed))
            return;

    const pin pinned = pin_core();
    tracked_work_.fetch_sub(1, std::memory_order_seq_cst);
    reconsider();
}

} // namespace bellows::detail
