#pragma once

// As much of std::atomic, std::mutex and std::condition_variable as the library uses.

#include "checker/simulation.hpp"

#include <cstring>
#include <functional>
#include <mutex>

namespace bellows::model {

template <class T>
class atomic {
public:
    using order = std::memory_order;

    atomic(T value = {}) noexcept : word_(bits_of(value)) {}

    T load(order how, place where = place::current()) const noexcept {
        return value_of(word_.load(how, where));
    }

    void store(T value, order how, place where = place::current()) noexcept {
        word_.store(bits_of(value), how, where);
    }

    T exchange(T value, order how, place where = place::current()) noexcept {
        return modify([](T, T next) { return next; }, value, how, where);
    }

    T fetch_add(T value, order how, place where = place::current()) noexcept {
        return modify(std::plus(), value, how, where);
    }

    T fetch_sub(T value, order how, place where = place::current()) noexcept {
        return modify(std::minus(), value, how, where);
    }

    T fetch_and(T value, order how, place where = place::current()) noexcept {
        return modify(std::bit_and(), value, how, where);
    }

    T fetch_or(T value, order how, place where = place::current()) noexcept {
        return modify(std::bit_or(), value, how, where);
    }

    T fetch_xor(T value, order how, place where = place::current()) noexcept {
        return modify(std::bit_xor(), value, how, where);
    }

    bool compare_exchange_strong(T& expected, T desired, order success,
                                 order failure = std::memory_order_relaxed,
                                 place where = place::current()) noexcept {
        std::uint64_t seen = bits_of(expected);
        const bool swapped = word_.compare_exchange(seen, bits_of(desired), success, failure, where);
        expected = value_of(seen);
        return swapped;
    }

    bool compare_exchange_weak(T& expected, T desired, order success,
                               order failure = std::memory_order_relaxed,
                               place where = place::current()) noexcept {
        return choose(8) != 0 && compare_exchange_strong(expected, desired, success, failure, where);
    }

    T latest() const noexcept { return value_of(word_.latest()); }

private:
    static std::uint64_t bits_of(T value) noexcept {
        std::uint64_t bits = 0;
        std::memcpy(&bits, &value, sizeof(T));
        return bits;
    }

    static T value_of(std::uint64_t bits) noexcept {
        T value;
        std::memcpy(&value, &bits, sizeof(T));
        return value;
    }

    template <class Change>
    T modify(Change change, T operand, order how, place where) noexcept {
        step();
        const T before = latest();
        word_.replace(bits_of(change(before, operand)), how, where);
        return before;
    }

    word word_;
};

class mutex {
public:
    mutex() = default;
    mutex(const mutex&) = delete;
    mutex& operator=(const mutex&) = delete;

    void lock();
    bool try_lock();
    void unlock();

private:
    friend class condition_variable;
    void take();
    void unlock_without_a_step();

    bool locked_ = false;
};

class condition_variable {
public:
    void notify_all();

    template <class Predicate>
    bool wait_until(std::unique_lock<mutex>& lock, clock::time_point deadline, Predicate done) {
        while (!done()) {
            if (deadline != detail::never && now() >= deadline) return false;
            sleep(*lock.mutex(), deadline);
        }
        return true;
    }

    template <class Predicate>
    void wait(std::unique_lock<mutex>& lock, Predicate done) {
        wait_until(lock, detail::never, done);
    }

private:
    void sleep(mutex& held, clock::time_point deadline);
};

} // namespace bellows::model
