#include "scheduler/crew.hpp"

#include "platform/scope_exit.hpp"
#include "scheduler/scheduler.hpp"
#include "scheduler/worker_loop.hpp"

namespace bellows::detail {
namespace {

constexpr std::uint32_t go_signal = 2;
constexpr std::chrono::milliseconds pause_after_failed_start{20};

} // namespace

worker_crew::worker_crew(scheduler& pool, const options& settings)
    : pool_(pool),
      source_(settings),
      on_thread_start_(settings.on_thread_start),
      on_thread_stop_(settings.on_thread_stop) {}

bool worker_crew::may_start_for(demand kind) const noexcept {
    const worker_roster& roster = pool_.roster();
    if (pool_.lifecycle().is_exiting() || (is_pausing() && roster.members() > 0)) return false;
    return roster.threads() < start_ceiling(roster.current_limits(), kind, declared_blocked_);
}

bool worker_crew::may_grow_for(demand kind) const noexcept {
    const limits& current = pool_.roster().current_limits();
    return !pool_.lifecycle().is_exiting() && pool_.roster().threads() < current.max &&
           (kind == demand::handlers || grows_for_stalled_tasks(current));
}

bool worker_crew::launch(worker& recruit) noexcept {
    std::unique_ptr<platform::thread> started;
    try {
        started = source_.start_worker(pool_.io().get().hosted([this, &recruit, pinned = pool_.pin_core()] {
            while ((recruit.parker.park_until(never) & go_signal) == 0) {
            }
            run_worker(recruit);
        }));
    } catch (...) {
        failed_to_start(&recruit, std::current_exception());
        return false;
    }
    const section locked(pool_);
    recruit.thread = std::move(started);
    trouble_ = start_trouble::none;
    pool_.roster().note_size();
    return true;
}

start_result worker_crew::start_with(work_source task, clock::time_point stamp, std::size_t threads_seen) {
    worker_roster& roster = pool_.roster();
    section locked(pool_);
    if (pool_.lifecycle().state() != pool_state::running || roster.threads() != threads_seen ||
        threads_seen >= roster.current_limits().max)
        return start_result::not_needed;
    worker& recruit = roster.enlist(worker_kind::owned);
    locked.end();

    if (!launch(recruit)) return start_result::failed;
    const scope_exit go([&] { recruit.parker.unpark(go_signal); });
    recruit.first_task.build(task, stamp);
    return start_result::started;
}

bool worker_crew::start_idle_worker(section& locked) noexcept {
    worker* recruit = nullptr;
    try {
        recruit = &pool_.roster().enlist(worker_kind::owned);
    } catch (const std::bad_alloc&) {
        locked.end();
        failed_to_start(nullptr, std::current_exception());
        return false;
    }
    // It counts as waiting from now on, so that no second thread is started for the same task.
    recruit->has_seat = true;
    pool_.tasks().places().lend_seats(1);
    locked.end();

    if (!launch(*recruit)) return false;
    recruit->parker.unpark(go_signal);
    return true;
}

bool worker_crew::prestart() noexcept {
    section locked(pool_);
    const bool wanted = pool_.lifecycle().state() == pool_state::running ||
                        (!pool_.lifecycle().is_exiting() && pool_.tasks().places().occupied() > 0);
    return wanted && pool_.roster().threads() < pool_.roster().current_limits().core &&
           start_idle_worker(locked);
}

void worker_crew::failed_to_start(worker* recruit, const std::exception_ptr& why) noexcept {
    section locked(pool_);
    if (recruit) {
        if (std::exchange(recruit->has_seat, false)) pool_.tasks().places().force_reclaim_seat();
        pool_.roster().strike_off(*recruit);
    }
    const bool is_news = std::exchange(trouble_, start_trouble::pausing) == start_trouble::none;
    const bool is_deserted = pool_.roster().members() == 0;
    if (!pool_.lifecycle().is_exiting()) {
        pool_.timers().arm(start_retry_, platform::now() + pause_after_failed_start);
        locked.needs_supervisor = true;
    }
    pool_.lifecycle().wake_waiters();
    locked.end();

    if (is_news) pool_.faults().report(why);
    if (is_deserted) pool_.owner().fail_for_want_of_a_thread();
    // Submitters that found the pool at its maximum may now try to start a thread themselves.
    pool_.tasks().announce_room();
}

void worker_crew::retry_start() noexcept {
    section locked(pool_);
    if (is_pausing()) trouble_ = start_trouble::retrying;
    const bool io_is_deserted = pool_.roster().members() == 0 && pool_.outstanding().may_be_io();
    locked.end();
    io_is_deserted ? pool_.notify(demand::handlers) : pool_.notify_if_work();
}

bool worker_crew::start_supervisor() noexcept {
    if (pool_.timers().started()) return true;
    try {
        pool_.timers().start([this](std::function<void()> loop) {
            return source_.start_supervisor(
                [this, pinned = pool_.pin_core(), loop = std::move(loop)] { run_supervisor(loop); });
        });
        return true;
    } catch (...) {
        {
            // Nothing is watching after all, so the next need tries again. Not a section, which would do so
            // now.
            const std::lock_guard lock(pool_.mutex());
            pool_.watch().end();
            if (is_pausing()) trouble_ = start_trouble::retrying;
            pool_.publish();
        }
        if (!supervisor_failed_.exchange(true, std::memory_order_relaxed))
            pool_.faults().report(std::current_exception());
        return false;
    }
}

void worker_crew::attach() {
    pool_.lifecycle().refuse_own_thread("attach");
    section locked(pool_);
    if (!pool_.lifecycle().is_exiting()) work_here(locked, worker_kind::attached);
}

void worker_crew::work_here(section& locked, worker_kind kind) {
    worker* self = nullptr;
    const std::function<void()> life =
        pool_.io().get().hosted([&, pinned = pool_.pin_core()] { run_worker(*self); });
    self = &pool_.roster().enlist(kind);
    pool_.roster().note_size();
    locked.end();
    life();
}

void worker_crew::run_worker(worker& self) {
    const inline_mode mode = pool_.faults().catches() ? inline_mode::catching : inline_mode::uncaught;
    thread_role& here = this_thread_role();
    const thread_role outer =
        std::exchange(here, {.home = &pool_, .self = &self, .serving = &pool_, .runs_inline = mode});
    const scope_exit restore([&] { here = outer; });
    {
        const section locked(pool_);
        pool_.roster().begin_serving(self);
        self.probe = platform::thread_probe::of_this_thread();
    }
    pool_.faults().call(on_thread_start_);
    worker_loop(pool_, self).run();
    pool_.notify_if_work();
    if (self.status == membership::leaving) pool_.faults().call(on_thread_stop_);

    section locked(pool_);
    const bool destroyed_the_pool = self.status == membership::gone;
    std::unique_ptr<platform::thread> handle = std::move(self.thread);
    if (handle && !destroyed_the_pool) std::swap(handle, last_retired_);
    if (!destroyed_the_pool) pool_.lifecycle().drop_hold();
    here.self = nullptr;
    pool_.roster().recycle(self);
    locked.end();

    // That is its predecessor's handle, unless it destroyed the pool and so has nobody to join it.
    if (handle) destroyed_the_pool ? handle->detach() : handle->join();
    if (here.owes_teardown) pool_.lifecycle().tear_down();
}

void worker_crew::run_supervisor(const std::function<void()>& loop) {
    thread_role& here = this_thread_role();
    here.home = &pool_;
    loop();
    if (here.owes_teardown) pool_.lifecycle().tear_down();
    here = {};
}

clock::time_point worker_crew::end_of_keep_alive(clock::time_point idle_since) const noexcept {
    return after(idle_since, idle_allowance(pool_.roster().current_limits(), pool_.roster().threads()));
}

bool worker_crew::may_retire(const worker& self, clock::time_point idle_since) const noexcept {
    const pool_lifecycle& life = pool_.lifecycle();
    if (self.kind != worker_kind::owned)
        return self.kind == worker_kind::stand_in &&
               !(life.stand_ins_serve_io() && pool_.outstanding().may_be_io());
    // After a shutdown, idle workers stay only for outstanding work.
    if (life.state() != pool_state::running && !life.is_closing() && !pool_.outstanding().exists())
        return true;
    const clock::time_point deadline = end_of_keep_alive(idle_since);
    return deadline != never && deadline <= platform::now();
}

bool worker_crew::try_retire(worker& self, clock::time_point idle_since) noexcept {
    if (!may_retire(self, idle_since)) return false;

    // Say so first, and then look again: a producer either sees that it must start a thread, or its work is
    // seen here.
    worker_roster& roster = pool_.roster();
    roster.count(self.kind, -1);
    pool_.publish();
    pool_.wake().end_search();
    const pool_lifecycle& life = pool_.lifecycle();
    const bool serves_io =
        self.kind == worker_kind::stand_in ? life.stand_ins_serve_io() : !life.is_closing();
    const bool is_needed =
        pool_.queues().has_work() || (roster.members() == 0 && serves_io && pool_.outstanding().may_be_io());
    if (is_needed || !pool_.tasks().try_reclaim_seat()) {
        pool_.wake().begin_search();
        roster.count(self.kind, +1);
        return false;
    }
    begin_leaving(self);
    return true;
}

void worker_crew::dismiss(worker& self) noexcept {
    // A handler that the reactor ran inline may have brought its sleeper here.
    pool_.sleepers().count_as_awake(self);
    if (self.searching || pool_.sleepers().is_in_reactor(self)) pool_.wake().end_search();
    if (self.has_seat) pool_.tasks().places().force_reclaim_seat();
    pool_.outstanding().hand_in_share(self);
    pool_.roster().count(self.kind, -1);
    begin_leaving(self);
}

void worker_crew::begin_leaving(worker& self) noexcept {
    self.searching = self.has_seat = false;
    self.status = membership::leaving;
    pool_.lifecycle().add_hold();
    this_thread_role().serving = nullptr;
}

bool worker_crew::is_told_to_leave(const worker& self) const noexcept {
    return pool_.lifecycle().is_exiting() ||
           (pool_.wants_a_worker_to_leave() && self.kind != worker_kind::attached);
}

void worker_crew::leave_if_told(worker& self) {
    if (pool_.lifecycle().stopped()) pool_.queues().run_errands();
    if (self.status != membership::serving) return;

    const section locked(pool_);
    if (!is_told_to_leave(self)) return;
    // A surplus worker first runs the task that was admitted on its seat.
    if (self.has_seat && !pool_.lifecycle().is_exiting()) {
        if (!pool_.tasks().try_reclaim_seat()) return;
        self.has_seat = false;
    }
    dismiss(self);
}

void worker_crew::leave_if_own_thread() noexcept {
    thread_role& here = this_thread_role();
    if (here.home != &pool_) return;
    here.owes_teardown = true;
    if (!here.self) return;

    if (here.self->status == membership::serving) {
        section leaving(pool_);
        dismiss(*here.self);
        leaving.end();
        // Now, because what the hook refers to may not outlive the pool.
        pool_.faults().call(on_thread_stop_);
    }
    const section locked(pool_);
    here.self->status = membership::gone;
    pool_.lifecycle().drop_hold();
}

void worker_crew::declare_blocked() noexcept {
    {
        const section locked(pool_);
        ++declared_blocked_;
    }
    pool_.notify_if_work();
}

void worker_crew::declare_unblocked() noexcept {
    const section locked(pool_);
    --declared_blocked_;
}

void worker_crew::join_threads() noexcept {
    std::unique_ptr<platform::thread> last;
    {
        const std::lock_guard lock(pool_.mutex());
        last = std::move(last_retired_);
    }
    pool_.timers().stop();
    const std::unique_ptr<platform::thread> watcher = pool_.timers().take_thread();
    for (platform::thread* each : {last.get(), watcher.get()})
        if (each) each->is_this_thread() ? each->detach() : each->join();
}

} // namespace bellows::detail
