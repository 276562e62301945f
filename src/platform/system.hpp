#pragma once

// The seam: every system call of the library is behind these declarations. linux/ implements them with the
// kernel's own calls, and standard/ with nothing but standard C++.

#include <bellows/detail/platform/sync.hpp>
#include <bellows/duration.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace bellows::detail::platform {

clock::time_point now() noexcept;

/// A cheaper reading, which may be a few milliseconds behind `now`.
clock::time_point coarse_now() noexcept;

/// Tells the processor that this is a spin loop.
void pause() noexcept;

void yield() noexcept;

/// Starts taking a cache line from other cores, ahead of a write to it.
inline void prefetch_for_write(const void* address) noexcept {
#if defined(__x86_64__)
    // The builtin would fetch it for reading, unless the whole library were built for one kind of processor.
    asm volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/// Sleeps while `word` equals `expected`, until `deadline` at most. It may return early.
void wait_on(const atomic<std::uint32_t>& word, std::uint32_t expected, clock::time_point deadline) noexcept;

/// Wakes the thread in `wait_on`. Only the address is used, so the word may be gone.
void wake(const atomic<std::uint32_t>* word) noexcept;

/// A wake-up call for one thread, which others can move without waking it.
class alarm {
public:
    /// Throws `std::system_error`.
    alarm();
    ~alarm();

    /// Replaces the time. One that has passed rings at once.
    void set(clock::time_point when) noexcept;

    /// Sleeps until it rings. It may return early.
    void wait() noexcept;

private:
    struct state;
    std::unique_ptr<state> state_;
};

/// Memory that goes back to the system when freed, aligned to a cache line. Throws `std::bad_alloc`.
void* allocate_pages(std::size_t size);

/// Frees several such blocks of one size, and may reorder the list.
void free_pages(std::size_t size, std::span<void*> blocks) noexcept;

/// The CPUs that the calling thread can keep busy, given its affinity and any quota. At least 1.
std::size_t usable_cpus();

/// A thread that must be joined or detached before this object is destroyed.
class thread {
public:
    virtual ~thread() = default;
    virtual void join() noexcept = 0;
    virtual void detach() noexcept = 0;
    virtual bool is_this_thread() const noexcept = 0;
};

/// A `stack_size` of 0 is the default. Throws `std::system_error`.
std::unique_ptr<thread> start_thread(std::size_t stack_size, std::function<void()> body);

/// What a new thread would otherwise inherit from whichever thread happened to start it.
class thread_environment {
public:
    /// Takes from the calling thread what is not given. Throws `std::invalid_argument`, naming the option.
    thread_environment(const std::vector<unsigned>& affinity,
                       const std::optional<std::vector<int>>& blocked_signals, std::size_t stack_size);
    ~thread_environment();

    /// Applies it to the calling thread.
    void enter() const noexcept;

private:
    struct state;
    std::unique_ptr<state> state_;
};

/// Shortens `name`, not `suffix`, if both do not fit.
void name_this_thread(const std::string& name, const std::string& suffix) noexcept;

/// Lets one thread see whether another is computing. Once that thread has exited the answers mean nothing,
/// but asking is harmless.
struct thread_probe {
    static thread_probe of_this_thread() noexcept;

    std::chrono::nanoseconds cpu_time() const noexcept;

    /// Whether it is running or only lacks a CPU. Slow.
    bool is_runnable() const noexcept;

    std::int64_t thread_id = 0;
    std::int64_t cpu_clock = 0;
};

} // namespace bellows::detail::platform
