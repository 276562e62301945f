#pragma once

#include "admission/job_control.hpp"

#include <bellows/detail/admission/callable_job.hpp>
#include <bellows/stats.hpp>

#include <memory>

namespace bellows::detail {

class core;

/// The state of one `async_shutdown`. It is a job so that it can be waited for as one, but it never runs.
class staged_shutdown final : public value_job<shutdown_report> {
public:
    staged_shutdown(core& pool, duration stop_for);

    void start(duration drain_for);
    void on_terminated() noexcept { report({.terminated = true}); }

private:
    void stop_pool() noexcept;
    void give_up() noexcept;
    void report(shutdown_report found) noexcept;

    progress invoke() override { return progress::finished; }
    void destroy_body() noexcept override {}

    core& pool_;
    const pin pinned_;
    const duration stop_for_;
    job_timer drain_deadline_;
    job_timer stop_deadline_;
};

} // namespace bellows::detail
