#include "convenience/schedule.hpp"

#include "admission/task_remover.hpp"
#include "platform/scope_exit.hpp"

#include <stdexcept>

namespace bellows::detail {

schedule::schedule(pool_door& entrance, const task_hooks& hooks, door_settings settings, const options& rules)
    : entrance_(entrance),
      pool_(entrance.pool()),
      due_jobs_(pool_, hooks, std::move(settings), unbounded),
      delayed_jobs_(rules.delayed_jobs),
      periodic_jobs_(rules.periodic_jobs) {}

std::size_t schedule::size() {
    const std::lock_guard lock(mutex_);
    return size_;
}

void schedule::add(job& task, const timetable& when) {
    const bool is_periodic = when.repeats != timetable::repeat::never;
    if (is_periodic && when.period.count() <= 0)
        throw std::invalid_argument("bellows: the period of a periodic job must be positive");

    const clock::time_point due = after(platform::now(), when.first_delay);
    auto plan = is_periodic ? std::make_unique<periodic_entry>(*this, task, when, due)
                            : std::make_unique<schedule_entry>(*this, task, when.repeats);
    schedule_entry& entry = *plan;
    job_control control(task);
    control.set_plan(std::move(plan));

    const auto refuse = [&](errc why) {
        control.withdraw(why);
        throw rejected_execution(why, entrance_.describe());
    };
    // The job may run, and destroy the pool, before this returns. Once prepared, it keeps the core in memory.
    if (due_jobs_.prepare(task) != errc{} || !pool_.crew().start_supervisor()) refuse(errc::no_thread);

    // Counted before the look at the door, so that a join that is closing it sees one or the other.
    if (holds_pool_open(entry)) pool_.outstanding().started();
    std::unique_lock lock(mutex_);
    if (due_jobs_.tasks().places().closed()) {
        lock.unlock();
        if (holds_pool_open(entry)) pool_.outstanding().finished();
        refuse(errc::shut_down);
    }
    intrusive_ptr_add_ref(&task);
    ++size_;
    if (when.first_delay.count() > 0) return make_pending(entry, due);
    list(entry, place::released);
    lock.unlock();
    entry.fire();
}

bool schedule::repeat(schedule_entry& entry, phase from, clock::time_point due) noexcept {
    // Under the mutex, a shutdown either is seen here or finds the job pending.
    const std::lock_guard lock(mutex_);
    const bool is_excluded = pool_.lifecycle().state() != pool_state::running && !outlives_shutdown(entry);
    if (entry.place_ == place::nowhere || is_excluded || is_closing_ || pool_.lifecycle().stopped())
        return false;
    if (from == phase::running && !job_control(*entry.task).try_rewind()) return false;
    take_out(entry);
    make_pending(entry, due);
    return true;
}

void schedule::remove(schedule_entry& entry) noexcept {
    std::unique_lock lock(mutex_);
    const place found = entry.place_;
    if (found == place::nowhere) return;
    take_out(entry);
    --size_;
    lock.unlock();
    if (found != place::set_aside && holds_pool_open(entry)) pool_.outstanding().finished();
    // Never the last reference: whoever ends a job has one.
    intrusive_ptr_release(entry.task);
}

void schedule::make_pending(schedule_entry& entry, clock::time_point due) noexcept {
    entry.place_ = place::pending;
    pending_.insert(entry, due);
    if (due < alarm_time_) set_alarm(due);
}

void schedule::list(schedule_entry& entry, place as) noexcept {
    entry.place_ = as;
    listed_.push_back(entry);
}

void schedule::take_out(schedule_entry& entry) noexcept {
    if (std::exchange(entry.place_, place::nowhere) != place::pending) {
        listed_.erase(listed_.iterator_to(entry));
        return;
    }
    pending_.erase(entry);
    if (pending_.next_look() > alarm_time_) set_alarm(pending_.next_look());
}

void schedule::set_alarm(clock::time_point when) noexcept {
    alarm_time_ = when;
    if (when == never)
        pool_.timers().disarm(alarm_);
    else
        pool_.timers().arm(alarm_, when);
}

void schedule::release_due_jobs() noexcept {
    // The clock is read once, or a short period could keep the supervisor from its other timers.
    for (const clock::time_point now = platform::now();;) {
        std::unique_lock lock(mutex_);
        auto* const due = static_cast<schedule_entry*>(pending_.pop_due(now));
        if (!due) return set_alarm(pending_.next_look());
        list(*due, place::released);
        const job_ptr<> held(due->task);
        lock.unlock();
        due->fire();
    }
}

template <class Predicate>
void schedule::set_aside(Predicate is_chosen) noexcept {
    std::unique_lock lock(mutex_);
    timer_queue::timer_list chosen = pending_.extract_if([&, now = platform::now()](const timer& each) {
        return is_chosen(static_cast<const schedule_entry&>(each), each.due() <= now);
    });
    std::size_t holds = 0;
    chosen.clear_and_dispose([&](timer* each) {
        auto& entry = static_cast<schedule_entry&>(*each);
        list(entry, place::set_aside);
        holds += holds_pool_open(entry) ? 1 : 0;
    });
    set_alarm(pending_.next_look());
    lock.unlock();
    // Now, since the captures of the first may wait for the pool before the others are dealt with.
    for (; holds > 0; --holds) pool_.outstanding().finished();
}

template <class Visitor>
void schedule::for_each_listed(Visitor visit) {
    schedule_link bookmark;
    std::unique_lock lock(mutex_);
    for (auto next = listed_.begin(); next != listed_.end();) {
        const auto& link = static_cast<const schedule_link&>(*next++);
        if (!link.task) continue;
        const auto& entry = static_cast<const schedule_entry&>(link);
        const place found = entry.place_;

        listed_.insert(next, bookmark);
        const scope_exit go_on([&] {
            lock.lock();
            next = listed_.erase(listed_.iterator_to(bookmark));
        });
        const job_ptr<> held(link.task);
        lock.unlock();
        visit(*held, entry, found);
    }
}

void schedule::cancel_excluded_by_shutdown() noexcept {
    const auto is_excluded = [this](const schedule_entry& entry, bool is_due) {
        return !outlives_shutdown(entry) && (entry.is_periodic() || !is_due);
    };
    set_aside(is_excluded);
    for_each_listed([&](job& task, const schedule_entry& entry, place found) {
        if (is_excluded(entry, found == place::released)) task.cancel_if_not_started();
    });
}

void schedule::close() noexcept {
    {
        const std::lock_guard lock(mutex_);
        is_closing_ = true;
    }
    const auto is_excluded = [this](const schedule_entry& entry, bool is_due) {
        return entry.is_periodic() || !is_due || pool_.lifecycle().stopped();
    };
    set_aside(is_excluded);
    release_due_jobs();
    for_each_listed([&](job& task, const schedule_entry& entry, place found) {
        if (is_excluded(entry, found == place::released))
            task.cancel_if_not_started();
        else // Another thread may be about to queue it.
            platform::spin_until([&] { return task.current_phase() != phase::outside; });
    });
}

void schedule::hand_back_unqueued(std::vector<bellows::task>& into) {
    set_aside([](const schedule_entry&, bool) { return true; });
    for_each_listed([&](job& task, const schedule_entry&, place) {
        queued_task& next = task_access::append_to(into);
        if (task_remover(due_jobs_).hand_back_outsider(task))
            next.item().emplace<node_reference>(&task);
        else
            into.pop_back();
    });
}

} // namespace bellows::detail
