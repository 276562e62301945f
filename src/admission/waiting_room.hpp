#pragma once

#include "admission/arrival.hpp"
#include "platform/waiting.hpp"

#include <boost/intrusive/list.hpp>

#include <cstdint>
#include <functional>

namespace bellows::detail {

/// The submitters waiting for room at one door: threads that are blocked, and jobs that are suspended in
/// line. Thread-safe.
class waiting_room {
public:
    explicit waiting_room(std::size_t max_suspended) noexcept : max_suspended_(max_suspended) {}

    bool has_suspended() const noexcept { return suspended_count_.load(std::memory_order_relaxed) > 0; }
    std::size_t size();

    /// Counts the calls of `wake_blocked`. Read it before looking for room, and pass it to `block`.
    std::uint64_t round();

    /// Returns false at the deadline.
    bool block(std::uint64_t round_seen, clock::time_point deadline);
    void wake_blocked() noexcept;

    /// Puts a job in the phase `outside` at the end of the line. A full line leaves its callable alone.
    bool suspend(const arrival& task);

    /// Does nothing if it is not in line.
    void remove(job_details& waiter) noexcept;

    /// Offers the first in line to `serve`, again and again, until that returns false. One thread does this
    /// at a time, which keeps the order; another that calls meanwhile only makes it go round once more.
    void serve_line(const std::function<bool(job&)>& serve) noexcept;

private:
    void remove_locked(job_details& waiter) noexcept;

    const std::size_t max_suspended_;
    platform::atomic<std::size_t> suspended_count_{0};

    alignas(platform::cache_line) platform::mutex mutex_;
    platform::condition_variable woken_;
    std::uint64_t round_ = 0;
    std::size_t blocked_ = 0;
    std::size_t promised_ = 0; ///< Places in line kept for jobs that are being given their callables.
    bool serving_ = false;
    bool serve_again_ = false;

    /// Holds a reference to each job.
    boost::intrusive::list<job_details,
                           boost::intrusive::member_hook<job_details, boost::intrusive::list_member_hook<>,
                                                         &job_details::waiting_hook>>
        line_;
};

} // namespace bellows::detail
