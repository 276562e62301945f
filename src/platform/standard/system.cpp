// The seam in standard C++ alone. It cannot name or place threads, size stacks, or tell a worker that
// computes from one that is blocked: every worker that holds up the queue counts as blocked.

#include "platform/system.hpp"

#include "platform/std_thread.hpp"
#include "platform/waiting.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <stdexcept>
#include <thread>

namespace bellows::detail::platform {
namespace {

/// std::atomic::wait has no deadline, so sleepers share condition variables by address.
struct waiting_place {
    mutex guard;
    condition_variable woken;
};

waiting_place& place_of(const void* word) noexcept {
    // Never destroyed, since threads may outlive `main`.
    constexpr std::size_t count = 61;
    alignas(waiting_place) static std::byte storage[sizeof(std::array<waiting_place, count>)];
    static auto& places = *new (storage) std::array<waiting_place, count>;
    return places[std::hash<const void*>()(word) % count];
}

} // namespace

clock::time_point now() noexcept { return clock::now(); }
clock::time_point coarse_now() noexcept { return now(); }

void wait_on(const atomic<std::uint32_t>& word, std::uint32_t expected, clock::time_point deadline) noexcept {
    waiting_place& place = place_of(&word);
    std::unique_lock lock(place.guard);
    wait_until(place.woken, lock, deadline, [&] { return word.load(std::memory_order_relaxed) != expected; });
}

void wake(const atomic<std::uint32_t>* word) noexcept {
    waiting_place& place = place_of(word);
    const std::lock_guard lock(place.guard);
    place.woken.notify_all();
}

struct alarm::state {
    mutex guard;
    condition_variable moved;
    clock::time_point when = never;
};

alarm::alarm() : state_(std::make_unique<state>()) {}
alarm::~alarm() = default;

void alarm::set(clock::time_point when) noexcept {
    const std::lock_guard lock(state_->guard);
    state_->when = when;
    state_->moved.notify_one();
}

void alarm::wait() noexcept {
    std::unique_lock lock(state_->guard);
    for (clock::time_point when = state_->when;
         wait_until(state_->moved, lock, when, [&] { return state_->when != when; });)
        when = state_->when;
    state_->when = never;
}

void* allocate_pages(std::size_t size) { return ::operator new(size, std::align_val_t{cache_line}); }

void free_pages(std::size_t, std::span<void*> blocks) noexcept {
    for (void* each : blocks) ::operator delete(each, std::align_val_t{cache_line});
}

std::size_t usable_cpus() { return std::max(std::thread::hardware_concurrency(), 1U); }

std::unique_ptr<thread> start_thread(std::size_t, std::function<void()> body) {
    return std::make_unique<std_thread>([](std::function<void()> run) { return std::thread(std::move(run)); },
                                        std::move(body));
}

struct thread_environment::state {};

thread_environment::thread_environment(const std::vector<unsigned>& affinity,
                                       const std::optional<std::vector<int>>& blocked_signals,
                                       std::size_t stack_size) {
    if (!affinity.empty() || blocked_signals || stack_size != 0)
        throw std::invalid_argument(
            "bellows: affinity, blocked_signals and stack_size need the Linux platform; "
            "leave them unset, or use thread_factory");
}

thread_environment::~thread_environment() = default;

// These are members because the Linux ones need state.
// NOLINTBEGIN(readability-convert-member-functions-to-static)
void thread_environment::enter() const noexcept {}
std::chrono::nanoseconds thread_probe::cpu_time() const noexcept { return {}; }
bool thread_probe::is_runnable() const noexcept { return false; }
// NOLINTEND(readability-convert-member-functions-to-static)

void name_this_thread(const std::string&, const std::string&) noexcept {}

thread_probe thread_probe::of_this_thread() noexcept { return {}; }

} // namespace bellows::detail::platform
