#pragma once

// What the templates of `thread_pool` and `lane` ask of the compiled core. All of it is thread-safe.

#include <bellows/detail/admission/callable_job.hpp>
#include <bellows/detail/config.hpp>
#include <bellows/detail/scheduler/reactor.hpp>
#include <bellows/options.hpp>
#include <bellows/stats.hpp>

#include <cstdint>
#include <memory>

namespace bellows::detail {

class core;

/// One for each constructor of `thread_pool`.
BELLOWS_DECL std::shared_ptr<core> make_core(std::unique_ptr<reactor> source);
BELLOWS_DECL std::shared_ptr<core> make_core(std::unique_ptr<reactor> source, std::size_t threads);
BELLOWS_DECL std::shared_ptr<core> make_core(std::unique_ptr<reactor> source, const options& settings);

BELLOWS_DECL scheduler& scheduler_of(core& pool) noexcept;
BELLOWS_DECL reactor& reactor_of(core& pool) noexcept;
BELLOWS_DECL door& door_of(core& pool) noexcept;

BELLOWS_DECL std::shared_ptr<door> make_lane(core& pool, lane_options settings);

/// `lane` must come from `make_lane`.
BELLOWS_DECL lane_stats stats_of_lane(door& lane);

/// When a scheduled job runs.
struct timetable {
    enum class repeat : std::uint8_t { never, at_fixed_rate, with_fixed_delay };

    duration first_delay{};
    repeat repeats = repeat::never;
    duration period{};
    periodic_error on_exception = periodic_error::report;
};

BELLOWS_DECL void schedule_job(core& pool, job& task, const timetable& when);

/// These take a job that `schedule_job` was told to repeat.
BELLOWS_DECL std::uint64_t runs_of(const job& periodic) noexcept;
BELLOWS_DECL std::uint64_t missed_ticks_of(const job& periodic) noexcept;

/// Begins the shutdown that `async_shutdown` describes.
BELLOWS_DECL job_ptr<value_job<shutdown_report>> shut_down_in_stages(core& pool, duration drain,
                                                                     duration stop);

} // namespace bellows::detail
