#pragma once

// What a seed decides about one round: a pool's life from construction to destruction.

#include <bellows/options.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace bellows::test {

/// SplitMix64. Unlike the standard distributions, it gives the same choices with every standard library.
class dice {
public:
    explicit dice(std::uint64_t seed) noexcept : state_(seed) {}

    std::uint64_t roll() noexcept {
        std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
        return mixed ^ mixed >> 31;
    }

    std::size_t below(std::size_t limit) noexcept { return roll() % limit; }
    std::size_t between(std::size_t least, std::size_t most) noexcept {
        return least + below(most - least + 1);
    }
    bool one_in(std::size_t odds) noexcept { return below(odds) == 0; }

    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

    /// Any enumerator up to `last`.
    template <class Enum>
    Enum up_to(Enum last) noexcept {
        return static_cast<Enum>(below(static_cast<std::size_t>(last) + 1));
    }

    /// Short enough to race with whatever it limits.
    duration moment() noexcept { return std::chrono::microseconds(below(300)); }

private:
    std::uint64_t state_;
};

/// The remainder of a seed.
enum class shape : std::uint8_t { brief, flood, one_cpu, crowd };
inline constexpr std::size_t shape_count = 4;

enum class ending : std::uint8_t {
    join,
    shutdown,
    shutdown_now,
    stop,
    async_shutdown,
    destructor,
    destructor_in_handler,
    destructor_in_capture,
    destructor_on_expiry,
};

struct plan {
    explicit plan(std::uint64_t from_seed);

    /// These two are also for changes during the round.
    changes pick_limits(dice& luck) const;
    lane_options pick_lane(dice& luck) const;

    bool ends_by_destructor() const noexcept { return end >= ending::destructor; }

    /// Whether every accepted task that has no deadline and is not cancelled must run.
    bool runs_all_tasks() const noexcept { return !drops_tasks && (drains() || ends_by_destructor()); }

    /// Whether every handler must run, continuations and I/O completions included.
    bool runs_all_handlers() const noexcept { return drains() && !ends_early; }

    std::string describe() const;

    std::uint64_t seed;
    shape form;
    std::size_t drivers = 1;
    std::size_t moves = 0; ///< For each driver.
    std::size_t largest_burst = 0;

    ending end = ending::join;
    bool ends_early = false;  ///< While the drivers are still at work.
    bool drops_tasks = false; ///< Policies that discard or evict, shedding and `remove_if` may occur.
    bool starts_fail = false; ///< The thread factory throws now and then.
    bool has_attached_thread = false;

    options pool;
    std::array<lane_options, 2> lanes;

private:
    bool drains() const noexcept { return end == ending::join || end == ending::shutdown; }
    saturation_policy pick_policy(dice& luck) const;
    std::optional<shedding> pick_shedding(dice& luck) const;
};

} // namespace bellows::test
