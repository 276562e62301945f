// How a snapshot reads to Prometheus, with no pool.

#include "convenience/sample.hpp"
#include "support/observing.hpp"

#include <iomanip>
#include <locale>
#include <set>
#include <vector>

namespace bellows::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(prometheus, sample)

void check_lines(const std::string& page, std::initializer_list<std::string> lines) {
    for (const std::string& each : lines) BOOST_TEST(contains(page, "\nbellows_" + each + '\n'));
}

BOOST_AUTO_TEST_CASE(pools_and_lanes_are_written_in_base_units) {
    check_lines(metrics(),
                {R"(pool_state{pool="db",state="running"} 1)", R"(pool_state{pool="db",state="stop"} 0)",
                 R"(threads{pool="db"} 1000)", R"(active_threads{pool="db"} 1001)",
                 R"(idle_threads{pool="db"} 1002)", R"(queued_handlers{pool="db"} 1006)",
                 R"(queued_tasks{pool="db"} 1008)", R"(queue_capacity_tasks{pool="db"} +Inf)",
                 R"(oldest_queued_task_age_seconds{pool="db"} 1.5)",
                 R"(tasks_submitted_total{pool="db"} 1011)",
                 R"(tasks_ended_total{pool="db",outcome="rejected_saturated"} 1017)",
                 R"(tasks_ended_total{pool="db",outcome="evicted"} 1021)",
                 R"(running_task_age_seconds{pool="db",task="report"} 12)",
                 R"(lane_active_tasks{pool="db",lane="slow"} 3)",
                 R"(queue_capacity_tasks{pool="db",lane="slow"} 100)"});
}

BOOST_AUTO_TEST_CASE(histogram_buckets_are_cumulative_and_end_at_infinity) {
    check_lines(metrics(),
                {R"(task_wait_seconds_bucket{pool="db",le="1e-06"} 2)",
                 R"(task_wait_seconds_bucket{pool="db",le="2e-06"} 2)",
                 R"(task_wait_seconds_bucket{pool="db",le="4e-06"} 3)",
                 R"(task_wait_seconds_bucket{pool="db",le="+Inf"} 3)",
                 R"(task_wait_seconds_sum{pool="db"} 5e-06)", R"(task_wait_seconds_count{pool="db"} 3)"});
}

BOOST_AUTO_TEST_CASE(several_pools_share_each_heading_and_no_series_repeats) {
    std::vector<pool_stats> pools(2, *this);
    pools[1].name = "web";
    std::stringstream page;
    write_prometheus(page, pools);

    std::set<std::string> seen;
    std::string family;
    std::string faulty_lines;
    for (std::string line; std::getline(page, line);) {
        if (line.starts_with("# TYPE ")) family = line.substr(7, line.rfind(' ') - 7);
        const bool is_in_place = line.starts_with('#') || line.starts_with(family);
        if (!is_in_place || !seen.insert(line.substr(0, line.rfind(' '))).second) faulty_lines += line;
    }
    BOOST_TEST(faulty_lines == "");
    BOOST_TEST(seen.contains(R"(bellows_threads{pool="web"})"));
}

BOOST_AUTO_TEST_CASE(two_pools_with_one_name_are_refused_before_anything_is_written) {
    std::ostringstream page;
    BOOST_CHECK_THROW(write_prometheus(page, std::vector<pool_stats>(2, *this)), std::invalid_argument);
    BOOST_TEST(page.str() == "");
}

BOOST_AUTO_TEST_CASE(quotes_backslashes_and_newlines_stay_text) {
    name = "a\"} 1\nb";
    lanes[0].name = "c:\\";
    longest_running[0].label = "größe € 😀";
    check_lines(metrics(), {R"(lane_active_tasks{pool="a\"} 1\nb",lane="c:\\"} 3)",
                            R"(running_task_age_seconds{pool="a\"} 1\nb",task="größe € 😀"} 12)"});
}

BOOST_AUTO_TEST_CASE(bytes_that_are_not_utf8_are_spelled_out) {
    const std::pair<const char*, std::string> cases[] = {{"\xff", R"(\\xff)"},
                                                         {"\xe2\x82", R"(\\xe2\\x82)"},
                                                         {"\xc0\xaf", R"(\\xc0\\xaf)"},
                                                         {"\xed\xa0\x80", R"(\\xed\\xa0\\x80)"},
                                                         {"\xf4\x90\x80\x80", R"(\\xf4\\x90\\x80\\x80)"}};
    for (const auto& [bytes, spelled] : cases) {
        name = bytes;
        check_lines(metrics(), {"threads{pool=\"" + spelled + "\"} 1000"});
    }
}

BOOST_AUTO_TEST_CASE(the_streams_locale_and_flags_change_nothing) {
    struct continental : std::numpunct<char> {
        char do_decimal_point() const override { return ','; }
        std::string do_grouping() const override { return "\3"; }
    };
    std::ostringstream page;
    page.imbue(std::locale(std::locale::classic(), new continental));
    write_prometheus(page << std::hex << std::setw(500), *this);
    BOOST_TEST(page.str() == metrics());
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
