// Starting, counting and retiring workers. Threads start outside the mutex, and a failed start rolls back.

#include "scheduler/scheduler.hpp"
#include "scheduler/worker_loop.hpp"

namespace bellows::detail {
namespace {

constexpr std::uint32_t go_signal = 2;
constexpr std::chrono::milliseconds pause_after_failed_start{20};

} // namespace

scheduler::scheduler(scheduler_owner& owner, const options& settings, const limits& initial, std::size_t cpus,
                     std::unique_ptr<reactor> source)
    : owner_(owner),
      cpus_(cpus),
      faults_(settings),
      on_thread_start_(settings.on_thread_start),
      on_thread_stop_(settings.on_thread_stop),
      on_terminated_(settings.on_terminated),
      thread_source_(settings),
      handlers_(store_, cpus),
      reactor_(std::move(source), faults_),
      growth_(initial.growth),
      supervisor_([this](std::function<void()> loop) {
          return thread_source_.start_supervisor(
              [this, pinned = pin_core(), loop = std::move(loop)] { run_supervisor(loop); });
      }) {
    set_limits(initial);
}

limits scheduler::placement_limits() const noexcept {
    return {.core = core_.load(std::memory_order_relaxed),
            .max = max_.load(std::memory_order_relaxed),
            .capacity = tasks_->capacity(),
            .growth = growth_};
}

void scheduler::set_limits(const limits& wanted) noexcept {
    const std::lock_guard lock(mutex_);
    limits_ = wanted;
    core_.store(wanted.core, std::memory_order_relaxed);
    max_.store(wanted.max, std::memory_order_relaxed);
    publish();
}

void scheduler::heed_limits() noexcept {
    section locked(*this);
    wake_all(locked);
    locked.end();
    notify_if_work();
}

void scheduler::count(worker_role role, std::ptrdiff_t change) noexcept {
    // seq_cst, paired with work_started().
    (role == worker_role::attached ? attached_count_ : thread_count_)
        .fetch_add(static_cast<std::size_t>(change), std::memory_order_seq_cst);
}

worker& scheduler::enlist(worker_role role) {
    if (free_records_.empty()) {
        const std::size_t index = records_.size();
        records_.push_back(std::make_unique<worker>(handlers_.shard(index % handlers_.shard_count()), index));
        free_records_.push_back(*records_.back());
    }
    worker& recruit = free_records_.back();
    free_records_.pop_back();
    recruit.role = role;
    recruit.status = membership::starting;
    count(role, +1);
    ++starting_;
    return recruit;
}

bool scheduler::launch(worker& recruit) noexcept {
    std::unique_ptr<platform::thread> started;
    try {
        started = thread_source_.start_worker(io().hosted([this, &recruit, pinned = pin_core()] {
            while ((recruit.parker.park_until(never) & go_signal) == 0) {
            }
            run_worker(recruit);
        }));
    } catch (...) {
        failed_to_start(&recruit, std::current_exception());
        return false;
    }
    const section locked(*this);
    recruit.thread = std::move(started);
    start_trouble_ = start_trouble::none;
    largest_ = std::max(largest_, members());
    return true;
}

start_result scheduler::start_with(work_source task, clock::time_point stamp, std::size_t threads_seen) {
    section locked(*this);
    if (state() != pool_state::running || threads() != threads_seen || threads() >= limits_.max)
        return start_result::not_needed;
    worker& recruit = enlist(worker_role::owned);
    locked.end();

    if (!launch(recruit)) return start_result::failed;
    const scope_exit go([&] { recruit.parker.unpark(go_signal); });
    recruit.first_task.build(task, stamp);
    return start_result::started;
}

bool scheduler::start_idle_worker(section& locked) noexcept {
    worker* recruit = nullptr;
    try {
        recruit = &enlist(worker_role::owned);
    } catch (const std::bad_alloc&) {
        locked.end();
        failed_to_start(nullptr, std::current_exception());
        return false;
    }
    // It counts as waiting from now on, so that no second thread is started for the same task.
    recruit->has_seat = true;
    tasks_->places().lend_seats(1);
    locked.end();

    if (!launch(*recruit)) return false;
    recruit->parker.unpark(go_signal);
    return true;
}

bool scheduler::prestart() noexcept {
    section locked(*this);
    const bool wanted = state() == pool_state::running || (!exiting_ && tasks_->places().occupied() > 0);
    return wanted && threads() < limits_.core && start_idle_worker(locked);
}

void scheduler::failed_to_start(worker* recruit, const std::exception_ptr& why) noexcept {
    section locked(*this);
    if (recruit) {
        if (std::exchange(recruit->has_seat, false)) tasks_->places().force_reclaim_seat();
        count(recruit->role, -1);
        --starting_;
        recruit->status = membership::gone;
        free_records_.push_back(*recruit);
    }
    const bool is_news = std::exchange(start_trouble_, start_trouble::pausing) == start_trouble::none;
    const bool is_deserted = members() == 0;
    if (!exiting_) {
        supervisor_.arm(start_retry_, platform::now() + pause_after_failed_start);
        locked.needs_supervisor = true;
    }
    changed_.notify_all();
    locked.end();

    if (is_news) faults_.report(why);
    if (is_deserted) owner_.fail_for_want_of_a_thread();
    // Submitters that found the pool at its maximum may now try to start a thread themselves.
    tasks_->announce_room();
}

void scheduler::retry_start() noexcept {
    section locked(*this);
    if (start_trouble_ == start_trouble::pausing) start_trouble_ = start_trouble::retrying;
    const bool io_is_deserted = members() == 0 && has_pending_io();
    locked.end();
    io_is_deserted ? notify(demand::handlers) : notify_if_work();
}

void scheduler::attach() {
    refuse_own_thread("attach");
    section locked(*this);
    if (!exiting_) work_here(locked, worker_role::attached);
}

void scheduler::work_here(section& locked, worker_role role) {
    worker* self = nullptr;
    const std::function<void()> life = io().hosted([&, pinned = pin_core()] { run_worker(*self); });
    self = &enlist(role);
    largest_ = std::max(largest_, members());
    locked.end();
    life();
}

void scheduler::run_worker(worker& self) {
    thread_role& here = this_thread_role();
    const thread_role outer = std::exchange(here, {.home = this, .self = &self, .serving = this});
    const scope_exit restore([&] { here = outer; });
    {
        const section locked(*this);
        self.status = membership::serving;
        self.probe = platform::thread_probe::of_this_thread();
        --starting_;
    }
    faults_.call(on_thread_start_);
    worker_loop(*this, self).run();
    notify_if_work();
    if (self.status == membership::leaving) faults_.call(on_thread_stop_);

    section locked(*this);
    const bool destroyed_the_pool = self.status == membership::gone;
    std::unique_ptr<platform::thread> handle = std::move(self.thread);
    if (handle && !destroyed_the_pool) std::swap(handle, last_retired_);
    if (!destroyed_the_pool) --holds_;
    self.status = membership::gone;
    here.self = nullptr;
    free_records_.push_back(self);
    locked.end();

    // That is its predecessor's handle, unless it destroyed the pool and so has nobody to join it.
    if (handle) destroyed_the_pool ? handle->detach() : handle->join();
    if (here.owes_teardown) tear_down();
}

void scheduler::run_supervisor(const std::function<void()>& loop) {
    thread_role& here = this_thread_role();
    here.home = this;
    loop();
    if (here.owes_teardown) tear_down();
    here = {};
}

bool scheduler::may_retire(const worker& self, clock::time_point idle_since) const noexcept {
    if (self.role != worker_role::owned)
        return self.role == worker_role::stand_in && !(stands_in_for_io() && has_pending_io());
    // After a shutdown, idle workers stay only for outstanding work.
    if (state() != pool_state::running && !closing_ && tracked_work_.load(std::memory_order_relaxed) <= 0)
        return true;
    const clock::time_point deadline = after(idle_since, idle_allowance(limits_, threads()));
    return deadline != never && deadline <= platform::now();
}

bool scheduler::try_retire(worker& self) noexcept {
    // Say so first, and then look again: a producer either sees that it must start a thread, or its work is
    // seen here.
    count(self.role, -1);
    publish();
    wake_.end_search();
    const bool serves_io = self.role == worker_role::stand_in ? stands_in_for_io() : !closing_;
    const bool is_needed = has_work() || (members() == 0 && serves_io && has_pending_io());
    if (is_needed || !tasks_->try_reclaim_seat()) {
        wake_.begin_search();
        count(self.role, +1);
        return false;
    }
    begin_leaving(self);
    return true;
}

void scheduler::dismiss(worker& self) noexcept {
    // A handler that the reactor ran inline may have brought its sleeper here.
    if (self.asleep.load(std::memory_order_relaxed)) rouse(self);
    if (self.searching || &self == reactor_sleeper_) wake_.end_search();
    if (self.has_seat) tasks_->places().force_reclaim_seat();
    fold_tracked_work(self);
    count(self.role, -1);
    begin_leaving(self);
}

void scheduler::begin_leaving(worker& self) noexcept {
    self.searching = self.has_seat = false;
    self.status = membership::leaving;
    ++holds_;
    this_thread_role().serving = nullptr;
}

void scheduler::heed_attention(worker& self) {
    if (stopped()) run_errands();
    if (self.status != membership::serving) return;

    const section locked(*this);
    if (exiting_) return dismiss(self);
    if (self.role == worker_role::attached || !attention_.load(std::memory_order_relaxed)) return;
    if (self.has_seat && !tasks_->try_reclaim_seat()) return;
    self.has_seat = false;
    dismiss(self);
}

void scheduler::declare_blocked() noexcept {
    {
        const section locked(*this);
        ++declared_blocked_;
    }
    notify_if_work();
}

void scheduler::declare_unblocked() noexcept {
    const section locked(*this);
    --declared_blocked_;
}

void scheduler::describe(pool_stats& stats) {
    stats.queued_handlers = handlers_.size();
    const std::lock_guard lock(mutex_);
    stats.state = state();
    stats.core_threads = limits_.core;
    stats.max_threads = limits_.max;
    stats.threads = members();
    stats.idle_threads = std::min<std::size_t>(tasks_->places().seats(), stats.threads);
    stats.active = stats.threads - stats.idle_threads;
    stats.largest_threads = largest_;
    for (const auto& each : records_)
        stats.completed_handlers += each->handlers_run.load(std::memory_order_relaxed);
}

void scheduler::for_each_worker(const std::function<void(const worker&)>& visit) {
    const std::lock_guard lock(mutex_);
    for (const auto& each : records_) visit(*each);
}

} // namespace bellows::detail
