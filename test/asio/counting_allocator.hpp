#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace bellows::test {

struct allocation_counts {
    std::atomic<int> made{0};
    std::atomic<int> live{0};
};

template <class T>
struct counting_allocator {
    using value_type = T;

    explicit counting_allocator(allocation_counts& into) noexcept : counts(&into) {}

    template <class Other>
    counting_allocator(const counting_allocator<Other>& other) noexcept : counts(other.counts) {}

    T* allocate(std::size_t count) {
        ++counts->made;
        ++counts->live;
        return std::allocator<T>().allocate(count);
    }

    void deallocate(T* memory, std::size_t count) noexcept {
        --counts->live;
        std::allocator<T>().deallocate(memory, count);
    }

    friend bool operator==(const counting_allocator&, const counting_allocator&) = default;

    allocation_counts* counts;
};

} // namespace bellows::test
