#include "admission/task_runner.hpp"

#include "admission/door.hpp"
#include "admission/task_remover.hpp"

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

void task_runner::run(worker& self, queued_task& task) {
    if (job* const identity = job_control::of(task.node()))
        run_job(self, *identity, task.stamp());
    else
        run_plain(self, task);
}

void task_runner::run_plain(worker& self, queued_task& task) {
    const clock::time_point start = door_.now();
    if (door_.sheds(task.stamp(), start)) [[unlikely]] {
        door_.counts().count(tally::expired);
        task.reset();
        return door_.on_finished(nullptr);
    }

    if (door_.counts().keeps_times()) door_.counts().record_wait(self.index, start - task.stamp());
    {
        const shown_task shown(self, door_, start);
        const fault_handler& faults = door_.pool().faults();
        if (hooks_.before) faults.call(hooks_.before, task_info());
        const std::exception_ptr thrown = faults.capture([&task] { task.run(); });
        if (hooks_.after) faults.call(hooks_.after, task_info(), thrown);
        if (thrown) [[unlikely]]
            report_failure(thrown);
    }
    count_completed(self.index, start);
    // Nobody is waiting for a result, so the worker need not count as free early.
    door_.on_finished(nullptr);
}

void task_runner::run_job(worker& self, job& task, std::optional<clock::time_point> arrived) {
    job_control control(task);
    job_details* const details = control.details();
    const bool has_deadline = details && (details->expires != never || details->timeout != forever);
    const clock::time_point start = has_deadline ? platform::now() : door_.now();
    if ((details && start >= details->expires) || (arrived && door_.sheds(*arrived, start))) {
        control.stop_running();
        door_.on_finished(nullptr);
        return task_remover(door_).end_unrun(task, errc::expired, tally::expired);
    }

    if (door_.counts().keeps_times() && arrived) door_.counts().record_wait(self.index, start - *arrived);
    errc outcome{};
    {
        const shown_task shown(self, door_, details ? clock::time_point() : start);
        begin_job(task, start);
        if (hooks_.before)
            door_.pool().faults().guard([&] { door_.pool().faults().call(hooks_.before, control.info()); });
        if (control.invoke(&door_.pool()) == job::progress::suspended) return;
        call_after_hook(task);

        if (control.plan() && control.plan()->repeats(control.thrown() != nullptr))
            return repeat_job(task, self.index, start);
        outcome = wind_up(task);
    }
    count_completed(self.index, start);
    door_.on_finished(arrived ? &self : nullptr);

    // A handler with no executor of its own, or a coroutine, may follow on this worker with no hop.
    self.publishing = arrived && self.status == membership::serving;
    control.finish(outcome);
    self.publishing = false;
}

void task_runner::repeat_job(job& task, std::size_t worker_index, clock::time_point start) noexcept {
    job_control control(task);
    if (const std::exception_ptr thrown = std::exchange(control.thrown(), nullptr)) report_failure(thrown);
    if (control.details()) door_.counts().unlist_running(*control.details());
    count_completed(worker_index, start);
    door_.on_finished(nullptr);
    if (control.plan()->rewind()) return;

    const errc outcome = control.stop_running();
    control.detach_from(door_.pool());
    control.destroy_body();
    control.finish(outcome == errc{} ? errc::cancelled : outcome);
}

void task_runner::run_on_caller(const arrival& task) {
    if (!task.task) {
        queued_task local;
        local.build(*task.body, {});
        door_.counts().count(tally::bypassed_queue);
        const frame_scope frame(nullptr, &door_.pool());
        if (const std::exception_ptr thrown = door_.pool().faults().capture([&] { local.run(); }))
            report_failure(thrown);
        return door_.counts().count(tally::caller_ran);
    }

    task.give_job_its_body();
    if (!task.task->advance(phase::outside, phase::running)) return;
    door_.counts().count(tally::bypassed_queue);
    job_control control(*task.task);
    begin_job(*task.task, platform::now());
    control.invoke(&door_.pool());
    const errc outcome = wind_up(*task.task);
    door_.counts().count(tally::caller_ran);
    control.finish(outcome);
}

void task_runner::finish_suspended(job& task, job::ending how) noexcept {
    job_control control(task);
    if (how == job::ending::reached) call_after_hook(task);
    const errc outcome = wind_up(task);
    count_completed(0, control.details()->started);
    door_.on_finished(nullptr);
    control.finish(outcome == errc{} && how == job::ending::cut_short ? errc::interrupted : outcome);
}

void task_runner::call_after_hook(job& task) {
    job_control control(task);
    if (hooks_.after)
        door_.pool().faults().guard(
            [&] { door_.pool().faults().call(hooks_.after, control.info(), control.thrown()); });
}

void task_runner::begin_job(job& task, clock::time_point start) noexcept {
    job_details* const details = job_control(task).details();
    if (!details) return;
    details->started = start;
    door_.counts().list_running(*details);
    details->expiry.disarm(door_.pool().timers());
    details->overrun.arm(door_.pool().timers(),
                         details->timeout == forever ? never : after(start, details->timeout));
}

errc task_runner::wind_up(job& task) noexcept {
    job_control control(task);
    const errc outcome = control.stop_running();
    control.detach_from(door_.pool());
    control.destroy_body();
    if (control.details()) door_.counts().unlist_running(*control.details());

    if (outcome == errc::timed_out) door_.counts().count(tally::timed_out);
    if (control.thrown()) {
        door_.counts().count(tally::failed);
        if (!control.has_waiter()) door_.pool().faults().report(control.thrown());
    }
    return outcome;
}

void task_runner::report_failure(const std::exception_ptr& thrown) noexcept {
    door_.counts().count(tally::failed);
    door_.pool().faults().report(thrown);
}

void task_runner::count_completed(std::size_t worker_index, clock::time_point start) noexcept {
    if (door_.counts().keeps_times()) door_.counts().record_run(worker_index, platform::now() - start);
    door_.counts().count_completed(worker_index);
}

} // namespace bellows::detail
