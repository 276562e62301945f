// A job as its waiters see it.

#include "admission/door.hpp"
#include "admission/job_control.hpp"
#include "platform/waiting.hpp"

namespace bellows::detail {
namespace {

constexpr std::uint32_t job_is_ready = 1;
constexpr std::uint32_t stop_was_requested = 2;

class parked_listener final : public listener {
public:
    void on_ready() noexcept override { parker.unpark(job_is_ready); }
    platform::parker parker;
};

} // namespace

job::job(const task_options& options, audience errors_to)
    : task_node(options.priority), errors_to_(errors_to), on_timeout_(options.on_timeout) {
    if (options.label.empty() && options.max_wait == forever && options.timeout == forever &&
        options.on_timeout == timeout_mode::wait)
        return;
    job_details& details = job_control(*this).ensure_details();
    details.label = options.label;
    details.max_wait = options.max_wait;
    details.timeout = options.timeout;
}

job::~job() = default;

error_code job::error() const noexcept {
    const auto outcome = static_cast<errc>(state_.load(std::memory_order_relaxed) >> outcome_shift);
    return outcome == errc{} ? error_code() : make_error_code(outcome);
}

std::exception_ptr job::failure() const noexcept {
    const error_code code = error();
    if (!code) return thrown_;
    try {
        const std::string source = door_owner_ ? door_owner_->describe() : "bellows";
        if (code == condition::not_started) return std::make_exception_ptr(rejected_execution(code, source));
        return std::make_exception_ptr(boost::system::system_error(code, source));
    } catch (const std::bad_alloc&) {
        return std::current_exception();
    }
}

std::exception_ptr job::take_failure() noexcept {
    return error() ? failure() : std::exchange(thrown_, nullptr);
}

void job::settle(errc outcome) noexcept {
    const std::uint32_t settled = ready_bit | static_cast<std::uint32_t>(outcome) << outcome_shift;
    std::uint32_t state = state_.load(std::memory_order_relaxed);
    do {
        if (state & ready_bit) return;
        // acq_rel, paired with ready(), and with add_listener(): one of the two sees the other's bit.
    } while (!state_.compare_exchange_weak(state, state | settled, std::memory_order_acq_rel,
                                           std::memory_order_relaxed));

    for (bool more = (state & listened_bit) != 0; more;) {
        listener* next = nullptr;
        {
            const platform::spin_lock lock(listeners_locked_);
            if (!listeners_) return;
            next = std::exchange(listeners_, listeners_->next_listener_);
            more = listeners_ != nullptr;
        }
        next->on_ready();
    }
}

bool job::add_listener(listener& waiter) noexcept {
    const platform::spin_lock lock(listeners_locked_);
    // acq_rel, paired with settle().
    if (state_.fetch_or(listened_bit, std::memory_order_acq_rel) & ready_bit) return false;
    waiter.next_listener_ = std::exchange(listeners_, &waiter);
    return true;
}

bool job::remove_listener(listener& waiter) noexcept {
    const platform::spin_lock lock(listeners_locked_);
    for (listener** link = &listeners_; *link; link = &(*link)->next_listener_) {
        if (*link != &waiter) continue;
        *link = waiter.next_listener_;
        return true;
    }
    return false;
}

bool job::wait_until(clock::time_point deadline, const std::stop_token& stop) {
    if (deadline == never && pool_ && this_thread_role().serving == pool_) {
        while (current_phase() < phase::assigned && !stop.stop_requested() && !run_if_queued_here())
            if (current_phase() < phase::assigned) park_until(platform::now() + help_period, stop);
    }
    if (ready()) return true;
    const bool has_time_to_spin =
        deadline == never || deadline > platform::now() + platform::spin_habit::limit;
    auto& habit = platform::per_thread<platform::spin_habit>();
    return (has_time_to_spin &&
            platform::spin_briefly(habit, platform::spin_habit::limit, [this] { return ready(); })) ||
           park_until(deadline, stop);
}

bool job::park_until(clock::time_point deadline, const std::stop_token& stop) {
    parked_listener waiter;
    if (!add_listener(waiter)) return true;
    const std::stop_callback on_stop(stop, [&] { waiter.parker.unpark(stop_was_requested); });
    if (waiter.parker.park_until(deadline) & job_is_ready) return true;
    if (remove_listener(waiter)) return ready();
    // The call is on its way, and needs the listener to be there.
    while ((waiter.parker.park_until(never) & job_is_ready) == 0) {
    }
    return true;
}

bool job::run_if_queued_here() {
    const thread_role& here = this_thread_role();
    // While the job is queued its pool exists, so an equal address is the same pool.
    return here.serving && here.serving == pool_ && current_phase() == phase::queued &&
           !pool_->lifecycle().stopped() && door_->run_out_of_turn(*here.self, *this);
}

bool job::cancel_if_not_started() noexcept {
    // The captures may own the future through which this was called.
    const job_ptr<> held(this);
    return job_control(*this).withdraw(errc::cancelled);
}

bool job::cancel() noexcept {
    const job_ptr<> held(this);
    // A periodic job goes back and forth between the two.
    for (;;) {
        if (job_control(*this).withdraw(errc::cancelled) || job_control(*this).interrupt(errc::interrupted))
            return true;
        const std::uint32_t state = state_.load(std::memory_order_relaxed);
        if (phase_of(state) == phase::done || (state & (cancel_bit | timeout_bit)) != 0) return false;
    }
}

bool job::runs_on_this_thread() const noexcept {
    for (const task_frame* frame = this_thread_role().frame; frame; frame = frame->outer)
        if (frame->task == this) return true;
    return false;
}

void job::resume_and_finish(ending how, std::exception_ptr thrown) noexcept {
    thrown_ = std::move(thrown);
    door_->runner().finish_suspended(*this, how);
}

} // namespace bellows::detail
