// Clocks and sleeping. std::chrono::steady_clock is CLOCK_MONOTONIC on Linux.

#include "platform/system.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <system_error>

namespace bellows::detail::platform {
namespace {

/// Never zero, which would disarm a timerfd.
timespec to_timespec(clock::time_point when) noexcept {
    const std::int64_t nanoseconds = std::max<std::int64_t>(when.time_since_epoch().count(), 1);
    return {.tv_sec = nanoseconds / std::nano::den, .tv_nsec = nanoseconds % std::nano::den};
}

clock::time_point read_clock(clockid_t which) noexcept {
    timespec time{};
    clock_gettime(which, &time);
    return clock::time_point(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

} // namespace

clock::time_point now() noexcept { return read_clock(CLOCK_MONOTONIC); }
clock::time_point coarse_now() noexcept { return read_clock(CLOCK_MONOTONIC_COARSE); }

void wait_on(const atomic<std::uint32_t>& word, std::uint32_t expected, clock::time_point deadline) noexcept {
    // Only the bitset form takes an absolute time.
    const timespec until = to_timespec(deadline);
    syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == never ? nullptr : &until,
            nullptr, FUTEX_BITSET_MATCH_ANY);
}

void wake(const atomic<std::uint32_t>* word) noexcept { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1); }

struct alarm::state {
    int descriptor = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
};

alarm::alarm() : state_(std::make_unique<state>()) {
    if (state_->descriptor < 0) throw std::system_error(errno, std::generic_category(), "timerfd_create");
}

alarm::~alarm() { close(state_->descriptor); }

void alarm::set(clock::time_point when) noexcept {
    const itimerspec setting{.it_interval = {}, .it_value = when == never ? timespec{} : to_timespec(when)};
    timerfd_settime(state_->descriptor, TFD_TIMER_ABSTIME, &setting, nullptr);
}

void alarm::wait() noexcept {
    std::uint64_t rings = 0;
    [[maybe_unused]] const ssize_t size = read(state_->descriptor, &rings, sizeof rings);
}

} // namespace bellows::detail::platform
