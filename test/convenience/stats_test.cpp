// How a snapshot reads to people, with no pool.

#include "convenience/sample.hpp"
#include "support/observing.hpp"

#include <algorithm>

namespace bellows::test {
namespace {

BOOST_AUTO_TEST_CASE(a_quantile_is_the_upper_bound_of_its_bucket) {
    histogram times;
    BOOST_CHECK(times.quantile(0.5) == 0s);
    times.buckets[3] = 90;
    times.buckets[10] = 9;
    times.buckets.back() = 1;
    times.count = 100;
    BOOST_CHECK(times.quantile(0) == 8us);
    BOOST_CHECK(times.quantile(0.9) == 8us);
    BOOST_CHECK(times.quantile(0.99) == 1024us);
    BOOST_CHECK(times.quantile(1) == forever);
}

BOOST_FIXTURE_TEST_SUITE(printing, sample)

BOOST_AUTO_TEST_CASE(a_snapshot_reads_as_a_short_report) {
    BOOST_TEST(contains(printed(), R"(pool "db", running
  threads   1000 (1001 active, 1002 idle); core 1003, max 1004, largest 1005
  handlers  1006 queued, 1010 completed
  scheduled 1007
  queued    1008 of unbounded, oldest 1500 ms; 1009 waiting for room
  tasks     1011 submitted, 1012 completed, 1013 run by caller (1014 threw, 1015 timed out)
  rejected  1016 (1017 saturated, 1018 shut down, 1019 no thread)
  dropped   1020 discarded, 1021 evicted, 1022 expired, 1023 cancelled, 1024 stopped
  wait      p50 <= 1 us, p99 <= 4 us, max <= 4 us
  running   "report" for 12 s, abandoned
  running   "report" for 2000 ms
  running   (no label) for 250 us
lane "slow"
  active    3 of 8
  queued    0 of 100; 0 waiting for room
)"));
}

BOOST_AUTO_TEST_CASE(names_and_labels_cannot_add_lines) {
    const std::ptrdiff_t lines = std::ranges::count(printed(), '\n');
    name = lanes[0].name = longest_running[0].label = "a\nb";
    BOOST_TEST(std::ranges::count(printed(), '\n') == lines);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
