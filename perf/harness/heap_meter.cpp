// Counting operator new would not do: Asio calls aligned_alloc itself, and Bellows maps its segments.

#include "harness/heap_meter.hpp"

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

namespace {

std::atomic<std::size_t> calls{0};

void* counted(void* block) {
    calls.fetch_add(1, std::memory_order_relaxed);
    return block;
}

} // namespace

extern "C" {

void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept { return counted(__libc_malloc(size)); }
void* calloc(std::size_t count, std::size_t size) noexcept { return counted(__libc_calloc(count, size)); }
void* realloc(void* block, std::size_t size) noexcept { return counted(__libc_realloc(block, size)); }

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
    return counted(__libc_memalign(alignment, size));
}

void* mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset) noexcept {
    return counted(mmap64(address, size, protection, flags, file, offset));
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
    *block = aligned_alloc(alignment, size);
    return *block != nullptr ? 0 : ENOMEM;
}
}

std::size_t perf::allocations() { return calls.load(std::memory_order_relaxed); }

std::size_t perf::resident_bytes() {
    malloc_trim(0);
    std::size_t mapped_pages = 0, resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    return resident_pages * static_cast<std::size_t>(getpagesize());
}
