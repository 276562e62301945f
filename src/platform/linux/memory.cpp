#include "platform/system.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace bellows::detail::platform {

void* allocate_pages(std::size_t size) {
    // Populating at once costs two thirds of taking the faults one by one.
    void* const pages =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return pages;
}

void free_pages(std::size_t size, std::span<void*> blocks) noexcept {
    // Each call interrupts every core that runs the process, so neighbours go together.
    std::ranges::sort(blocks);
    const auto are_apart = [size](void* block, void* next) {
        return static_cast<std::byte*>(block) + size != next;
    };
    for (auto first = blocks.begin(); first != blocks.end();) {
        const auto last = std::adjacent_find(first, blocks.end(), are_apart);
        const auto end = last == blocks.end() ? last : last + 1;
        munmap(*first, size * static_cast<std::size_t>(end - first));
        first = end;
    }
}

} // namespace bellows::detail::platform
