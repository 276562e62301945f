#pragma once

#include <bellows/detail/platform/block_cache.hpp>

#include <memory>
#include <utility>

namespace bellows::detail {

/// The allocator to use where a user asked for `allocator`: the default one is replaced by blocks.
template <class Allocator>
Allocator or_blocks(const Allocator& allocator) noexcept {
    return allocator;
}

template <class T>
block_allocator<void> or_blocks(const std::allocator<T>&) noexcept {
    return {};
}

template <class T, class Allocator>
using rebound_traits = typename std::allocator_traits<Allocator>::template rebind_traits<T>;

/// `new T(args...)` in memory from `allocator`.
template <class T, class Allocator, class... Args>
T* allocate_object(const Allocator& allocator, Args&&... args) {
    typename rebound_traits<T, Allocator>::allocator_type typed(allocator);
    const auto give_back = [&typed](T* memory) { typed.deallocate(memory, 1); };
    std::unique_ptr<T, decltype(give_back)> memory(typed.allocate(1), give_back);
    ::new (static_cast<void*>(memory.get())) T(std::forward<Args>(args)...);
    return memory.release();
}

/// Undoes `allocate_object`. The allocator is copied first, so it may live inside the object.
template <class T, class Allocator>
void delete_object(const Allocator& allocator, T* object) noexcept {
    typename rebound_traits<T, Allocator>::allocator_type typed(allocator);
    object->~T();
    typed.deallocate(object, 1);
}

} // namespace bellows::detail
