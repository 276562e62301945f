#pragma once

// The record of what became of each item, kept apart from the library's own counts.

#include <bellows/error.hpp>
#include <bellows/stats.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <string>

namespace bellows::test {

/// The only exception that a round throws on purpose.
struct planned_failure : std::exception {};

/// Which stats count an item.
enum class account : std::uint8_t { pool, first_lane, second_lane, none };

/// What an item does when it runs.
enum class deed : std::uint8_t {
    nothing,
    yield,
    sleep,
    declare_and_sleep,
    fail,
    read_stats,
    execute_child,
    post_child,
    await_child,
};

/// One task or handler. Its counters are relaxed, so that they hide no race from ThreadSanitizer.
struct item {
    enum class sort : std::uint8_t { once, coroutine, periodic };
    enum class duty : std::uint8_t { may_run, must_run, must_not_run };

    /// Records what its waiter was told, which decides whether it should have run.
    void report(const error_code& error) noexcept;
    void report(const std::exception_ptr& failure) noexcept;

    /// Empty if it ended exactly once, and as its submitter and waiter were told.
    std::string fault() const;

    // Written before it is offered.
    sort kind = sort::once;
    deed does = deed::nothing;
    account counted_in = account::none;
    bool issued = false;
    bool awaited = false; ///< Its waiter must be told.
    item* child = nullptr;

    std::atomic<duty> owes{duty::may_run};
    std::atomic<std::uint8_t> runs{0};
    std::atomic<std::uint8_t> runs_after_hand_back{0};
    std::atomic<std::uint8_t> releases{0};
    std::atomic<std::uint8_t> reports{0};
    std::atomic<bool> got_foreign_error{false};
};

/// What the stats of one door should say.
class expected_counts {
public:
    void add(const item& ended) noexcept;

    /// Empty if they agree.
    std::string fault_in(const task_stats& stats) const;

private:
    struct range {
        void add(std::uint64_t certain, bool one_more_possible) noexcept {
            least += certain;
            most += certain + (one_more_possible ? 1 : 0);
        }

        bool holds(std::uint64_t count) const noexcept { return least <= count && count <= most; }
        std::string text() const { return std::to_string(least) + " to " + std::to_string(most); }

        std::uint64_t least = 0;
        std::uint64_t most = 0;
    };

    range submitted_;
    range ran_;
};

} // namespace bellows::test
