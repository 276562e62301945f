#pragma once

#include "queue/segmented_queue.hpp"

#include <bellows/detail/scheduler/errand.hpp>

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace bellows::detail {

/// Errands, first in, first out.
class errand_queue {
public:
    void push(errand& item) noexcept {
        const std::unique_lock lock = platform::lock_briefly(mutex_);
        item.next_errand_ = nullptr;
        (first_ ? last_->next_errand_ : first_) = &item;
        last_ = &item;
        // seq_cst, paired with empty(): see `wake_state`.
        size_.fetch_add(1, std::memory_order_seq_cst);
    }

    errand* pop() noexcept {
        const std::unique_lock lock = platform::lock_briefly(mutex_);
        if (!first_) return nullptr;
        size_.fetch_sub(1, std::memory_order_relaxed);
        return std::exchange(first_, first_->next_errand_);
    }

    // seq_cst, paired with push().
    bool empty() const noexcept { return size_.load(std::memory_order_seq_cst) == 0; }

    /// How many threads the errands could keep busy, counted up to `enough`.
    std::size_t width(std::size_t enough) noexcept {
        const std::lock_guard lock(mutex_);
        std::size_t total = 0;
        for (const errand* each = first_; each && total < enough; each = each->next_errand_)
            total += each->width();
        return total;
    }

private:
    alignas(platform::cache_line) platform::atomic<std::size_t> size_{0};
    platform::mutex mutex_;
    errand* first_ = nullptr;
    errand* last_ = nullptr;
};

/// Where handlers wait. Those from outside the pool share one queue. Those that a worker posts go to its
/// shard, so that workers which feed themselves write no common cache line; any worker may take from any
/// shard. There is a shard for each CPU rather than each thread, so idle threads cost a search nothing.
class handler_queues {
public:
    static constexpr std::size_t most_shards = 64;

    handler_queues(segment_store& store, std::size_t cpus) {
        const std::size_t count = 1 + std::clamp<std::size_t>(cpus, 2, most_shards);
        for (std::size_t i = 0; i < count; ++i) queues_.push_back(std::make_unique<segmented_queue>(store));
    }

    segmented_queue& common() const noexcept { return *queues_.front(); }
    std::size_t shard_count() const noexcept { return queues_.size() - 1; }
    segmented_queue& shard(std::size_t index) const noexcept { return *queues_[1 + index]; }
    std::span<const std::unique_ptr<segmented_queue>> all() const noexcept { return queues_; }

    bool empty() const noexcept {
        return std::ranges::all_of(queues_, [](const auto& queue) { return queue->empty(); });
    }

    std::size_t size() const noexcept {
        std::size_t total = 0;
        for (const auto& queue : queues_) total += queue->size();
        return total;
    }

private:
    std::vector<std::unique_ptr<segmented_queue>> queues_;
};

} // namespace bellows::detail
