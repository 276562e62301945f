#include "pool/core.hpp"

#include "admission/task_remover.hpp"
#include "platform/scope_exit.hpp"
#include "platform/text.hpp"
#include "pool/staged_shutdown.hpp"
#include "pool/validation.hpp"

#include <algorithm>
#include <iterator>

namespace bellows::detail {
namespace {

/// What a pool's own door and that of its scheduled jobs have in common.
door_settings named_after(const options& pool) {
    return {.title = "pool " + in_quotes(pool.name), .name = pool.name, .timing = pool.timing};
}

/// `settings` with the fields that pools and lanes both have.
template <class Options>
door_settings with_limits(door_settings settings, const Options& wanted) {
    settings.name = wanted.name;
    settings.queue = wanted.queue;
    settings.capacity = wanted.capacity;
    settings.policy = wanted.on_saturation;
    settings.max_waiters = wanted.max_waiters;
    settings.shed = wanted.shed;
    return settings;
}

} // namespace

std::shared_ptr<core> core::make(options settings, std::size_t cpus, std::unique_ptr<reactor> source) {
    auto made = std::make_shared<core>(std::move(settings), cpus, std::move(source));
    made->self_ = made;
    for (door* each : std::initializer_list<door*>{&made->door_, &made->schedule_.due_jobs()})
        each->set_owner({made, each});
    return made;
}

core::core(options settings, std::size_t cpus, std::unique_ptr<reactor> source)
    : hooks_{settings.before_task, settings.after_task},
      scheduler_(*this, settings, limits_of(settings), cpus, std::move(source)),
      door_(scheduler_, hooks_, with_limits(named_after(settings), settings)),
      schedule_(door_, hooks_, named_after(settings), settings),
      settings_(std::move(settings)) {}

core::~core() = default;

std::shared_ptr<door> core::make_lane(lane_options settings) {
    check(settings);
    const options pool = configuration();
    door_settings entrance = with_limits(named_after(pool), settings);
    entrance.max_wait = settings.max_wait;
    entrance.timeout = settings.timeout;
    entrance.timing = settings.timing.value_or(pool.timing);
    return lanes_.make(scheduler_, hooks_, std::move(entrance),
                       settings.max_running.value_or(std::max<std::size_t>(limits_of(pool).max, 1)));
}

void core::reconfigure(const changes& wanted) {
    std::shared_ptr<const saturation_policy> policy;
    options replaced;
    {
        const std::lock_guard lock(settings_mutex_);
        replaced = changed(settings_, wanted);
        if (wanted.on_saturation)
            policy =
                door_.overflow().exchange_policy(std::make_shared<saturation_policy>(*wanted.on_saturation));
        std::swap(settings_, replaced);
        door_.tasks().set_capacity(settings_.capacity);
        scheduler_.set_limits(limits_of(settings_));
    }
    scheduler_.heed_limits();
    rouse_waiters();
}

options core::configuration() {
    const std::lock_guard lock(settings_mutex_);
    return settings_;
}

pool_stats core::stats() {
    pool_stats snapshot;
    snapshot.name = door_.name();
    snapshot.capacity = door_.tasks().capacity();
    snapshot.scheduled = schedule_.size();
    for (door* each : std::initializer_list<door*>{&door_, &schedule_.due_jobs()}) {
        each->add_to(snapshot);
        each->add_running_to(snapshot.longest_running);
    }
    keep_oldest(snapshot.longest_running, task_stats::running_tasks_listed);
    scheduler_.describe(snapshot);
    lanes_.for_each([&](lane_door& each) { snapshot.lanes.push_back(each.stats()); });
    return snapshot;
}

std::vector<running_task> core::running_tasks() {
    std::vector<running_task> tasks;
    for_each_door([&](door& each) { each.add_running_to(tasks); });
    keep_oldest(tasks, unbounded);
    return tasks;
}

void core::close_doors() noexcept {
    door_.tasks().places().close();
    schedule_.due_jobs().tasks().places().close();
    lanes_.close_all();
}

bool core::lanes_have_tasks() noexcept { return schedule_.due_jobs().has_tasks() || lanes_.any_has_tasks(); }

void core::rouse_waiters() noexcept {
    for_each_door([](door& each) { each.overflow().on_room(); });
}

void core::shutdown() {
    // So that the jobs which this cancels have their outcomes when it returns, whoever ends the pool.
    const pool_lifecycle::disposal disposing(scheduler_);
    scheduler_.lifecycle().shut_down(pool_lifecycle::hold(scheduler_));
    rouse_waiters();
    schedule_.cancel_excluded_by_shutdown();
}

std::vector<task> core::shutdown_now() {
    // Declared first, so that its tasks are destroyed, and their waiters told, after the hold has ended.
    std::vector<task> unstarted;
    const scope_exit finish([this] { scheduler_.lifecycle().request_stop(); });
    {
        const pool_lifecycle::hold held(scheduler_);
        scheduler_.lifecycle().stop(held);
        // Jobs not yet due go first, so that none can fall due behind the sweep, and are listed last.
        schedule_.hand_back_unqueued(unstarted);
        const auto not_yet_due = std::ssize(unstarted);
        for_each_door([&](door& each) { task_remover(each).hand_back_all(unstarted); });
        std::ranges::rotate(unstarted, unstarted.begin() + not_yet_due);
    }
    rouse_waiters();
    std::erase_if(unstarted, [](const task& each) { return !task_access::is_portable(each); });
    return unstarted;
}

bool core::widen_stuck_lanes() noexcept {
    // A job that has just fallen due may not have been given a worker yet.
    bool widened = schedule_.due_jobs().widen_if_stuck();
    lanes_.for_each([&](lane_door& each) { widened |= each.widen_if_stuck(); });
    return widened;
}

void core::close() noexcept {
    scheduler_.crew().leave_if_own_thread();
    {
        const pool_lifecycle::hold held(scheduler_);
        scheduler_.lifecycle().begin_closing(held);
        scheduler_.lifecycle().request_stop();
        rouse_waiters();
        schedule_.close();
        scheduler_.faults().guard([&] {
            for (;;) {
                scheduler_.lifecycle().drain(held);
                if (!widen_stuck_lanes()) break;
                platform::yield(); // The thread that is finding a lane its worker may need this CPU.
            }
        });
    }
    scheduler_.lifecycle().finish_closing();
}

void core::fail_for_want_of_a_thread() noexcept {
    scheduler_.faults().guard(
        [this] { for_each_door([](door& each) { task_remover(each).fail_awaited(errc::no_thread); }); });
}

void core::tidy() noexcept {
    schedule_.close();
    for_each_door([](door& each) { task_remover(each).fail_all(); });
    lanes_.release_all();
}

void core::tell_when_terminated(const job_ptr<staged_shutdown>& waiter) {
    {
        const std::lock_guard lock(termination_mutex_);
        if (scheduler_.lifecycle().state() != pool_state::terminated)
            return termination_waiters_.push_back(waiter);
    }
    waiter->on_terminated();
}

void core::terminated() noexcept {
    std::unique_lock lock(termination_mutex_);
    const std::vector<job_ptr<staged_shutdown>> waiters = std::exchange(termination_waiters_, {});
    lock.unlock();
    for (const auto& each : waiters) each->on_terminated();
}

} // namespace bellows::detail
