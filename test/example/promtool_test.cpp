// write_prometheus, judged by Prometheus's own parser and linter.

#include "process.hpp"

#include <bellows/options.hpp>
#include <bellows/prometheus.hpp>

#include <boost/test/unit_test.hpp>

#include <sstream>

namespace bellows::test {
namespace {

const std::vector<std::string> awkward_names{
    "say \"hello\"",          "ends in a backslash\\",     "\\n is no newline",
    "two\nlines\r\n",         "x\"} 1\nforged{a=\"b",      "caf\xC3\xA9 \xF0\x9F\x94\xA5",
    "stray \xFF\x80",         "cut short \xE2\x82",        "overlong \xC0\xAF",
    "surrogate \xED\xA0\x80", "too high \xF4\x90\x80\x80", std::string("nul \0", 5),
};

/// Every optional metric is present, and every awkward name labels a task.
void fill(task_stats& stats, const std::string& name) {
    stats.name = name;
    stats.capacity = unbounded;
    stats.wait_time = stats.run_time = histogram{.buckets = {1, 2}, .count = 3};
    for (const std::string& label : awkward_names) stats.longest_running.push_back({.label = label});
}

} // namespace

BOOST_AUTO_TEST_SUITE(promtool)

BOOST_AUTO_TEST_CASE(any_bytes_may_name_a_pool_a_lane_or_a_task) {
    std::vector<pool_stats> pools;
    for (const std::string& name : awkward_names) {
        fill(pools.emplace_back(), name);
        fill(pools.back().lanes.emplace_back(), name);
    }
    std::ostringstream page;
    write_prometheus(page, pools);

    BOOST_TEST(promtool_complaints(page.str()) == "");
    BOOST_TEST(page.str().find("bellows_threads{pool=\"say \\\"hello\\\"\"} 0\n") != std::string::npos);
    BOOST_TEST(page.str().find("\nforged") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(promtool_notices_such_bytes_when_they_are_not_escaped) {
    const auto page = [](const std::string& name) {
        return "# HELP threads Workers.\n# TYPE threads gauge\nthreads{pool=\"" + name + "\"} 1\n";
    };
    BOOST_TEST(promtool_complaints(page("plain")) == "");
    for (const char* name : {"\"", "\\", "\n", "\xFF"}) BOOST_TEST(promtool_complaints(page(name)) != "");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace bellows::test
