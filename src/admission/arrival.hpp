#pragma once

#include "admission/job_control.hpp"

namespace bellows::detail {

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

/// A task on its way in: a callable not yet moved from, a job, or a `detached_job` and the callable for it.
struct arrival {
    const work_source* body = nullptr;
    job* task = nullptr;
    phase from = phase::outside;

    /// The job is cancelled if its submitter is still at the door by then.
    clock::time_point give_up = never;

    /// For a task with a job that is now certain to be accepted.
    void give_job_its_body() const {
        if (body) static_cast<detached_job*>(task)->body.build(*body, {});
    }

    /// When it will be too late to start it.
    clock::time_point deadline() const noexcept {
        const job_details* const details = task ? job_control(*task).details() : nullptr;
        return std::min(details ? details->expires : never, give_up);
    }

    /// Why it is too late, if it is.
    errc lateness() const noexcept {
        const clock::time_point last = deadline();
        if (last == never || platform::now() < last) return errc{};
        return last == give_up ? errc::cancelled : errc::expired;
    }
};

} // namespace bellows::detail
