// Where the compiled code's allocations and plain accesses arrive. The library is compiled with
// -fsanitize=thread but linked with these functions rather than ThreadSanitizer's, so it needs no annotation.

#include "checker/simulation.hpp"

#include <new>

using namespace bellows::model;

namespace {

/// The standard library's own atomics, in shared_ptr and stop_source, order memory but are not explored.
template <class T, class Change>
T change_atomically(T* object, int order, Change change) {
    const bool orders_memory = order != __ATOMIC_RELAXED;
    if (orders_memory && order != __ATOMIC_RELEASE) acquire(object);
    if (orders_memory && order != __ATOMIC_ACQUIRE) release(object);
    const T before = *object;
    *object = static_cast<T>(change(before));
    return before;
}

template <class T>
T load_atomically(const T* object, int order) {
    if (order != __ATOMIC_RELAXED) acquire(object);
    return *object;
}

bool swap_atomically(int* object, int* expected, int desired, int success, int failure) {
    if (*object != *expected) {
        *expected = load_atomically(object, failure);
        return false;
    }
    change_atomically(object, success, [=](int) { return desired; });
    return true;
}

} // namespace

#define BELLOWS_CALLER __builtin_return_address(0)

void* operator new(std::size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t to) {
    return allocate(size, static_cast<std::size_t>(to));
}
void operator delete(void* block) noexcept { deallocate(block, BELLOWS_CALLER); }
void operator delete(void* block, std::size_t) noexcept { deallocate(block, BELLOWS_CALLER); }
void operator delete(void* block, std::align_val_t) noexcept { deallocate(block, BELLOWS_CALLER); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
    deallocate(block, BELLOWS_CALLER);
}

extern "C" {

#define BELLOWS_ACCESS_HOOKS(size)                                                                           \
    void __tsan_read##size(void* address) { note_read(address, BELLOWS_CALLER); }                            \
    void __tsan_write##size(void* address) { note_write(address, BELLOWS_CALLER); }

BELLOWS_ACCESS_HOOKS(1)
BELLOWS_ACCESS_HOOKS(2)
BELLOWS_ACCESS_HOOKS(4)
BELLOWS_ACCESS_HOOKS(8)
BELLOWS_ACCESS_HOOKS(16)

void __tsan_init() {}
void __tsan_read_range(void* address, std::size_t) { note_read(address, BELLOWS_CALLER); }
void __tsan_write_range(void* address, std::size_t) { note_write(address, BELLOWS_CALLER); }

void __tsan_vptr_update(void** address, void* table) {
    if (*address != table) note_write(static_cast<void*>(address), BELLOWS_CALLER);
}

// Only the guards of local statics are this size, and those may be read outside an execution.
char __tsan_atomic8_load(const char* object, int) { return *object; }

int __tsan_atomic32_load(const int* object, int order) { return load_atomically(object, order); }

void __tsan_atomic32_store(int* object, int value, int order) {
    change_atomically(object, order, [=](int) { return value; });
}

int __tsan_atomic32_exchange(int* object, int value, int order) {
    return change_atomically(object, order, [=](int) { return value; });
}

int __tsan_atomic32_fetch_add(int* object, int value, int order) {
    return change_atomically(object, order, [=](int before) { return before + value; });
}

int __tsan_atomic32_fetch_sub(int* object, int value, int order) {
    return __tsan_atomic32_fetch_add(object, -value, order);
}

bool __tsan_atomic32_compare_exchange_strong(int* object, int* expected, int desired, int success,
                                             int failure) {
    return swap_atomically(object, expected, desired, success, failure);
}

bool __tsan_atomic32_compare_exchange_weak(int* object, int* expected, int desired, int success,
                                           int failure) {
    return swap_atomically(object, expected, desired, success, failure);
}
}
