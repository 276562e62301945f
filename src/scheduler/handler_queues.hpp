#pragma once

#include "queue/segmented_queue.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

namespace bellows::detail {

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
