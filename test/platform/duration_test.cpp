// Times at the ends of their range.

#include <bellows/duration.hpp>

#include <boost/test/unit_test.hpp>

#include <limits>

namespace bellows::test {
namespace {

using namespace detail;
using namespace std::chrono_literals;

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

} // namespace
} // namespace bellows::test
