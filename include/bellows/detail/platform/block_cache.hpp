#pragma once

#include <bellows/detail/config.hpp>

#include <cstddef>
#include <new>

namespace bellows::detail {

/// Recycled memory for objects that one thread makes and another frees, which is the pattern that `malloc`
/// serves worst. Alignment is that of `operator new`.
BELLOWS_DECL void* allocate_block(std::size_t size);
BELLOWS_DECL void free_block(void* block, std::size_t size) noexcept;

/// A base class that makes `new` and `delete` use blocks.
struct block_allocated {
    // An unsized form of delete would be preferred to the sized one, and lose the size.
    // NOLINTNEXTLINE(misc-new-delete-overloads)
    static void* operator new(std::size_t size) { return allocate_block(size); }
    static void operator delete(void* block, std::size_t size) noexcept { free_block(block, size); }

    static void* operator new(std::size_t size, std::align_val_t align) {
        return ::operator new(size, align);
    }
    static void operator delete(void* block, std::align_val_t align) noexcept {
        ::operator delete(block, align);
    }
};

/// A standard allocator over blocks.
template <class T>
struct block_allocator {
    using value_type = T;

    block_allocator() = default;

    template <class U>
    constexpr block_allocator(const block_allocator<U>&) noexcept {}

    T* allocate(std::size_t count) {
        if constexpr (alignof(T) > __STDCPP_DEFAULT_NEW_ALIGNMENT__)
            return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{alignof(T)}));
        else
            return static_cast<T*>(allocate_block(count * sizeof(T)));
    }

    void deallocate(T* block, std::size_t count) noexcept {
        if constexpr (alignof(T) > __STDCPP_DEFAULT_NEW_ALIGNMENT__)
            ::operator delete(block, std::align_val_t{alignof(T)});
        else
            free_block(block, count * sizeof(T));
    }

    friend bool operator==(const block_allocator&, const block_allocator&) = default;
};

} // namespace bellows::detail
