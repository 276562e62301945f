// Running what was admitted. A task's captures are destroyed, its counts kept and its thread or slot freed
// before its result is published, so that a waiter who sees the result sees all of those.

#include "admission/door.hpp"

namespace bellows::detail {
namespace {

/// Shows snapshots what a worker is running, and afterwards what it was running before.
class shown_task {
public:
    shown_task(worker& self, const door& entrance, clock::time_point start) noexcept
        : self_(self),
          outer_door_(self.task_door.load(std::memory_order_relaxed)),
          outer_start_(self.task_started.load(std::memory_order_relaxed)) {
        show(&entrance, start.time_since_epoch().count());
    }

    shown_task(const shown_task&) = delete;
    shown_task& operator=(const shown_task&) = delete;
    ~shown_task() { show(outer_door_, outer_start_); }

private:
    void show(const door* entrance, clock::rep start) noexcept {
        self_.task_door.store(entrance, std::memory_order_relaxed);
        self_.task_started.store(start, std::memory_order_relaxed);
    }

    worker& self_;
    const door* outer_door_;
    clock::rep outer_start_;
};

} // namespace

void door::run(worker& self, queued_task& task) {
    if (job* const identity = job_control::of(task.node()))
        run_job(self, *identity, task.stamp(), &self);
    else
        run_plain(self, task);
}

void door::run_plain(worker& self, queued_task& task) {
    const clock::time_point start = now();
    if (shedder_ && shedder_->expires(task.stamp(), start)) [[unlikely]] {
        ledger_.count(tally::expired);
        task.reset();
        return on_finished(nullptr);
    }

    if (ledger_.keeps_times()) ledger_.record_wait(self.index, start - task.stamp());
    {
        const shown_task shown(self, *this, start);
        const fault_handler& faults = pool_.faults();
        if (hooks_.before) faults.call(hooks_.before, task_info());
        const std::exception_ptr thrown = faults.capture([&task] { task.run(); });
        if (hooks_.after) faults.call(hooks_.after, task_info(), thrown);
        if (thrown) [[unlikely]] {
            ledger_.count(tally::failed);
            faults.report(thrown);
        }
    }
    count_completed(self.index, start);
    // Nobody is waiting for a result, so the worker need not count as free early.
    on_finished(nullptr);
}

void door::run_job(worker& self, job& task, std::optional<clock::time_point> arrived, worker* finisher) {
    job_control control(task);
    job_details* const details = control.details();
    const bool has_deadline = details && (details->expires != never || details->timeout != forever);
    const clock::time_point start = has_deadline ? platform::now() : now();
    if ((details && start >= details->expires) ||
        (shedder_ && arrived && shedder_->expires(*arrived, start))) {
        control.stop_running();
        on_finished(nullptr);
        return end_unrun(task, errc::expired, tally::expired);
    }

    if (ledger_.keeps_times() && arrived) ledger_.record_wait(self.index, start - *arrived);
    errc outcome{};
    {
        const shown_task shown(self, *this, details ? clock::time_point() : start);
        begin_job(task, start);
        if (hooks_.before) pool_.faults().guard([&] { pool_.faults().call(hooks_.before, control.info()); });
        if (control.invoke(&pool_) == job::progress::suspended) return;
        call_after_hook(task);

        if (control.plan() && control.plan()->repeats(control.thrown() != nullptr))
            return repeat_job(task, self.index, start);
        outcome = wind_up(task);
    }
    count_completed(self.index, start);
    on_finished(finisher);

    // A handler with no executor of its own, or a coroutine, may follow on this worker with no hop.
    self.publishing = finisher != nullptr && self.status == membership::serving;
    control.finish(outcome);
    self.publishing = false;
}

void door::repeat_job(job& task, std::size_t worker_index, clock::time_point start) noexcept {
    job_control control(task);
    if (const std::exception_ptr thrown = std::exchange(control.thrown(), nullptr)) {
        ledger_.count(tally::failed);
        pool_.faults().report(thrown);
    }
    if (control.details()) ledger_.unlist_running(*control.details());
    count_completed(worker_index, start);
    on_finished(nullptr);
    if (control.plan()->rewind()) return;

    const errc outcome = control.stop_running();
    control.detach_from(pool_);
    control.destroy_body();
    control.finish(outcome == errc{} ? errc::cancelled : outcome);
}

void door::run_on_caller(const arrival& task) {
    if (!task.task) {
        queued_task local;
        local.build(*task.body, {});
        ledger_.count(tally::bypassed_queue);
        const frame_scope frame(nullptr, &pool_);
        if (const std::exception_ptr thrown = pool_.faults().capture([&] { local.run(); })) {
            ledger_.count(tally::failed);
            pool_.faults().report(thrown);
        }
        return ledger_.count(tally::caller_ran);
    }

    fill(task);
    if (!task.task->advance(phase::outside, phase::running)) return;
    ledger_.count(tally::bypassed_queue);
    job_control control(*task.task);
    begin_job(*task.task, platform::now());
    control.invoke(&pool_);
    const errc outcome = wind_up(*task.task);
    ledger_.count(tally::caller_ran);
    control.finish(outcome);
}

void door::finish_suspended(job& task, job::ending how) noexcept {
    job_control control(task);
    if (how == job::ending::reached) call_after_hook(task);
    const errc outcome = wind_up(task);
    count_completed(0, control.details()->started);
    on_finished(nullptr);
    control.finish(outcome == errc{} && how == job::ending::cut_short ? errc::interrupted : outcome);
}

void door::call_after_hook(job& task) {
    job_control control(task);
    if (hooks_.after)
        pool_.faults().guard([&] { pool_.faults().call(hooks_.after, control.info(), control.thrown()); });
}

void door::begin_job(job& task, clock::time_point start) noexcept {
    job_details* const details = job_control(task).details();
    if (!details) return;
    details->started = start;
    ledger_.list_running(*details);
    details->expiry.disarm(pool_.timers());
    details->overrun.arm(pool_.timers(),
                         details->timeout == forever ? never : after(start, details->timeout));
}

errc door::wind_up(job& task) noexcept {
    job_control control(task);
    const errc outcome = control.stop_running();
    control.detach_from(pool_);
    control.destroy_body();
    if (control.details()) ledger_.unlist_running(*control.details());

    if (outcome == errc::timed_out) ledger_.count(tally::timed_out);
    if (control.thrown()) {
        ledger_.count(tally::failed);
        if (!control.has_waiter()) pool_.faults().report(control.thrown());
    }
    return outcome;
}

void door::count_completed(std::size_t worker_index, clock::time_point start) noexcept {
    if (ledger_.keeps_times()) ledger_.record_run(worker_index, platform::now() - start);
    ledger_.count_completed(worker_index);
}

} // namespace bellows::detail
