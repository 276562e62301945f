#pragma once

// Simulated threads, time and memory. Relacy is behind these declarations because its headers define macros
// and a global operator new that the library's sources could not be compiled with.

#include <bellows/duration.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <source_location>

namespace bellows::model {

using place = std::source_location;

inline constexpr std::size_t most_threads = 8;

/// Which switch is on in the mutated copy of the library, counted from 1.
inline int active_mutation = 0;

/// The executions to explore. A seed determines all the choices of one.
struct exploration {
    std::uint64_t first_seed = 1;
    std::uint64_t executions = 1;
    bool traced = false;
};

// threads.cpp

/// Runs `body` on a simulated thread, once for each seed. The first failure ends the process.
void explore(void (*body)(), const exploration& wanted);

[[noreturn]] void fail(const char* what, place where = place::current());

inline void check(bool holds, const char* promise, place where = place::current()) {
    if (!holds) fail(promise, where);
}

/// Prints one step of a traced execution.
void trace(const char* what, const void* object, std::uint64_t value, place where);

/// Any number below `count`.
unsigned choose(unsigned count);

void spawn(std::function<void()> body);

/// Slots are reused, and ids are not.
std::size_t thread_slot();
std::uint64_t thread_id();

/// A point where the calling thread may be pre-empted.
void step();

/// Lets the other threads go first.
void give_way();

/// These two order no memory, so a scenario can wait with them and hide no race.
void sleep_on(const void* key, clock::time_point deadline = detail::never);
void wake_all(const void* key);

/// Each reading moves the clock on.
clock::time_point now();

// system.cpp

/// How many of the next calls of `platform::start_thread` fail.
inline unsigned starts_to_refuse = 0;

// memory.cpp

void begin_tracking_memory();

/// Fails if anything was leaked.
void end_tracking_memory();

/// What precedes a `release` of an object happens before what follows a later `acquire` of it.
void release(const void* object);
void acquire(const void* object);

/// Both fail on a data race or on freed memory. Only the heap is watched.
void note_read(const void* address, const void* instruction);
void note_write(const void* address, const void* instruction);

void* allocate(std::size_t size, std::size_t alignment);
void deallocate(void* block, const void* instruction);

// word.cpp

/// One of Relacy's atomics: a load returns any recent value that its ordering allows.
class word {
public:
    explicit word(std::uint64_t value);
    word(const word&) = delete;
    word& operator=(const word&) = delete;
    ~word();

    std::uint64_t load(std::memory_order order, place where) const;
    void store(std::uint64_t value, std::memory_order order, place where);

    /// A read-modify-write. It has no `step` of its own, so `value` may be computed from `latest`.
    void replace(std::uint64_t value, std::memory_order order, place where);

    bool compare_exchange(std::uint64_t& expected, std::uint64_t desired, std::memory_order success,
                          std::memory_order failure, place where);

    /// What the kernel would see.
    std::uint64_t latest() const;

private:
    struct state;
    state* state_;
};

} // namespace bellows::model
