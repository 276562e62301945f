#include "admission/job_control.hpp"

#include "admission/door.hpp"
#include "admission/task_remover.hpp"

namespace bellows::detail {

void job_timer::arm(supervisor& timers, clock::time_point due) noexcept {
    if (due == never) return;
    may_be_armed_.store(true, std::memory_order_relaxed);
    intrusive_ptr_add_ref(&owner_);
    timers.arm(*this, due);
    // Whoever ended the job meanwhile may have looked too early to disarm this.
    if (job_control(owner_).has_left_pool()) disarm(timers);
}

bool job_timer::disarm(supervisor& timers) noexcept {
    if (!may_be_armed_.load(std::memory_order_relaxed) || !timers.disarm(*this)) return false;
    may_be_armed_.store(false, std::memory_order_relaxed);
    intrusive_ptr_release(&owner_);
    return true;
}

void job_timer::fire() noexcept {
    const job_ptr<> held(&owner_, false);
    action_(owner_);
}

job_details::job_details(job& task) noexcept
    : owner(task),
      expiry(task, [](job& late) { job_control(late).withdraw(errc::expired); }),
      patience(task, [](job& late) { job_control(late).withdraw_from(phase::waiting, errc::saturated); }),
      overrun(task, [](job& slow) { job_control(slow).interrupt(errc::timed_out); }) {}

task_info job_control::info() const {
    return {details() ? details()->label : std::string(), job_.priority()};
}

bool job_control::has_left_pool() const noexcept {
    // A read-modify-write, acq_rel, paired with detach_from(): either this sees the bit, or that sees the
    // timer.
    return (job_.state_.fetch_or(0, std::memory_order_acq_rel) & job::detached_bit) != 0;
}

job_details& job_control::ensure_details() {
    if (!job_.details_) job_.details_ = std::make_unique<job_details>(job_);
    return *job_.details_;
}

void job_control::bind(door& entrance) noexcept {
    job_.door_ = &entrance;
    job_.pool_ = &entrance.pool();
}

void job_control::keep_door_alive() noexcept {
    if (!job_.door_owner_) job_.door_owner_ = job_.door_->share();
}

bool job_control::withdraw(errc why, const std::exception_ptr& thrown) noexcept {
    for (phase from = job_.current_phase(); from < phase::running; from = job_.current_phase())
        if (withdraw_from(from, why, thrown)) return true;
    return false;
}

bool job_control::withdraw_from(phase from, errc why, const std::exception_ptr& thrown) noexcept {
    pin pinned;
    std::optional<pool_lifecycle::disposal> disposing;
    // Before the job is seen to be done, or its pool could end ahead of its captures. Any other job may
    // outlive its pool, so only the thread that wins it may touch that; if it was queued, its place keeps the
    // pool until then.
    if (job_.door_owner_ != nullptr) disposing.emplace(*job_.pool_);
    if (!job_.advance(from, phase::done)) return false;
    job_.thrown_ = thrown;
    if (job_.door_ && from != phase::handed_back) {
        if (!disposing) {
            pinned = job_.pool_->pin_core();
            disposing.emplace(*job_.pool_);
        }
        task_remover(*job_.door_).on_withdrawn(job_, from, why);
    } else {
        destroy_body();
        finish(why);
    }
    return true;
}

bool job_control::interrupt(errc why) noexcept {
    const std::uint32_t reason = why == errc::timed_out ? job::timeout_bit : job::cancel_bit;
    std::uint32_t state = job_.state_.load(std::memory_order_relaxed);
    do {
        if (job::phase_of(state) != phase::running || (state & (job::timeout_bit | job::cancel_bit)) != 0)
            return false;
        // acq_rel, paired with stop_token(): one of the two sees the other's bit, and signals the link.
    } while (!job_.state_.compare_exchange_weak(state, state | reason, std::memory_order_acq_rel,
                                                std::memory_order_relaxed));
    if (state & job::stop_link_bit) job_.stop_link_->source.request_stop();
    if (job_.on_timeout_ == timeout_mode::abandon) job_.settle(why);
    return true;
}

std::stop_token job_control::stop_token(scheduler* pool) {
    // Made on first use, since it costs an allocation and most bodies never ask.
    if (!job_.stop_link_) {
        auto link = std::make_unique<stop_link>();
        if (pool) link->from_pool.emplace(pool->lifecycle().stop_token(), stop_link::forward{link->source});
        job_.stop_link_ = std::move(link);
        // acq_rel, paired with interrupt().
        if (job_.state_.fetch_or(job::stop_link_bit, std::memory_order_acq_rel) &
            (job::timeout_bit | job::cancel_bit))
            job_.stop_link_->source.request_stop();
    }
    return job_.stop_link_->source.get_token();
}

job::progress job_control::invoke(scheduler* pool) {
    const frame_scope frame(&job_, pool);
    job::progress made = job::progress::finished;
    const bool reports = pool && plan() && plan()->reports_exceptions();
    if (has_waiter() && !reports) {
        try {
            made = job_.invoke();
        } catch (...) {
            job_.thrown_ = std::current_exception();
        }
    } else if (pool) {
        job_.thrown_ = pool->faults().capture([&] { job_.invoke(); });
    } else {
        job_.invoke();
    }
    return made;
}

bool job_control::try_rewind() noexcept {
    std::uint32_t state = job_.state_.load(std::memory_order_relaxed);
    // acq_rel, as task_node::advance().
    while ((state & (job::timeout_bit | job::cancel_bit)) == 0)
        if (job_.state_.compare_exchange_weak(state, job::with_phase(state, phase::outside),
                                              std::memory_order_acq_rel, std::memory_order_relaxed))
            return true;
    return false;
}

errc job_control::stop_running() noexcept {
    job_.advance(phase::running, phase::done);
    const std::uint32_t state = job_.state_.load(std::memory_order_relaxed);
    if (state & job::timeout_bit) return errc::timed_out;
    return state & job::cancel_bit ? errc::interrupted : errc{};
}

void job_control::detach_from(scheduler& pool) noexcept {
    if (job_details* const extra = details()) {
        // acq_rel, paired with has_left_pool().
        job_.state_.fetch_or(job::detached_bit, std::memory_order_acq_rel);
        for (job_timer* each : {&extra->expiry, &extra->patience, &extra->overrun})
            each->disarm(pool.timers());
    }
    if (plan()) plan()->detach();
}

void job_control::destroy_body() noexcept {
    // The captures may own the waiter's context, whose destructor must know not to wait for this job.
    const frame_scope frame(&job_, this_thread_role().home);
    job_.destroy_body();
    if (job_.stop_link_) job_.stop_link_->from_pool.reset();
}

void job_control::finish(errc outcome) noexcept {
    if (outcome != errc{}) job_.destroy_value();
    job_.settle(outcome);
}

} // namespace bellows::detail
