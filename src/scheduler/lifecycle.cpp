#include "scheduler/lifecycle.hpp"

#include "scheduler/scheduler.hpp"

#include <boost/system/system_error.hpp>

namespace bellows::detail {

pool_lifecycle::hold::hold(scheduler& pool) noexcept : pool_(pool) {
    const section locked(pool_);
    pool_.lifecycle().add_hold();
}

pool_lifecycle::hold::~hold() {
    const section locked(pool_);
    pool_.lifecycle().drop_hold();
}

// The count is seq_cst throughout: see `bound`.
pool_lifecycle::disposal::disposal(scheduler& pool) noexcept
    : life_(pool.lifecycle()), outer_(std::exchange(innermost(), this)) {
    life_.disposals_.fetch_add(1, std::memory_order_seq_cst);
}

pool_lifecycle::disposal::~disposal() {
    innermost() = outer_;
    end();
}

void pool_lifecycle::disposal::end() noexcept {
    if (std::exchange(ended_, true)) return;
    life_.disposals_.fetch_sub(1, std::memory_order_seq_cst);
    life_.reconsider();
}

void pool_lifecycle::disposal::end_all_on_this_thread(const pool_lifecycle& life) noexcept {
    for (disposal* each = innermost(); each; each = each->outer_)
        if (&each->life_ == &life) each->end();
}

void pool_lifecycle::advance_state(pool_state to) noexcept {
    // release, paired with state().
    if (state() < to) state_.store(to, std::memory_order_release);
}

void pool_lifecycle::shut_down(const hold&) noexcept {
    section locked(pool_);
    pool_.owner().close_doors();
    advance_state(pool_state::shutdown);
    pool_.sleepers().wake_all(locked);
}

void pool_lifecycle::stop(const hold&) noexcept {
    section locked(pool_);
    pool_.owner().close_doors();
    advance_state(pool_state::stop);
    exiting_ = true;
    pool_.sleepers().wake_all(locked);
    locked.end();
    handlers_end_.request_stop();
}

void pool_lifecycle::publish() noexcept {
    const bool is_observed =
        idle_waiters_ > 0 || joining_ || pool_.sleepers().stays_for_io() || state() != pool_state::running;
    // seq_cst, paired with reconsider(): see `bound`.
    platform::store_if_changed(observed_, is_observed, std::memory_order_seq_cst);
}

void pool_lifecycle::reconsider() noexcept {
    // seq_cst, paired with publish(): see `bound`.
    if (observed_.load(std::memory_order_seq_cst)) const section locked(pool_);
}

bool pool_lifecycle::workers_are_idle() const noexcept {
    return pool_.sleepers().has_everybody() && !pool_.queues().has_handlers() &&
           pool_.tasks().places().occupied() == 0;
}

bool pool_lifecycle::is_idle() const noexcept {
    // The destructor has drained the lanes already. The count is seq_cst, and read last: see `bound`.
    return workers_are_idle() && (closing_ || !pool_.owner().lanes_have_tasks()) &&
           disposals_.load(std::memory_order_seq_cst) == 0;
}

bool pool_lifecycle::has_ended() const noexcept {
    // Termination does not wait for a disposal that began late, or after a stop. seq_cst: see `bound`.
    return (state() == pool_state::terminated || tidier_ == &this_thread_role()) &&
           disposals_.load(std::memory_order_seq_cst) == 0;
}

bool pool_lifecycle::is_drained() const noexcept {
    // Outstanding work is read first, as it may turn into a handler.
    return holds_ == 0 && (closing_ || !pool_.outstanding().exists()) && is_idle();
}

void pool_lifecycle::settle(section& locked) noexcept {
    if (!observed_.load(std::memory_order_relaxed)) return;
    sleeping_workers& sleepers = pool_.sleepers();
    if (sleepers.stays_for_io() && !pool_.outstanding().may_be_io()) sleepers.wake_all(locked);

    if (!exiting_ && (joining_ || state() != pool_state::running) && is_drained()) {
        // A task may slip in before the doors close. Then the pool is merely shut down, and ends after it.
        pool_.owner().close_doors();
        advance_state(pool_state::shutdown);
        exiting_ = is_drained();
        if (exiting_) sleepers.wake_all(locked);
    }

    if (exiting_ && pool_.roster().members() == 0 && holds_ == 0 && state() < pool_state::tidying) {
        advance_state(pool_state::tidying);
        tidier_ = &this_thread_role();
        locked.terminates = true;
    }

    if (idle_waiters_ > 0 && (exiting_ || sleepers.has_everybody())) wake_waiters();
}

void pool_lifecycle::terminate() noexcept {
    const pin pinned = pool_.pin_core();
    handlers_end_.request_stop();
    pool_.owner().tidy();
    pool_.queues().run_errands();
    pool_.faults().call(on_terminated_);
    pool_.timers().stop();
    {
        const std::lock_guard lock(pool_.mutex());
        advance_state(pool_state::terminated);
        tidier_ = nullptr;
        wake_waiters();
    }
    pool_.owner().terminated();
}

void pool_lifecycle::refuse_own_thread(const char* operation) const {
    const thread_role& here = this_thread_role();
    const std::lock_guard lock(pool_.mutex());
    if (here.home == &pool_ || tidier_ == &here || closer_ == &here)
        throw boost::system::system_error(make_error_code(boost::system::errc::resource_deadlock_would_occur),
                                          std::string("bellows: ") + operation +
                                              " on a thread that the pool itself is waiting for");
}

bool pool_lifecycle::is_deserted() const noexcept {
    const worker_roster& roster = pool_.roster();
    const bool cannot_start = pool_.crew().has_trouble() || (closing_ && roster.current_limits().max == 0);
    return cannot_start && !exiting_ && roster.members() == 0 &&
           (pool_.queues().has_work() || (stand_ins_serve_io() && pool_.outstanding().may_be_io()));
}

void pool_lifecycle::wait_helping(const std::function<bool()>& done) {
    disposal::end_all_on_this_thread(*this);
    for (;;) {
        section locked(pool_);
        ++idle_waiters_;
        publish();
        changed_.wait(locked.lock, [&] { return done() || is_deserted(); });
        --idle_waiters_;
        if (done() || !is_deserted()) return;
        pool_.crew().work_here(locked, worker_kind::stand_in);
    }
}

void pool_lifecycle::join() {
    refuse_own_thread("join");
    {
        const section locked(pool_);
        joining_ = true;
        if (pool_.roster().current_limits().max == 0 && pool_.roster().members() == 0) return;
    }
    wait_helping([this] { return has_ended(); });
    pool_.crew().join_threads();
}

void pool_lifecycle::wait_idle() {
    refuse_own_thread("wait_idle");
    wait_helping([this] { return exiting_ ? has_ended() : is_idle(); });
}

bool pool_lifecycle::await_termination(clock::time_point deadline) {
    if (deadline == never) refuse_own_thread("await_termination without a limit");
    disposal::end_all_on_this_thread(*this);
    std::unique_lock lock(pool_.mutex());
    return platform::wait_until(changed_, lock, deadline,
                                [this] { return state() == pool_state::terminated; });
}

void pool_lifecycle::begin_closing(const hold& held) noexcept {
    {
        const section locked(pool_);
        closing_ = true;
        closer_ = &this_thread_role();
        for (const auto& queue : pool_.queues().handlers().all()) queue->seal();
    }
    shut_down(held);
}

void pool_lifecycle::drain(const hold&) noexcept {
    pool_.notify_if_work();
    wait_helping([this] { return exiting_ || workers_are_idle(); });
}

void pool_lifecycle::finish_closing() noexcept {
    {
        const std::lock_guard lock(pool_.mutex());
        closer_ = nullptr;
    }
    wait_helping([this] { return has_ended(); });
    if (this_thread_role().home != &pool_) tear_down();
    pool_.faults().dismiss_users_code();
}

void pool_lifecycle::tear_down() noexcept {
    pool_.crew().join_threads();
    work_queues& queues = pool_.queues();
    for (const auto& queue : queues.handlers().all()) queue->unseal();
    pool_.io().get().shut_down_services();
    queues.purge();
    pool_.io().get().destroy_services();
    queues.purge();
    queues.store().trim(0);
}

} // namespace bellows::detail
