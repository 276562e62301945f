#include "admission/door.hpp"

#include "admission/task_remover.hpp"

#include <algorithm>

namespace bellows::detail {

door::door(scheduler& pool, const task_hooks& hooks, door_settings settings)
    : pool_(pool),
      runner_(*this, hooks),
      precise_clock_(settings.shed || settings.timing == timing_mode::histograms),
      default_max_wait_(settings.max_wait),
      default_timeout_(settings.timeout),
      shedder_(settings.shed ? std::make_unique<shedder>(*settings.shed) : nullptr),
      title_(std::move(settings.title)),
      name_(std::move(settings.name)),
      overflow_(*this, std::move(settings.policy), settings.max_waiters),
      backlog_(settings.queue, settings.capacity, pool.queues().store(), overflow_),
      ledger_(settings.timing) {}

error_code door::offer(work_source body, const task_options* options, caller who) {
    static constexpr task_options no_options;
    if (!options && default_max_wait_ == forever && default_timeout_ == forever && !must_keep_moving())
        return enter({.body = &body}, who);
    return offer_as_job(body, options ? *options : no_options, who);
}

error_code door::offer_as_job(work_source body, const task_options& options, caller who) {
    const job_ptr<> task(new detached_job(options));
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
    return pool_.crew().start_supervisor() ? errc{} : errc::no_thread;
}

[[gnu::always_inline]] inline error_code door::enter(const arrival& task, caller who) {
    const errc unprepared = task.task ? prepare(*task.task) : errc{};
    const errc reason = unprepared == errc{} ? try_admit(task) : unprepared;
    return reason == errc{} ? error_code() : turn_away(task, who, reason);
}

error_code door::turn_away(const arrival& task, caller who, errc reason) {
    using answer = overflow_handler::answer;
    // What runs from here on may destroy the pool.
    const std::shared_ptr<door> pinned = share();
    const answer given = who == caller::tries ? answer::refused : overflow_.apply_policy(task, who, reason);
    if (given == answer::accepted) return {};

    const tally fate = given == answer::discarded ? tally::discarded : refusal_for(reason);
    if (!task.task || task.task->advance(phase::outside, phase::done)) {
        ledger_.count(tally::bypassed_queue);
        if (task.task) {
            job_control(*task.task).keep_door_alive();
            task_remover(*this).end_unrun(*task.task, reason, fate);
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
    if (task.from != phase::waiting && overflow_.room().has_suspended()) [[unlikely]]
        return backlog_.places().closed() ? errc::shut_down : errc::saturated;
    if (shedder_ && shedder_->refuses(time, has_backlog())) return admit_without_queueing(task, time);
    return admit(task, time);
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

void door::build_job(const arrival& task, work& into, phase to) {
    task.give_job_its_body();
    if (to == phase::assigned) job_control(*task.task).keep_door_alive();
    if (!task.task->advance(task.from, to)) return;
    into.emplace<node_reference>(task.task);
    if (job_details* const details = job_control(*task.task).details();
        details && task.from == phase::outside)
        details->expiry.arm(pool_.timers(), details->expires);
}

void door::undo_entry() noexcept {
    const pin pinned = pool_.pin_core();
    const pool_lifecycle::disposal disposing(pool_);
    ledger_.count(tally::entry_undone);
    backlog_.free_place();
}

std::string door::describe() const {
    const std::size_t capacity = backlog_.capacity();
    return "bellows: " + title_ + " (" + (is_pools_own() ? "max_threads " : "max_running ") +
           std::to_string(running_limit()) + ", capacity " +
           (capacity == unbounded ? "unbounded" : std::to_string(capacity)) + ")";
}

std::vector<task_info> door::queued_tasks() {
    std::vector<task_info> infos;
    for (const auto& node : backlog_.list()) infos.push_back(node ? job_control(*node).info() : task_info());
    return infos;
}

void door::add_to(task_stats& stats) {
    ledger_.add_to(stats, backlog_.places());
    stats.waiters += overflow_.room().size();
    const std::size_t waiting = queued();
    stats.queued += waiting;
    if (const auto stamp = waiting > 0 ? backlog_.oldest_stamp() : std::nullopt)
        stats.oldest_queued = std::max<duration>(stats.oldest_queued, platform::now() - *stamp);
}

void door::add_running_to(std::vector<running_task>& tasks) {
    const clock::time_point time = platform::now();
    ledger_.add_running_to(tasks, time);
    pool_.for_each_worker([&](const worker& each) {
        const clock::time_point start(clock::duration(each.task_started.load(std::memory_order_relaxed)));
        if (start != clock::time_point() && each.task_door.load(std::memory_order_relaxed) == this)
            tasks.push_back({.age = std::max(time - start, clock::duration())});
    });
}

void keep_oldest(std::vector<running_task>& tasks, std::size_t most) {
    std::ranges::sort(tasks, [](const running_task& a, const running_task& b) { return a.age > b.age; });
    tasks.resize(std::min(tasks.size(), most));
}

std::vector<task_info> queued_tasks(door& entrance) { return entrance.queued_tasks(); }

error_code offer_task(door& entrance, work_source task, const task_options* options, caller who) {
    return entrance.offer(task, options, who);
}

void offer_job(door& entrance, job& task, caller who, clock::time_point give_up) {
    entrance.offer(task, who, give_up);
}

pool_work::pool_work(door& entrance) noexcept : entrance_(entrance.share()) {
    entrance.pool().outstanding().started();
}

pool_work::~pool_work() {
    if (entrance_) entrance_->pool().outstanding().finished();
}

} // namespace bellows::detail
