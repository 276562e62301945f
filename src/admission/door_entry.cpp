// Coming in: admission, and the policy's verdicts.

#include "admission/door.hpp"

#include <bellows/this_task.hpp>

namespace bellows::detail {
namespace {

/// The job of a task that has options but no waiter. It gets its callable only once it is accepted.
class detached_job final : public job {
public:
    explicit detached_job(const task_options& options) : job(options, audience::on_error) {}

    queued_task body;

private:
    progress invoke() override {
        body.run();
        return progress::finished;
    }

    void destroy_body() noexcept override { body.reset(); }
};

clock::time_point expiry_of(const arrival& task) noexcept {
    const job_details* const details = task.task ? job_control(*task.task).details() : nullptr;
    return details ? details->expires : never;
}

/// Why it is too late to start a task that is still at the door, if it is.
errc lateness(const arrival& task) noexcept {
    const clock::time_point deadline = std::min(expiry_of(task), task.give_up);
    if (deadline == never || platform::now() < deadline) return errc{};
    return deadline == task.give_up ? errc::cancelled : errc::expired;
}

/// Whether others depend on the calling thread, which a capture's destructor has brought to a door. Its task
/// then waits in line instead of the thread.
bool must_keep_moving() noexcept {
    const thread_role& here = this_thread_role();
    return here.serves_line || (here.home && !here.self);
}

/// Counts the calling thread in `total`, if it `counts`.
class headcount {
public:
    headcount(platform::atomic<std::size_t>& total, bool counts) noexcept : total_(total), counted_(counts) {
        if (counted_) total_.fetch_add(1, std::memory_order_relaxed);
    }

    headcount(const headcount&) = delete;
    headcount& operator=(const headcount&) = delete;

    ~headcount() {
        if (counted_) total_.fetch_sub(1, std::memory_order_relaxed);
    }

    /// Leaves the count if that has reached `limit`. Of several threads that ask at once, only the excess do.
    bool leave_if_at(std::size_t limit) noexcept {
        for (std::size_t seen = total_.load(std::memory_order_relaxed); counted_ && seen >= limit;) {
            if (!total_.compare_exchange_weak(seen, seen - 1, std::memory_order_relaxed)) continue;
            counted_ = false;
            return true;
        }
        return false;
    }

private:
    platform::atomic<std::size_t>& total_;
    bool counted_;
};

} // namespace

door::door(scheduler& pool, const task_hooks& hooks, door_settings settings)
    : backlog_(settings.queue, settings.capacity, pool.store(), *this),
      pool_(pool),
      hooks_(hooks),
      precise_clock_(settings.shed || settings.timing == timing_mode::histograms),
      default_max_wait_(settings.max_wait),
      default_timeout_(settings.timeout),
      shedder_(settings.shed ? std::make_unique<shedder>(*settings.shed) : nullptr),
      title_(std::move(settings.title)),
      name_(std::move(settings.name)),
      room_(settings.max_waiters),
      ledger_(settings.timing),
      policy_(std::make_shared<const saturation_policy>(std::move(settings.policy))) {}

error_code door::offer(work_source body, const task_options* options, caller who) {
    if (!options && default_max_wait_ == forever && default_timeout_ == forever && !must_keep_moving())
        return enter({.body = &body}, who);
    const job_ptr<> task(new detached_job(options ? *options : task_options()));
    return enter({.body = &body, .task = task.get()}, who);
}

void door::offer(job& task, caller who, clock::time_point give_up) {
    if (who != caller::suspends) {
        enter({.task = &task, .give_up = give_up}, who);
        return;
    }
    try {
        enter({.task = &task}, who);
    } catch (...) {
        job_control(task).withdraw(errc{}, std::current_exception());
    }
}

errc door::prepare(job& task) {
    job_control control(task);
    control.bind(*this);
    if (default_max_wait_ != forever || default_timeout_ != forever || !control.is_portable())
        control.ensure_details();
    if (control.details() || !is_pools_own()) control.keep_door_alive();

    job_details* const details = control.details();
    if (!details) return errc{};
    if (details->max_wait == forever) details->max_wait = default_max_wait_;
    if (details->timeout == forever) details->timeout = default_timeout_;
    if (details->max_wait == forever && details->timeout == forever) return errc{};
    details->expires = after(platform::now(), details->max_wait);
    return pool_.start_supervisor() ? errc{} : errc::no_thread;
}

error_code door::enter(const arrival& task, caller who) {
    const errc unprepared = task.task ? prepare(*task.task) : errc{};
    errc reason = unprepared == errc{} ? try_admit(task) : unprepared;
    if (reason == errc{}) [[likely]]
        return {};

    // What runs from here on may destroy the pool.
    const std::shared_ptr<door> pinned = share();
    answer given = answer::refused;
    if (who != caller::tries) given = apply_policy(task, who, reason);
    if (given == answer::accepted) return {};

    const tally fate = given == answer::discarded ? tally::discarded : refusal_for(reason);
    if (!task.task || task.task->advance(phase::outside, phase::done)) {
        ledger_.count(tally::bypassed_queue);
        if (task.task) {
            job_control(*task.task).keep_door_alive();
            end_unrun(*task.task, reason, fate);
        } else {
            ledger_.count(fate);
        }
    }
    // A deadline that passes at the door is the task's outcome, as it would be in the queue.
    const bool is_late = reason == errc::expired || reason == errc::cancelled;
    if (given == answer::discarded || who == caller::suspends || is_late) return {};
    if (who == caller::tries) return reason;
    throw rejected_execution(reason, describe());
}

errc door::try_admit(const arrival& task) {
    const clock::time_point time = now();
    // Nobody overtakes the line.
    if (task.from != phase::waiting && room_.has_suspended()) [[unlikely]]
        return backlog_.places().closed() ? errc::shut_down : errc::saturated;
    if (shedder_ && shedder_->refuses(time, has_backlog())) return admit_without_queueing(task, time);
    return admit(task, time);
}

door::answer door::apply_policy(const arrival& task, caller who, errc& reason) {
    // Victims that resubmit themselves as they are destroyed could otherwise keep an eviction going for ever.
    constexpr unsigned most_fruitless_evictions = 1000;
    std::size_t shortest_queue = unbounded;
    if (who == caller::blocks && must_keep_moving()) who = caller::suspends;

    for (unsigned fruitless = 0; fruitless < most_fruitless_evictions;) {
        const verdict decided = ask_policy(reason);
        if (decided.what == verdict::action::discard) return answer::discarded;
        if (decided.what == verdict::action::refuse || reason == errc::shut_down) return answer::refused;

        if (decided.what == verdict::action::run_here && who == caller::blocks) {
            reason = lateness(task);
            if (reason != errc{}) return answer::refused;
            run_on_caller(task);
            return answer::accepted;
        }
        if (reason == errc::no_thread) return answer::refused;

        if (decided.what == verdict::action::evict) {
            // A task that has evicted another replaces it, even while the door sheds. With nothing to evict,
            // a worker may have made room meanwhile.
            const bool made_room = evict(decided.victims);
            reason = made_room ? admit(task, now()) : try_admit(task);
            if (reason != errc{} && (made_room || reason != errc::saturated)) {
                fruitless += queued() >= shortest_queue ? 1 : 0;
                shortest_queue = std::min(shortest_queue, queued());
                continue;
            }
        } else if (who == caller::suspends) {
            if (suspend_for_room(task, decided.limit)) return answer::accepted;
        } else if (who == caller::blocks) {
            reason = block_for_room(task, decided.limit);
        }
        return reason == errc{} ? answer::accepted : answer::refused;
    }
    return answer::refused;
}

verdict door::ask_policy(errc reason) {
    if (!pool_.faults().may_call_users_code()) return verdict::refuse();
    std::unique_lock lock(policy_mutex_);
    const std::shared_ptr<const saturation_policy> policy = policy_;
    lock.unlock();
    return (*policy)({.reason = reason,
                      .name = name_,
                      .threads = running(),
                      .max_threads = running_limit(),
                      .queued = queued(),
                      .capacity = backlog_.capacity()});
}

std::shared_ptr<const saturation_policy>
door::exchange_policy(std::shared_ptr<const saturation_policy> policy) noexcept {
    const std::lock_guard lock(policy_mutex_);
    return std::exchange(policy_, std::move(policy));
}

errc door::block_for_room(const arrival& task, duration limit) {
    const clock::time_point deadline =
        std::min({after(platform::now(), limit), expiry_of(task), task.give_up});

    // Short tasks make room for many in a few microseconds. Asking for each place would slow their workers
    // down.
    if (limit.count() > 0 && platform::has_other_cpus()) {
        platform::back_off(2);
        if (const errc reason = try_admit(task); reason != errc::saturated) return reason;
    }

    const thread_role& here = this_thread_role();
    const bool is_worker = here.serving == &pool_ && deadline == never;
    headcount workers(pool_.workers_blocked_at_doors(), is_worker);
    headcount own_tasks(own_tasks_blocked_,
                        is_worker && here.self->task_door.load(std::memory_order_relaxed) == this);

    const blocking_scope blocking;
    for (;;) {
        const std::uint64_t round = room_.round();
        backlog_.want_room();
        if (const errc reason = try_admit(task); reason != errc::saturated) return reason;
        // If all who could make room wait for it, none ever will. One of them is refused instead.
        if (workers.leave_if_at(pool_.placement_limits().max + pool_.attached_threads()) ||
            own_tasks.leave_if_at(running_limit()))
            return errc::saturated;
        if (!room_.block(round, deadline)) return lateness(task) == errc{} ? errc::saturated : lateness(task);
    }
}

bool door::suspend_for_room(const arrival& task, duration limit) {
    job_control control(*task.task);
    job_details& details = control.ensure_details();
    control.keep_door_alive();
    if (limit.count() <= 0 || (limit != forever && !pool_.start_supervisor())) return false;
    fill(task);
    if (!room_.suspend(details)) return false;

    details.expiry.arm(pool_.timers(), details.expires);
    if (limit != forever) details.patience.arm(pool_.timers(), after(platform::now(), limit));
    // Room may have come, or the door closed, before the job was in line.
    on_room();
    return true;
}

void door::on_room() noexcept {
    room_.serve_line([this](job& first) { return admit_suspended(first); });
    room_.wake_blocked();
}

bool door::admit_suspended(job& task) noexcept {
    const scope_exit restore([outer = std::exchange(this_thread_role().serves_line, true)] {
        this_thread_role().serves_line = outer;
    });
    job_control control(task);
    try {
        backlog_.want_room();
        const errc reason = try_admit({.task = &task, .from = phase::waiting});
        if (reason == errc::saturated) return false;
        if (reason != errc{}) control.withdraw_from(phase::waiting, reason);
    } catch (...) {
        control.withdraw_from(phase::waiting, errc{}, std::current_exception());
    }
    control.details()->patience.disarm(pool_.timers());
    return true;
}

void door::force(job& task) noexcept {
    job_control control(task);
    if (job_details* const details = control.details())
        details->expires = after(platform::now(), details->max_wait);
    backlog_.places().force_entry();
    try {
        enqueue({.task = &task}, now());
    } catch (const std::bad_alloc&) {
        control.withdraw(errc{}, std::current_exception());
    }
}

void door::fill(const arrival& task) {
    if (task.body) static_cast<detached_job*>(task.task)->body.build(*task.body, {});
}

void door::build_job(const arrival& task, work& into, phase to) {
    fill(task);
    if (to == phase::assigned) job_control(*task.task).keep_door_alive();
    if (!task.task->advance(task.from, to)) return;
    into.emplace<node_reference>(task.task);
    if (job_details* const details = job_control(*task.task).details();
        details && task.from == phase::outside)
        details->expiry.arm(pool_.timers(), details->expires);
}

void door::undo_entry() noexcept {
    const scheduler::disposal disposing(pool_);
    ledger_.count(tally::entry_undone);
    backlog_.free_place();
}

std::string door::describe() const {
    const std::size_t capacity = backlog_.capacity();
    return "bellows: " + title_ + " (" + (is_pools_own() ? "max_threads " : "max_running ") +
           std::to_string(running_limit()) + ", capacity " +
           (capacity == unbounded ? "unbounded" : std::to_string(capacity)) + ")";
}

error_code offer_task(door& entrance, work_source task, const task_options* options, caller who) {
    return entrance.offer(task, options, who);
}

void offer_job(door& entrance, job& task, caller who, clock::time_point give_up) {
    entrance.offer(task, who, give_up);
}

pool_work::pool_work(door& entrance) noexcept : entrance_(entrance.share()) {
    entrance.pool().work_started();
}

pool_work::~pool_work() {
    if (entrance_) entrance_->pool().work_finished();
}

} // namespace bellows::detail
