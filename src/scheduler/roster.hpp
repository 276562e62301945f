#pragma once

#include "scheduler/handler_queues.hpp"
#include "scheduler/rules.hpp"
#include "scheduler/worker.hpp"

#include <boost/intrusive/list.hpp>

#include <memory>
#include <span>
#include <vector>

namespace bellows::detail {

/// A pool's workers: their records, how many there are, and how many there may be.
class worker_roster {
public:
    worker_roster(const limits& initial, const handler_queues& handlers) noexcept
        : growth_(initial.growth), handlers_(handlers) {
        set_limits(initial);
    }

    // From any thread, as of a moment ago.

    std::size_t threads() const noexcept { return thread_count_.load(std::memory_order_relaxed); }
    std::size_t attached_threads() const noexcept { return attached_count_.load(std::memory_order_relaxed); }
    std::size_t members() const noexcept { return threads() + attached_threads(); }

    // seq_cst, paired with count(): see `outstanding_work::started`.
    bool has_no_thread() const noexcept { return thread_count_.load(std::memory_order_seq_cst) == 0; }

    /// Leaves out what only retirement needs.
    limits placement_limits(std::size_t capacity) const noexcept {
        return {.core = core_.load(std::memory_order_relaxed),
                .max = max_.load(std::memory_order_relaxed),
                .capacity = capacity,
                .growth = growth_};
    }

    // Under the scheduler's mutex.

    const limits& current_limits() const noexcept { return limits_; }

    void set_limits(const limits& wanted) noexcept {
        limits_ = wanted;
        core_.store(wanted.core, std::memory_order_relaxed);
        max_.store(wanted.max, std::memory_order_relaxed);
    }

    /// Counts a worker that has yet to start. Throws `std::bad_alloc`.
    worker& enlist(worker_kind kind) {
        if (free_records_.empty()) {
            const std::size_t index = records_.size();
            free_records_.push_back(*records_.emplace_back(std::make_unique<worker>(handlers_, index)));
        }
        worker& recruit = free_records_.back();
        free_records_.pop_back();
        recruit.kind = kind;
        recruit.status = membership::starting;
        count(kind, +1);
        ++starting_;
        return recruit;
    }

    /// One of these two follows `enlist`.
    void begin_serving(worker& recruit) noexcept {
        recruit.status = membership::serving;
        --starting_;
    }

    void strike_off(worker& recruit) noexcept {
        count(recruit.kind, -1);
        --starting_;
        recycle(recruit);
    }

    void count(worker_kind kind, std::ptrdiff_t change) noexcept {
        // seq_cst, paired with has_no_thread().
        (kind == worker_kind::attached ? attached_count_ : thread_count_)
            .fetch_add(static_cast<std::size_t>(change), std::memory_order_seq_cst);
    }

    /// For a worker that is no longer counted.
    void recycle(worker& record) noexcept {
        record.status = membership::gone;
        free_records_.push_back(record);
    }

    bool has_starting() const noexcept { return starting_ > 0; }

    void note_size() noexcept { largest_ = std::max(largest_, members()); }
    std::size_t largest() const noexcept { return largest_; }

    /// Those of workers that have gone too.
    std::span<const std::unique_ptr<worker>> records() const noexcept { return records_; }

private:
    // Seldom written, so readers keep these lines.
    alignas(platform::cache_line) platform::atomic<std::size_t> thread_count_{0};
    platform::atomic<std::size_t> attached_count_{0};
    platform::atomic<std::size_t> core_{0};
    platform::atomic<std::size_t> max_{0};
    const growth_rule growth_;

    limits limits_;
    const handler_queues& handlers_;
    std::vector<std::unique_ptr<worker>> records_;
    boost::intrusive::list<worker> free_records_;
    std::size_t starting_ = 0;
    std::size_t largest_ = 0;
};

} // namespace bellows::detail
