#pragma once

#include "platform/system.hpp"

#include <algorithm>
#include <cstdint>

namespace bellows::detail::platform {

inline bool has_other_cpus() {
    static const bool answer = usable_cpus() > 1;
    return answer;
}

inline void pause(unsigned times) noexcept {
    for (unsigned i = 0; i < times; ++i) pause();
}

/// A store would take the cache line from every reader even if it changed nothing.
template <class T>
void store_if_changed(atomic<T>& variable, T value,
                      std::memory_order order = std::memory_order_relaxed) noexcept {
    if (variable.load(std::memory_order_relaxed) != value) variable.store(value, order);
}

/// After losing a race. Two threads that take turns at one cache line move it every time; stepping back for a
/// while lets the winner run at full speed, which is faster for both.
[[gnu::noinline]] inline void back_off(unsigned races_lost) noexcept {
    constexpr unsigned first_pauses = 128; // About 3 µs.
    constexpr unsigned most_doublings = 3;
    pause(first_pauses << std::min(races_lost - 1, most_doublings));
}

/// Locks a busy mutex that is only held for a moment, backing off before it sleeps.
inline std::unique_lock<mutex> lock_briefly(mutex& busy) noexcept {
    constexpr unsigned most_tries = 4;
    std::unique_lock lock(busy, std::try_to_lock);
    for (unsigned tries = 1; !lock && tries <= most_tries; ++tries) {
        back_off(tries);
        static_cast<void>(lock.try_lock());
    }
    if (!lock) lock.lock();
    return lock;
}

/// Waits for another thread to finish a step of a few instructions. It ends in yielding, since that thread
/// may need this CPU.
template <class Predicate>
[[gnu::noinline]] void spin_until(Predicate done) noexcept {
    constexpr unsigned looks_before_yielding = 32;
    for (unsigned looks = 0; !done(); ++looks) looks < looks_before_yielding ? pause() : yield();
}

/// Holds a one-byte lock, for a few instructions on an object that has no room for a mutex.
class spin_lock {
public:
    // acquire and release, paired with each other, as in any lock.
    explicit spin_lock(atomic<bool>& locked) noexcept : locked_(locked) {
        const auto try_lock = [&locked] { return !locked.exchange(true, std::memory_order_acquire); };
        if (!try_lock()) spin_until(try_lock);
    }

    spin_lock(const spin_lock&) = delete;
    spin_lock& operator=(const spin_lock&) = delete;
    ~spin_lock() { locked_.store(false, std::memory_order_release); }

private:
    atomic<bool>& locked_;
};

/// Where one thread sleeps. Wake-ups carry bits that say why, and are kept until it looks.
class parker {
public:
    /// The parker may be destroyed as soon as its thread has seen `reasons`.
    void unpark(std::uint32_t reasons = 1) noexcept {
        const atomic<std::uint32_t>* const address = &word_;
        // release, paired with the exchange in park_until(): the sleeper sees what it was woken for.
        if (word_.fetch_or(reasons, std::memory_order_release) & sleeping_bit) wake(address);
    }

    /// Returns the reasons given since the last call; none at the deadline.
    std::uint32_t park_until(clock::time_point deadline) noexcept {
        std::uint32_t empty = 0;
        if (word_.compare_exchange_strong(empty, sleeping_bit, std::memory_order_relaxed)) {
            do wait_on(word_, sleeping_bit, deadline);
            while (word_.load(std::memory_order_relaxed) == sleeping_bit &&
                   (deadline == never || now() < deadline));
        }
        // acquire, paired with unpark().
        return word_.exchange(0, std::memory_order_acquire) & ~sleeping_bit;
    }

private:
    static constexpr std::uint32_t sleeping_bit = 1U << 31;

    atomic<std::uint32_t> word_{0};
};

/// Decides whether to spin before sleeping. Each spin that does not pay quadruples the number that are
/// skipped, so a quiet pool burns next to nothing and a busy one soon spins again.
class spin_habit {
public:
    /// Must outlast a wake-up (20 to 40 µs on a virtual machine), or two threads that answer each other never
    /// find one another awake.
    static constexpr std::chrono::microseconds limit{50};

    bool should_spin() noexcept {
        if (skips_left_ == 0) return true;
        --skips_left_;
        return false;
    }

    void paid() noexcept { penalty_ = 0; }

    void wasted() noexcept {
        skips_left_ = penalty_;
        penalty_ = std::min(4 * penalty_ + 3, most_skips);
    }

    /// After a wait of `time`. One far beyond the limit shows, without trying, that spinning still does not
    /// pay.
    void slept(clock::duration time) noexcept {
        const bool was_wasted_twice = penalty_ > 3;
        if (was_wasted_twice && time > 10 * limit) skips_left_ = std::max(skips_left_, 1U);
    }

private:
    static constexpr unsigned most_skips = 255;

    unsigned skips_left_ = 0;
    unsigned penalty_ = 0;
};

/// Spins for at most `limit`, if there is another CPU and `habit` says that it pays. Returns whether it did.
template <class Predicate>
bool spin_briefly(spin_habit& habit, clock::duration limit, Predicate done) noexcept {
    if (!has_other_cpus() || !habit.should_spin()) return false;
    for (const clock::time_point start = now(); !done(); pause(2)) {
        if (now() - start < limit) continue;
        habit.wasted();
        return false;
    }
    habit.paid();
    return true;
}

/// `condition.wait`, with a deadline that may be `never`. Returns `done()`.
template <class Predicate>
bool wait_until(condition_variable& condition, std::unique_lock<mutex>& lock, clock::time_point deadline,
                Predicate done) {
    if (deadline != never) return condition.wait_until(lock, deadline, done);
    condition.wait(lock, done);
    return true;
}

} // namespace bellows::detail::platform
