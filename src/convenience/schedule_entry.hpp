#pragma once

#include "admission/job_control.hpp"

#include <bellows/detail/convenience/core_access.hpp>

namespace bellows::detail {

class schedule;

/// A place in a schedule's lists. Without a job, it is the bookmark of a thread that is going through one.
struct schedule_link : timer {
    void fire() noexcept override {}

    job* task = nullptr;
};

/// A scheduled job's place in time. As it stands the job runs once, and the entry fills one cache line.
class schedule_entry : public schedule_link, public job_plan, public block_allocated {
public:
    enum class place : std::uint8_t {
        nowhere,
        pending,   ///< Waiting for its time.
        released,  ///< Due: on its way to a worker, or running.
        set_aside, ///< About to be ended by a shutdown, which no longer waits for it.
    };

    schedule_entry(schedule& owner, job& scheduled, timetable::repeat repeats) noexcept
        : schedule_(owner), repeats_(repeats) {
        task = &scheduled;
    }

    bool is_periodic() const noexcept { return repeats_ != timetable::repeat::never; }

    /// Called by the thread that has released it, which need not be the supervisor.
    void fire() noexcept override;

protected:
    schedule& schedule_;
    const timetable::repeat repeats_;

private:
    friend class schedule;

    bool reports_exceptions() const noexcept override { return false; }
    bool repeats(bool) noexcept override { return false; }
    bool rewind() noexcept override { return false; }
    void detach() noexcept final;

    place place_ = place::nowhere; ///< Under the schedule's mutex.
};

class periodic_entry final : public schedule_entry {
public:
    periodic_entry(schedule& owner, job& scheduled, const timetable& when, clock::time_point first) noexcept
        : schedule_entry(owner, scheduled, when.repeats),
          on_exception_(when.on_exception),
          period_(when.period),
          next_tick_(first) {}

    std::uint64_t runs() const noexcept { return runs_.load(std::memory_order_relaxed); }
    std::uint64_t missed() const noexcept { return missed_.load(std::memory_order_relaxed); }

private:
    void fire() noexcept override;
    bool reports_exceptions() const noexcept override { return on_exception_ == periodic_error::report; }
    bool repeats(bool threw) noexcept override;
    bool rewind() noexcept override;
    clock::time_point move_to_next_tick() noexcept;

    const periodic_error on_exception_;
    const duration period_;
    clock::time_point next_tick_;
    platform::atomic<std::uint64_t> runs_{0};
    platform::atomic<std::uint64_t> missed_{0};
};

} // namespace bellows::detail
