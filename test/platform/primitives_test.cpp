// The smallest parts: durations, error codes, quoting, the block cache, and the seam's ways to wait.

#include "platform/system.hpp"
#include "platform/text.hpp"
#include "platform/waiting.hpp"
#include "support/observing.hpp"
#include "support/waiting.hpp"

#include <bellows/detail/platform/block_cache.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <set>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

using namespace detail;

BOOST_AUTO_TEST_SUITE(durations)

BOOST_AUTO_TEST_CASE(values_beyond_the_range_become_its_ends) {
    using seconds = std::chrono::duration<double>;
    BOOST_CHECK(duration(std::chrono::hours::max()) == forever);
    BOOST_CHECK(duration(seconds(std::numeric_limits<double>::infinity())) == forever);
    BOOST_CHECK(duration(std::chrono::hours::min()) == std::chrono::nanoseconds::min());
    BOOST_CHECK(duration(seconds(std::numeric_limits<double>::quiet_NaN())) <= 0ns);
}

BOOST_AUTO_TEST_CASE(fractions_round_up_so_that_no_wait_is_short) {
    BOOST_TEST(duration(std::chrono::duration<double, std::nano>(1.25)).count() == 2);
    BOOST_TEST(duration(1.5s).count() == 1'500'000'000);
}

BOOST_AUTO_TEST_CASE(a_deadline_neither_overflows_nor_precedes_its_start) {
    const clock::time_point start(1h);
    BOOST_CHECK(after(start, 1s) == start + 1s);
    BOOST_CHECK(after(start, forever) == never);
    BOOST_CHECK(after(start, forever - 1s) == never);
    BOOST_CHECK(after(start, std::chrono::nanoseconds::min()) == start);
}

BOOST_AUTO_TEST_CASE(the_ends_of_any_clock_are_in_the_right_direction) {
    using coarse = std::chrono::time_point<std::chrono::system_clock, std::chrono::hours>;
    BOOST_CHECK(time_until(coarse::max()) == forever);
    BOOST_CHECK(time_until(coarse::min()) < 0s);
    BOOST_CHECK(time_until(clock::time_point::min()) < 0s);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(error_codes)

BOOST_AUTO_TEST_CASE(not_started_matches_exactly_the_outcomes_that_are_safe_to_retry) {
    for (const errc code :
         {errc::saturated, errc::shut_down, errc::evicted, errc::expired, errc::cancelled, errc::no_thread})
        BOOST_CHECK(make_error_code(code) == condition::not_started);
    for (const errc code : {errc::timed_out, errc::interrupted, errc::threw})
        BOOST_CHECK(make_error_code(code) != condition::not_started);
    BOOST_CHECK(error_code() != condition::not_started);
    BOOST_CHECK(error_code(static_cast<int>(errc::saturated), boost::system::generic_category()) !=
                condition::not_started);
}

BOOST_AUTO_TEST_CASE(each_code_has_a_message_of_its_own) {
    std::set<std::string> messages;
    for (int value = 1; value <= static_cast<int>(errc::threw); ++value) {
        const std::string message = error_category().message(value);
        BOOST_TEST(!contains(message, "unknown"));
        BOOST_TEST(messages.insert(message).second);
    }
}

BOOST_AUTO_TEST_CASE(a_value_that_is_no_code_is_not_mistaken_for_one) {
    BOOST_TEST(contains(error_category().message(99), "unknown"));
    BOOST_TEST(contains(error_category().message(257), "unknown"));
}

BOOST_AUTO_TEST_CASE(codes_keep_their_condition_as_standard_error_codes) {
    const std::error_condition not_started = make_error_condition(condition::not_started);
    BOOST_CHECK(std::error_code(make_error_code(errc::evicted)) == not_started);
    BOOST_CHECK(std::error_code(make_error_code(errc::timed_out)) != not_started);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(quoted_text_cannot_break_a_line_or_drive_a_terminal) {
    BOOST_TEST(detail::in_quotes("a\"b\\c\nd\x1b[0m\x7f") == R"("a\"b\\c\nd\x1b[0m\x7f")");
    BOOST_TEST(detail::in_quotes(std::string_view("\0", 1)) == R"("\x00")");
    BOOST_TEST(detail::in_quotes("größe") == "\"größe\"");
}

BOOST_AUTO_TEST_SUITE(memory)

std::vector<void*> allocate_blocks(std::size_t count, std::size_t size) {
    std::vector<void*> blocks(count);
    for (void*& each : blocks) each = allocate_block(size);
    return blocks;
}

void free_blocks(const std::vector<void*>& blocks, std::size_t size) {
    for (void* each : blocks) free_block(each, size);
}

BOOST_AUTO_TEST_CASE(blocks_of_every_size_are_aligned_and_do_not_overlap) {
    // The second round gets recycled blocks, which sizes of one class must be able to exchange.
    for (int round = 0; round < 2; ++round) {
        std::vector<unsigned char*> blocks;
        for (std::size_t size = 0; size <= 4200; ++size) {
            blocks.push_back(static_cast<unsigned char*>(allocate_block(size)));
            std::memset(blocks.back(), static_cast<unsigned char>(size), size);
        }
        std::size_t faulty = 0;
        for (std::size_t size = 0; size < blocks.size(); ++size) {
            const auto intact =
                std::count(blocks[size], blocks[size] + size, static_cast<unsigned char>(size));
            const auto address = reinterpret_cast<std::uintptr_t>(blocks[size]);
            faulty += static_cast<std::size_t>(intact) != size || (size >= 16 && address % 16 != 0);
            free_block(blocks[size], size);
        }
        BOOST_TEST(faulty == 0U);
    }
}

BOOST_AUTO_TEST_CASE(blocks_freed_by_one_thread_serve_another) {
    constexpr std::size_t size = 200;
    const std::vector<void*> first = allocate_blocks(1000, size);
    std::thread([&] { free_blocks(first, size); }).join();
    std::vector<void*> second;
    std::thread([&] { second = allocate_blocks(first.size(), size); }).join();
    BOOST_CHECK(std::set(first.begin(), first.end()) == std::set(second.begin(), second.end()));
    free_blocks(second, size);
}

BOOST_AUTO_TEST_CASE(more_blocks_than_the_cache_keeps_are_still_handed_out_once_each) {
    constexpr std::size_t size = 4096;
    free_blocks(allocate_blocks(3000, size), size);
    const std::vector<void*> blocks = allocate_blocks(3000, size);
    BOOST_TEST(std::set(blocks.begin(), blocks.end()).size() == blocks.size());
    free_blocks(blocks, size);
}

BOOST_AUTO_TEST_CASE(a_thread_may_use_blocks_after_its_own_cache_is_destroyed) {
    struct late_user {
        ~late_user() {
            void* const block = allocate_block(64);
            *served = block != nullptr;
            free_block(block, 64);
        }
        bool* served;
    };
    bool served = false;
    std::thread([&] {
        thread_local const late_user destroyed_last{&served};
        free_block(allocate_block(64), 64);
    }).join();
    BOOST_TEST(served);
}

BOOST_AUTO_TEST_CASE(freeing_pages_together_spares_those_between_them) {
    constexpr std::size_t size = 65536;
    std::vector<void*> doomed;
    std::vector<void*> kept;
    for (int i = 0; i < 30; ++i)
        (i % 3 == 0 ? kept : doomed).push_back(std::memset(platform::allocate_pages(size), 1, size));
    platform::free_pages(size, doomed);
    for (const void* each : kept) BOOST_TEST(std::memchr(each, 0, size) == nullptr);
    platform::free_pages(size, kept);
}

BOOST_AUTO_TEST_CASE(over_aligned_types_keep_their_alignment) {
    struct alignas(256) wide : block_allocated {};
    const auto object = std::make_unique<wide>();
    const std::vector<wide, block_allocator<wide>> elements(3);
    BOOST_TEST(reinterpret_cast<std::uintptr_t>(object.get()) % alignof(wide) == 0U);
    BOOST_TEST(reinterpret_cast<std::uintptr_t>(elements.data()) % alignof(wide) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(waiting)

clock::time_point failure_deadline() { return clock::now() + failure_timeout; }

BOOST_AUTO_TEST_CASE(a_parker_keeps_signals_that_came_first_and_gives_them_once) {
    platform::parker parker;
    parker.unpark(1);
    parker.unpark(2);
    BOOST_TEST(parker.park_until(failure_deadline()) == 3U);
    BOOST_TEST(parker.park_until(clock::now()) == 0U);
}

BOOST_AUTO_TEST_CASE(a_parker_gives_up_no_sooner_than_its_deadline) {
    platform::parker parker;
    const clock::time_point deadline = clock::now() + 5ms;
    BOOST_TEST(parker.park_until(deadline) == 0U);
    BOOST_CHECK(clock::now() >= deadline);
}

BOOST_AUTO_TEST_CASE(two_parkers_lose_no_signal_in_a_rally) {
    constexpr unsigned rounds = 1000;
    platform::parker here;
    platform::parker there;
    const std::jthread partner([&] {
        for (unsigned i = 0; i < rounds && there.park_until(failure_deadline()) != 0; ++i) here.unpark(1);
    });
    unsigned returned = 0;
    do there.unpark(1);
    while (here.park_until(failure_deadline()) != 0 && ++returned < rounds);
    BOOST_TEST(returned == rounds);
}

BOOST_AUTO_TEST_CASE(an_alarm_can_be_brought_forward_under_its_sleeper) {
    platform::alarm alarm;
    const clock::time_point first_time = failure_deadline();
    alarm.set(first_time);
    std::thread sleeper([&] { alarm.wait(); });
    alarm.set(clock::now() + 1ms);
    sleeper.join();
    BOOST_CHECK(clock::now() < first_time);
}

BOOST_AUTO_TEST_CASE(spins_become_rare_while_they_are_wasted_and_return_once_one_pays) {
    platform::spin_habit habit;
    int spins = 0;
    for (int chance = 0; chance < 1000; ++chance) {
        if (!habit.should_spin()) continue;
        ++spins;
        habit.wasted();
    }
    BOOST_TEST(spins < 50);
    await([&] { return habit.should_spin(); });
    habit.paid();
    habit.wasted();
    BOOST_TEST(habit.should_spin());
}

BOOST_AUTO_TEST_CASE(spinning_is_not_tried_again_while_sleeps_are_long) {
    platform::spin_habit habit;
    int spins = 0;
    for (int chance = 0; chance < 1000; ++chance) {
        if (habit.should_spin()) ++spins, habit.wasted();
        habit.slept(1ms);
    }
    BOOST_TEST(spins == 2);
    BOOST_TEST(!habit.should_spin());
    habit.slept(platform::spin_habit::limit);
    BOOST_TEST(habit.should_spin());
}

BOOST_AUTO_TEST_CASE(the_coarse_clock_is_never_ahead) {
    const clock::time_point coarse = platform::coarse_now();
    BOOST_CHECK(coarse <= platform::now());
}

#if BELLOWS_TEST_PLATFORM_LINUX
BOOST_AUTO_TEST_CASE(a_probe_tells_a_blocked_thread_from_a_running_one_whatever_its_name) {
    latch held;
    platform::thread_probe blocked;
    std::thread sleeper([&] {
        platform::name_this_thread("a) R (b", "-1");
        blocked = platform::thread_probe::of_this_thread();
        held.arrive_and_wait();
    });
    held.await_arrivals(1);
    await([&] { return !blocked.is_runnable(); });
    BOOST_TEST(platform::thread_probe::of_this_thread().is_runnable());
    BOOST_CHECK(blocked.cpu_time() > 0ns);
    held.open();
    sleeper.join();
}
#endif

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
