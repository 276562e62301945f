#include "platform/system.hpp"

#include <sys/mman.h>

#include <new>

namespace bellows::detail::platform {

void* allocate_pages(std::size_t size) {
    // Populating at once costs two thirds of taking the faults one by one.
    void* const pages =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return pages;
}

void free_pages(void* pages, std::size_t size) noexcept { munmap(pages, size); }

} // namespace bellows::detail::platform
