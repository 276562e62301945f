// The order in which timers fall due, with no thread and no clock.

#include "scheduler/timer_queue.hpp"

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <random>
#include <vector>

namespace bellows::test {
namespace {

using numbers = std::vector<std::size_t>;

constexpr clock::rep last_tick = clock::time_point::max().time_since_epoch().count();

clock::time_point at(clock::rep ticks) { return clock::time_point(clock::duration(ticks)); }

/// A queue whose timers go by number.
class numbered_timers {
public:
    static constexpr std::size_t count = 64;

    void insert(std::size_t number, clock::rep due) { queue_.insert(timers_.at(number), at(due)); }
    void erase(std::size_t number) { queue_.erase(timers_.at(number)); }
    clock::rep next_look() const { return queue_.next_look().time_since_epoch().count(); }

    numbers pop_all_due(clock::rep now) {
        numbers popped;
        while (const detail::timer* const due = queue_.pop_due(at(now))) {
            const auto is_due = [due](const detail::timer& each) { return &each == due; };
            popped.push_back(
                static_cast<std::size_t>(std::ranges::find_if(timers_, is_due) - timers_.begin()));
        }
        return popped;
    }

private:
    struct silent_timer final : detail::timer {
        void fire() noexcept override {}
    };

    std::array<silent_timer, count> timers_;
    detail::timer_queue queue_;
};

/// Random steps, taken both in a queue and in a sorted map. Delays have up to `bits` bits.
void compare_with_a_sorted_map(clock::rep now, unsigned bits) {
    std::mt19937_64 random(bits);
    const auto delay = [&](unsigned most_bits) {
        const std::uint64_t range = std::uint64_t{1} << random() % (most_bits + 1);
        return std::min(static_cast<clock::rep>(random() % range), last_tick - 1 - now);
    };
    numbered_timers timers;
    std::multimap<clock::rep, std::size_t> sorted;

    for (int step = 0; step < 5000; ++step) {
        const std::size_t number = random() % numbered_timers::count;
        const auto armed = std::ranges::find(sorted, number, [](const auto& each) { return each.second; });
        if (random() % 8 == 0) {
            now += delay(std::min(bits, 54U));
            numbers expected;
            for (; !sorted.empty() && sorted.begin()->first <= now; sorted.erase(sorted.begin()))
                expected.push_back(sorted.begin()->second);
            BOOST_REQUIRE(timers.pop_all_due(now) == expected);
            BOOST_REQUIRE_GT(timers.next_look(), now);
        } else if (armed == sorted.end()) {
            timers.insert(number, sorted.emplace(now + delay(bits), number)->first);
        } else {
            timers.erase(number);
            sorted.erase(armed);
        }
        BOOST_REQUIRE_LE(timers.next_look(), sorted.empty() ? last_tick : sorted.begin()->first);
    }
}

BOOST_FIXTURE_TEST_SUITE(timer_order, numbered_timers)

BOOST_AUTO_TEST_CASE(random_steps_agree_with_a_sorted_map) {
    for (const clock::rep start : {clock::rep{0}, last_tick / 2 - 1000, last_tick - 100'000})
        for (const unsigned bits : {3U, 12U, 30U, 62U})
            BOOST_TEST_CONTEXT("from " << start << " with " << bits << " bits") {
                compare_with_a_sorted_map(start, bits);
            }
}

BOOST_AUTO_TEST_CASE(equal_times_keep_their_order_while_time_advances) {
    insert(3, 1000);
    insert(1, 1000);
    insert(9, 990);
    BOOST_TEST(pop_all_due(999) == numbers{9});
    insert(2, 1000);
    BOOST_TEST(pop_all_due(1000) == (numbers{3, 1, 2}));
}

BOOST_AUTO_TEST_CASE(a_time_that_has_passed_is_due_at_once) {
    insert(0, 1000);
    insert(1, 1001);
    BOOST_TEST(pop_all_due(1000) == numbers{0});
    insert(2, 5);
    BOOST_TEST(next_look() <= 1000);
    BOOST_TEST(pop_all_due(1000) == numbers{2});
}

BOOST_AUTO_TEST_CASE(erasing_the_last_timer_leaves_nothing_to_look_for) {
    insert(0, 1000);
    BOOST_TEST(next_look() == 1000);
    erase(0);
    BOOST_TEST(next_look() == last_tick);
}

BOOST_AUTO_TEST_CASE(the_ends_of_the_clock_are_in_range) {
    insert(0, last_tick);
    insert(1, last_tick - 1);
    insert(2, clock::duration::min().count());
    insert(3, 0);
    BOOST_TEST(pop_all_due(0) == (numbers{2, 3}));
    BOOST_TEST(pop_all_due(last_tick - 2).empty());
    BOOST_TEST(pop_all_due(last_tick - 1) == numbers{1});
    BOOST_TEST(next_look() == last_tick);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
