#include "convenience/schedule.hpp"

#include "admission/task_remover.hpp"
#include "convenience/ticks.hpp"

#include <algorithm>
#include <stdexcept>

namespace bellows::detail {

schedule_entry::schedule_entry(schedule& owner, job& scheduled, const timetable& when) noexcept
    : schedule_link{{}, &scheduled},
      schedule_(owner),
      when_(when),
      due_(after(platform::now(), when.first_delay)),
      timer_(scheduled, [](job& due) { of(due).on_due(); }) {}

schedule_entry& schedule_entry::of(const job& scheduled) noexcept {
    return static_cast<schedule_entry&>(job_control::plan_of(scheduled));
}

bool schedule_entry::outlives_shutdown() const noexcept {
    return (is_periodic() ? schedule_.periodic_jobs_ : schedule_.delayed_jobs_) == at_shutdown::keep;
}

void schedule_entry::on_due() noexcept {
    if (!is_periodic() || !schedule_.entrance_.is_saturated()) return schedule_.due_jobs_.force(*task);
    missed_.fetch_add(1, std::memory_order_relaxed);
    timer_.arm(schedule_.entrance_.pool().timers(), move_to_next_tick());
}

clock::time_point schedule_entry::move_to_next_tick() noexcept {
    const clock::time_point now = platform::now();
    if (when_.repeats == timetable::repeat::with_fixed_delay) return due_ = after(now, when_.period);
    const tick next = next_tick(due_, when_.period, now);
    missed_.fetch_add(next.missed, std::memory_order_relaxed);
    return due_ = next.due;
}

bool schedule_entry::reports_exceptions() const noexcept {
    return is_periodic() && when_.on_exception == periodic_error::report;
}

bool schedule_entry::repeats(bool threw) noexcept {
    runs_.fetch_add(1, std::memory_order_relaxed);
    return threw ? reports_exceptions() : is_periodic();
}

bool schedule_entry::rewind() noexcept {
    scheduler& pool = schedule_.entrance_.pool();
    const clock::time_point due = move_to_next_tick();
    {
        // Under the mutex, a shutdown either is seen here or finds the job rewound.
        const std::lock_guard lock(schedule_.mutex_);
        const bool is_excluded = pool.lifecycle().state() != pool_state::running && !outlives_shutdown();
        if (is_excluded || schedule_.is_closing_ || pool.lifecycle().stopped() ||
            !job_control(*task).try_rewind())
            return false;
    }
    timer_.arm(pool.timers(), due);
    return true;
}

void schedule_entry::detach() noexcept {
    scheduler& pool = schedule_.entrance_.pool();
    timer_.disarm(pool.timers());
    {
        const std::lock_guard lock(schedule_.mutex_);
        if (!is_linked()) return;
        schedule_.entries_.erase(schedule_.entries_.iterator_to(*this));
        --schedule_.size_;
    }
    if (holds_pool_open()) pool.outstanding().finished();
    // Never the last reference: whoever ends a job has one.
    intrusive_ptr_release(task);
}

schedule::schedule(pool_door& entrance, const task_hooks& hooks, door_settings settings, const options& rules)
    : entrance_(entrance),
      due_jobs_(entrance.pool(), hooks, std::move(settings), unbounded),
      delayed_jobs_(rules.delayed_jobs),
      periodic_jobs_(rules.periodic_jobs) {}

std::size_t schedule::size() {
    const std::lock_guard lock(mutex_);
    return size_;
}

void schedule::add(job& task, const timetable& when) {
    if (when.repeats != timetable::repeat::never && when.period.count() <= 0)
        throw std::invalid_argument("bellows: the period of a periodic job must be positive");

    // The job may run, and destroy the pool, before this returns.
    const std::shared_ptr<door> pinned = due_jobs_.share();
    scheduler& pool = entrance_.pool();
    job_control control(task);
    auto plan = std::make_unique<schedule_entry>(*this, task, when);
    schedule_entry& entry = *plan;
    control.set_plan(std::move(plan));

    const auto refuse = [&](errc why) {
        control.withdraw(why);
        throw rejected_execution(why, entrance_.describe());
    };
    if (due_jobs_.prepare(task) != errc{} || !pool.crew().start_supervisor()) refuse(errc::no_thread);

    // Counted before the look at the door, so that a join that is closing it sees one or the other.
    if (entry.holds_pool_open()) pool.outstanding().started();
    std::unique_lock lock(mutex_);
    if (due_jobs_.tasks().places().closed()) {
        lock.unlock();
        if (entry.holds_pool_open()) pool.outstanding().finished();
        refuse(errc::shut_down);
    }
    intrusive_ptr_add_ref(&task);
    entries_.push_back(entry);
    ++size_;
    const clock::time_point due = entry.due_;
    lock.unlock();

    if (when.first_delay.count() <= 0)
        entry.on_due();
    else
        entry.timer_.arm(pool.timers(), due);
}

template <class Visitor>
void schedule::for_each_job(Visitor visit) {
    schedule_link bookmark;
    const auto next = [&]() -> job_ptr<> {
        const std::lock_guard lock(mutex_);
        auto each = bookmark.is_linked() ? entries_.erase(entries_.iterator_to(bookmark)) : entries_.begin();
        while (each != entries_.end() && !each->task) ++each;
        if (each == entries_.end()) return nullptr;
        entries_.insert(std::next(each), bookmark);
        return each->task;
    };
    const scope_exit remove_bookmark([&] {
        const std::lock_guard lock(mutex_);
        if (bookmark.is_linked()) entries_.erase(entries_.iterator_to(bookmark));
    });
    while (const job_ptr<> each = next()) visit(*each, schedule_entry::of(*each));
}

void schedule::cancel_excluded_by_shutdown() noexcept {
    for_each_job([now = platform::now()](job& task, const schedule_entry& entry) {
        if (!entry.outlives_shutdown() && (entry.is_periodic() || entry.due_ > now))
            task.cancel_if_not_started();
    });
}

void schedule::cancel_not_yet_due() noexcept {
    {
        const std::lock_guard lock(mutex_);
        is_closing_ = true;
    }
    for_each_job([&pool = entrance_.pool(), now = platform::now()](job& task, schedule_entry& entry) {
        if (entry.is_periodic() || entry.due_ > now || pool.lifecycle().stopped()) {
            task.cancel_if_not_started();
            return;
        }
        // It is due. Queue it, unless another thread is about to.
        platform::spin_until([&] {
            if (entry.timer_.disarm(pool.timers())) entry.on_due();
            return task.current_phase() != phase::outside;
        });
    });
}

void schedule::hand_back_not_yet_due(std::vector<bellows::task>& into) {
    for_each_job([&](job& task, const schedule_entry&) {
        queued_task& next = task_access::append_to(into);
        if (task_remover(due_jobs_).hand_back_outsider(task))
            next.item().emplace<node_reference>(&task);
        else
            into.pop_back();
    });
}

std::uint64_t runs_of(const job& periodic) noexcept { return schedule_entry::of(periodic).runs(); }
std::uint64_t missed_ticks_of(const job& periodic) noexcept { return schedule_entry::of(periodic).missed(); }

} // namespace bellows::detail
