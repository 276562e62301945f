// Each thread keeps a few free blocks of each size, and trades them by the half-shelf with a common depot.
// Shelves hold pointers rather than threading a list through the blocks, because a write to a block that
// another core has just filled costs more than all the rest.

#include <bellows/detail/platform/block_cache.hpp>

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <mutex>

namespace bellows::detail {
namespace {

constexpr std::size_t step = 64;
constexpr std::size_t stepped_classes = 8; // 64, 128, ... 512; then 1024, 2048 and 4096.
constexpr std::size_t class_count = stepped_classes + 3;
constexpr std::size_t largest_block = 4096;
constexpr std::size_t shelf_size = 64;
constexpr std::size_t depot_bytes = std::size_t{4} << 20; // For each class; the rest is freed.

constexpr std::size_t class_of(std::size_t size) noexcept {
    if (size <= step * stepped_classes) return (size - 1) / step;
    return stepped_classes - 1 +
           static_cast<std::size_t>(std::bit_width((size - 1) / (step * stepped_classes)));
}

constexpr std::size_t size_of(std::size_t size_class) noexcept {
    if (size_class < stepped_classes) return (size_class + 1) * step;
    return (step * stepped_classes) << (size_class + 1 - stepped_classes);
}

struct shelf {
    std::size_t count = 0;
    std::array<void*, shelf_size> blocks;
};

/// Never destroyed, since threads may outlive `main`. Its pages are not touched until they are used.
struct depot {
    std::mutex mutex;
    std::size_t count = 0;
    std::atomic<bool> stocked{false}; ///< Spares a growing program the mutex.
    std::array<void*, depot_bytes / step> blocks{};
};

constinit std::array<depot, class_count> depots;

[[gnu::noinline]] void refill(shelf& own, std::size_t size_class) noexcept {
    depot& common = depots[size_class];
    if (!common.stocked.load(std::memory_order_relaxed)) return;
    const std::lock_guard lock(common.mutex);
    own.count = std::min(common.count, shelf_size / 2);
    common.count -= own.count;
    common.stocked.store(common.count > 0, std::memory_order_relaxed);
    std::copy_n(common.blocks.data() + common.count, own.count, own.blocks.data());
}

[[gnu::noinline]] void spill(shelf& own, std::size_t size_class, std::size_t keep) noexcept {
    depot& common = depots[size_class];
    {
        const std::lock_guard lock(common.mutex);
        const std::size_t taken =
            std::min(own.count - keep, depot_bytes / size_of(size_class) - common.count);
        own.count -= taken;
        std::copy_n(own.blocks.data() + own.count, taken, common.blocks.data() + common.count);
        common.count += taken;
        common.stocked.store(common.count > 0, std::memory_order_relaxed);
    }
    while (own.count > keep) ::operator delete(own.blocks[--own.count]);
}

using shelves = std::array<shelf, class_count>;

constinit thread_local shelves* own_shelves = nullptr;
constinit thread_local bool thread_is_ending = false;

struct shelves_owner {
    shelves_owner() noexcept { own_shelves = new (std::nothrow) shelves; }
    shelves_owner(const shelves_owner&) = delete;
    shelves_owner& operator=(const shelves_owner&) = delete;

    ~shelves_owner() {
        thread_is_ending = true;
        if (!own_shelves) return;
        for (std::size_t each = 0; each < class_count; ++each) spill((*own_shelves)[each], each, 0);
        delete own_shelves;
        own_shelves = nullptr;
    }
};

[[gnu::noinline]] void make_shelves() noexcept { static thread_local const shelves_owner owner; }

/// Null once the thread's own variables are being destroyed, and if memory ran out.
inline shelf* shelf_for(std::size_t size_class) noexcept {
    if (!own_shelves && !thread_is_ending) [[unlikely]]
        make_shelves();
    return own_shelves ? &(*own_shelves)[size_class] : nullptr;
}

} // namespace

void* allocate_block(std::size_t size) {
    if (size == 0 || size > largest_block) return ::operator new(size);
    const std::size_t size_class = class_of(size);
    shelf* const own = shelf_for(size_class);
    if (own && own->count == 0) refill(*own, size_class);
    if (!own || own->count == 0) return ::operator new(size_of(size_class));

    void* const block = own->blocks[--own->count];
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    return block;
}

void free_block(void* block, std::size_t size) noexcept {
    shelf* const own = size == 0 || size > largest_block ? nullptr : shelf_for(class_of(size));
    if (!own) return ::operator delete(block);

    ASAN_POISON_MEMORY_REGION(block, size_of(class_of(size)));
    if (own->count == shelf_size) spill(*own, class_of(size), shelf_size / 2);
    own->blocks[own->count++] = block;
}

} // namespace bellows::detail
