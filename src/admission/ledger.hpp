#pragma once

#include "admission/job_control.hpp"

#include <bellows/stats.hpp>

#include <boost/intrusive/list.hpp>

#include <array>
#include <memory>
#include <vector>

namespace bellows::detail {

/// The fields of `task_stats` that count events, but for `completed`.
enum class tally : std::uint8_t {
    caller_ran,
    rejected_saturated,
    rejected_shut_down,
    rejected_no_thread,
    discarded,
    evicted,
    expired,
    cancelled,
    stopped,
    failed,
    timed_out,
    bypassed_queue, ///< Submitted, but never counted by the bound.
    entry_undone,   ///< Counted by the bound, but never submitted.
};

constexpr tally refusal_for(errc reason) noexcept {
    if (reason == errc::shut_down) return tally::rejected_shut_down;
    if (reason == errc::no_thread) return tally::rejected_no_thread;
    if (reason == errc::cancelled) return tally::cancelled;
    return reason == errc::expired ? tally::expired : tally::rejected_saturated;
}

/// The counts of one door, and its running jobs that have details. Thread-safe.
class ledger {
public:
    explicit ledger(timing_mode timing);

    void count(tally event) noexcept {
        tallies_[static_cast<std::size_t>(event)].fetch_add(1, std::memory_order_relaxed);
    }
    void count_completed(std::size_t worker) noexcept {
        stripe_of(worker).completed.fetch_add(1, std::memory_order_relaxed);
    }

    bool keeps_times() const noexcept { return times_ != nullptr; }
    void record_wait(std::size_t worker, clock::duration time) noexcept {
        (*times_)[worker % stripes].wait.add(time);
    }
    void record_run(std::size_t worker, clock::duration time) noexcept {
        (*times_)[worker % stripes].run.add(time);
    }

    void list_running(job_details& started) noexcept;
    void unlist_running(job_details& finished) noexcept;
    std::size_t running_coroutines() noexcept;
    job_ptr<> find_awaited_coroutine() noexcept;
    void add_running_to(std::vector<running_task>& tasks, clock::time_point now);

    /// Adds to `stats`. Outcomes are read before submissions, so that they do not run ahead.
    void add_to(task_stats& stats, const bound& places) const;

private:
    /// Workers write to separate cache lines, as far as these go round.
    static constexpr std::size_t stripes = 16;

    struct alignas(platform::cache_line) stripe {
        platform::atomic<std::uint64_t> completed{0};
    };

    struct recorder {
        void add(clock::duration time) noexcept;
        void add_to(histogram& total) const noexcept;

        std::array<platform::atomic<std::uint64_t>, histogram::bucket_count> buckets{};
        platform::atomic<double> seconds{0};
    };

    struct alignas(platform::cache_line) time_stripe {
        recorder wait;
        recorder run;
    };

    stripe& stripe_of(std::size_t worker) noexcept { return stripes_[worker % stripes]; }

    std::unique_ptr<std::array<time_stripe, stripes>> times_;
    std::array<stripe, stripes> stripes_{};
    std::array<platform::atomic<std::uint64_t>, static_cast<std::size_t>(tally::entry_undone) + 1> tallies_{};

    platform::mutex mutex_;
    boost::intrusive::list<job_details,
                           boost::intrusive::member_hook<job_details, boost::intrusive::list_member_hook<>,
                                                         &job_details::running_hook>>
        running_;
};

} // namespace bellows::detail
