// Idleness, termination and destruction.
//
// A pool is idle when every worker sleeps and nothing is queued. Workers notice that under the mutex as they
// go to sleep, and any other thread that takes work away calls reconsider(). A pool that is shut down or
// joined, idle and without outstanding work tells its workers to exit, and the last to leave terminates it.

#include "scheduler/scheduler.hpp"

#include <boost/system/system_error.hpp>

namespace bellows::detail {

scheduler::hold::hold(scheduler& pool) noexcept : pool_(pool) {
    const section locked(pool_);
    ++pool_.holds_;
}

scheduler::hold::~hold() {
    const section locked(pool_);
    --pool_.holds_;
}

void scheduler::advance_state(pool_state to) noexcept {
    // release, paired with state().
    if (state() < to) state_.store(to, std::memory_order_release);
}

void scheduler::shut_down(const hold&) noexcept {
    section locked(*this);
    owner_.close_doors();
    advance_state(pool_state::shutdown);
    wake_all(locked);
}

void scheduler::stop(const hold&) noexcept {
    section locked(*this);
    owner_.close_doors();
    advance_state(pool_state::stop);
    exiting_ = true;
    wake_all(locked);
    locked.end();
    handlers_end_.request_stop();
}

void scheduler::reconsider() noexcept {
    // seq_cst, paired with publish(): see `bound`.
    if (observed_.load(std::memory_order_seq_cst)) const section locked(*this);
}

bool scheduler::workers_are_idle() const noexcept {
    return sleepers_.size() == members() && !has_handlers() && tasks_->places().occupied() == 0;
}

bool scheduler::is_idle() noexcept {
    // The destructor has drained the lanes already. The count is seq_cst, and read last: see `bound`.
    return workers_are_idle() && (closing_ || !owner_.lanes_have_tasks()) &&
           disposals_.load(std::memory_order_seq_cst) == 0;
}

bool scheduler::is_drained() noexcept {
    // seq_cst, paired with work_finished(): see `bound`. Work is read first, as it may turn into a handler.
    return holds_ == 0 && (closing_ || tracked_work_.load(std::memory_order_seq_cst) <= 0) && is_idle();
}

void scheduler::settle(section& locked) noexcept {
    if (!observed_.load(std::memory_order_relaxed)) return;
    if (kept_for_io_ && !has_pending_io()) wake_all(locked);

    if (!exiting_ && (joining_ || state() != pool_state::running) && is_drained()) {
        // A task may slip in before the doors close. Then the pool is merely shut down, and ends after it.
        owner_.close_doors();
        advance_state(pool_state::shutdown);
        exiting_ = is_drained();
        if (exiting_) wake_all(locked);
    }

    if (exiting_ && members() == 0 && holds_ == 0 && state() < pool_state::tidying) {
        advance_state(pool_state::tidying);
        tidier_ = &this_thread_role();
        locked.terminates = true;
    }

    if (idle_waiters_ > 0 && (exiting_ || sleepers_.size() == members())) changed_.notify_all();
}

void scheduler::terminate() noexcept {
    const pin pinned = pin_core();
    handlers_end_.request_stop();
    owner_.tidy();
    run_errands();
    faults_.call(on_terminated_);
    for (chore* each : {&tick_, &start_retry_, &keep_alive_}) supervisor_.disarm(*each);
    supervisor_.stop();
    {
        const std::lock_guard lock(mutex_);
        advance_state(pool_state::terminated);
        tidier_ = nullptr;
        changed_.notify_all();
    }
    owner_.terminated();
}

void scheduler::run_errands() {
    while (errand* const next = errands_.pop()) faults_.guard([next] { next->run_errand(); });
}

void scheduler::refuse_own_thread(const char* operation) const {
    const thread_role& here = this_thread_role();
    const std::lock_guard lock(mutex_);
    if (here.home == this || tidier_ == &here)
        throw boost::system::system_error(make_error_code(boost::system::errc::resource_deadlock_would_occur),
                                          std::string("bellows: ") + operation +
                                              " on one of the pool's own threads");
}

void scheduler::wait_helping(const std::function<bool()>& done) {
    disposal::end_all_on_this_thread(*this);
    const auto is_deserted = [this] {
        const bool cannot_start = start_trouble_ != start_trouble::none || (closing_ && limits_.max == 0);
        return cannot_start && !exiting_ && members() == 0 &&
               (has_work() || (stands_in_for_io() && has_pending_io()));
    };
    for (;;) {
        section locked(*this);
        ++idle_waiters_;
        publish();
        changed_.wait(locked.lock, [&] { return done() || is_deserted(); });
        --idle_waiters_;
        if (done() || !is_deserted()) return;
        work_here(locked, worker_role::stand_in);
    }
}

void scheduler::join() {
    refuse_own_thread("join");
    {
        const section locked(*this);
        joining_ = true;
        if (limits_.max == 0 && members() == 0) return;
    }
    wait_helping([this] { return state() == pool_state::terminated; });
    join_threads();
}

void scheduler::wait_idle() {
    refuse_own_thread("wait_idle");
    wait_helping([this] { return exiting_ ? state() == pool_state::terminated : is_idle(); });
}

bool scheduler::await_termination(clock::time_point deadline) {
    if (deadline == never) refuse_own_thread("await_termination without a limit");
    disposal::end_all_on_this_thread(*this);
    std::unique_lock lock(mutex_);
    return platform::wait_until(changed_, lock, deadline,
                                [this] { return state() == pool_state::terminated; });
}

void scheduler::leave_if_own_thread() noexcept {
    thread_role& here = this_thread_role();
    if (here.home != this) return;
    here.owes_teardown = true;
    if (!here.self) return;

    if (here.self->status == membership::serving) {
        section leaving(*this);
        dismiss(*here.self);
        leaving.end();
        // Now, because what the hook refers to may not outlive the pool.
        faults_.call(on_thread_stop_);
    }
    const section locked(*this);
    here.self->status = membership::gone;
    --holds_;
}

void scheduler::begin_closing(const hold& held) noexcept {
    {
        const section locked(*this);
        closing_ = true;
        for (const auto& queue : handlers_.all()) queue->seal();
    }
    shut_down(held);
}

void scheduler::drain(const hold&) noexcept {
    notify_if_work();
    wait_helping([this] { return exiting_ || workers_are_idle(); });
}

void scheduler::finish_closing() noexcept {
    const thread_role& here = this_thread_role();
    wait_helping([&] { return state() == pool_state::terminated || tidier_ == &here; });
    if (here.home != this) tear_down();
    faults_.dismiss_users_code();
}

void scheduler::join_threads() noexcept {
    std::unique_ptr<platform::thread> last;
    {
        const std::lock_guard lock(mutex_);
        last = std::move(last_retired_);
    }
    supervisor_.stop();
    const std::unique_ptr<platform::thread> watcher = supervisor_.take_thread();
    for (platform::thread* each : {last.get(), watcher.get()})
        if (each) each->is_this_thread() ? each->detach() : each->join();
}

void scheduler::tear_down() noexcept {
    join_threads();
    for (const auto& queue : handlers_.all()) queue->unseal();
    io().shut_down_services();
    purge();
    io().destroy_services();
    purge();
    store_.trim(0);
}

void scheduler::purge() noexcept {
    // Destroying a suspended coroutine's handler posts another, so go on until nothing is left.
    cell_releaser releaser(store_);
    while (has_handlers()) {
        run_errands();
        for (const auto& queue : handlers_.all()) {
            while (const segmented_queue::claim next = queue->pop(releaser)) {
                next.item->destroy();
                releaser.finished_with_cell_of(*next.home);
            }
        }
    }
}

} // namespace bellows::detail
