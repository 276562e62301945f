#pragma once

#include <bellows/detail/platform/sync.hpp>
#include <bellows/detail/queue/work.hpp>

#include <cstdint>

namespace bellows::detail {

/// One place in a segmented queue.
struct alignas(platform::cache_line) cell {
    /// The item's time stamp, above the segment's parity. Every cell is written on every use of its segment,
    /// so a parity that flips with each use tells a published item from the previous one with no clearing.
    platform::atomic<std::uint64_t> published{0};
    work item;
};

/// An empty cell that already counts as queued, so that its consumer waits for it. Left empty, it is a hole,
/// which consumers skip.
struct claimed_cell {
    cell* target;
    std::uint64_t word;

    /// Builds the item and publishes the cell, also if building throws.
    template <class Builder>
    [[gnu::always_inline]] void fill(const Builder& build) const {
        struct publish_on_exit {
            claimed_cell self;
            // release, paired with segmented_queue::wait_for_publication(): the consumer sees the whole item.
            ~publish_on_exit() { self.target->published.store(self.word, std::memory_order_release); }
        } const guard{*this};
        build(target->item);
    }
};

} // namespace bellows::detail
