// The seam's ways to wait, and to tell that a thread is waiting.

#include "platform/waiting.hpp"
#include "support/waiting.hpp"

#include <boost/test/unit_test.hpp>

#include <thread>

namespace bellows::test {
namespace {

using namespace detail;
using namespace std::chrono_literals;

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
