#include "queue/segment.hpp"

#include <new>
#include <span>
#include <utility>

namespace bellows::detail {

segment& segment_store::acquire() {
    segment* fresh = take_spare();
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

segment* segment_store::take_spare() noexcept {
    const std::lock_guard lock(mutex_);
    if (!spares_) return nullptr;
    spare_count_.fetch_sub(1, std::memory_order_relaxed);
    return std::exchange(spares_, spares_->next);
}

void segment_store::trim(std::size_t keep) noexcept {
    const auto take_surplus = [&] {
        return spare_count_.load(std::memory_order_relaxed) > keep ? take_spare() : nullptr;
    };
    for (segment* surplus = take_surplus(); surplus;) {
        std::array<void*, 256> blocks{};
        std::size_t count = 0;
        for (; surplus && count < blocks.size(); surplus = take_surplus()) {
            surplus->~segment();
            blocks[count++] = surplus;
        }
        platform::free_pages(sizeof(segment), std::span(blocks).first(count));
    }
}

void segment_store::destroy(segment& unused) noexcept {
    unused.~segment();
    void* block = &unused;
    platform::free_pages(sizeof(segment), {&block, 1});
}

} // namespace bellows::detail
