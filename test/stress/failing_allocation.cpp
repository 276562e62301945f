#include "stress/failing_allocation.hpp"

#include "stress/settings.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <thread>
#include <utility>

#if !BELLOWS_TEST_TSAN

namespace {

thread_local std::size_t allocations_until_failure = 0;

void* allocate(std::size_t size, std::align_val_t alignment) {
    void* memory = nullptr;
    const bool fails = allocations_until_failure > 0 && --allocations_until_failure == 0;
    if (fails ||
        posix_memalign(&memory, std::max(static_cast<std::size_t>(alignment), sizeof(void*)), size) != 0)
        throw std::bad_alloc();
    return memory;
}

} // namespace

void* operator new(std::size_t size) { return allocate(size, std::align_val_t{alignof(std::max_align_t)}); }
void* operator new(std::size_t size, std::align_val_t alignment) { return allocate(size, alignment); }

// A thread's cache of blocks comes from here, and the thread does without if this fails.
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
    return allocations_until_failure > 0 ? nullptr : std::malloc(size);
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

bool bellows::test::with_failing_allocation(std::size_t failing, const std::function<void()>& action) {
    bool failed = false;
    std::thread([&] {
        allocations_until_failure = failing;
        action();
        failed = std::exchange(allocations_until_failure, 0) == 0;
    }).join();
    return failed;
}

#endif

// Boost 1.91's execution_context loses its service registry if its constructor runs out of memory. A context
// that we leaked would still be reported, by the memory that holds it.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" __attribute__((visibility("default"))) const char* __lsan_default_suppressions() {
    return "leak:boost::asio::execution_context::execution_context\n";
}
