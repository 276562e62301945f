// conda-forge's jemalloc replaces free but not aligned_alloc, so Asio would give it blocks that are glibc's.

#include <cstdlib>
#include <malloc.h>

extern "C" void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
    return memalign(alignment, size);
}
