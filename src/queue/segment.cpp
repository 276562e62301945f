#include "queue/segment.hpp"

#include <new>
#include <utility>

namespace bellows::detail {

segment& segment_store::acquire() {
    segment* fresh = nullptr;
    {
        const std::lock_guard lock(mutex_);
        if (spares_) {
            fresh = std::exchange(spares_, spares_->next);
            spare_count_.fetch_sub(1, std::memory_order_relaxed);
        }
    }
    if (!fresh) fresh = ::new (platform::allocate_pages(sizeof(segment))) segment;
    fresh->holds.store(segment_slots, std::memory_order_relaxed);
    fresh->parity ^= 1;
    fresh->next = nullptr;
    return *fresh;
}

void segment_store::release(segment& used, std::uint64_t count) noexcept {
    // acq_rel, paired with the other releases: no cell is overwritten while a consumer still reads it.
    if (used.holds.fetch_sub(count, std::memory_order_acq_rel) != count) return;
    const std::lock_guard lock(mutex_);
    used.next = std::exchange(spares_, &used);
    spare_count_.fetch_add(1, std::memory_order_relaxed);
}

void segment_store::trim(std::size_t keep) noexcept {
    while (spare_count_.load(std::memory_order_relaxed) > keep) {
        std::unique_lock lock(mutex_);
        if (!spares_) return;
        segment& surplus = *std::exchange(spares_, spares_->next);
        spare_count_.fetch_sub(1, std::memory_order_relaxed);
        lock.unlock();
        destroy(surplus);
    }
}

void segment_store::destroy(segment& unused) noexcept {
    unused.~segment();
    platform::free_pages(&unused, sizeof(segment));
}

} // namespace bellows::detail
