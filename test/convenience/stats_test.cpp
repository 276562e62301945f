// Snapshots: what they count, and how they read to people and to Prometheus.

#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>
#include <bellows/prometheus.hpp>

#include <algorithm>
#include <atomic>
#include <iomanip>
#include <locale>
#include <set>
#include <sstream>
#include <string>
#include <vector>

namespace bellows::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(snapshots, latch)

BOOST_AUTO_TEST_CASE(a_new_pool_has_its_limits_and_no_counts) {
    const pool_stats stats =
        thread_pool(options{.core_threads = 2, .max_threads = 3, .capacity = 4, .name = "db"}).stats();
    BOOST_TEST(stats.name == "db");
    BOOST_TEST(stats.core_threads == 2U);
    BOOST_TEST(stats.max_threads == 3U);
    BOOST_TEST(stats.capacity == 4U);
    BOOST_TEST(stats.threads + stats.largest_threads + stats.active + stats.submitted + stats.outcomes() ==
               0U);
    BOOST_TEST(!stats.wait_time.has_value());
}

BOOST_AUTO_TEST_CASE(a_task_sees_itself_as_submitted_and_active_but_not_completed) {
    thread_pool pool(2);
    const pool_stats inside = pool.submit([&] { return pool.stats(); }).get();
    BOOST_TEST(inside.threads == 1U);
    BOOST_TEST(inside.active == 1U);
    BOOST_TEST(inside.submitted == 1U);
    BOOST_TEST(inside.completed == 0U);
    BOOST_TEST(pool.stats().completed == 1U);
}

BOOST_AUTO_TEST_CASE(workers_are_active_or_idle) {
    thread_pool pool(3);
    pool.prestart_core_threads();
    pool.wait_idle();
    occupy(pool, *this);
    BOOST_TEST(pool.stats().active == 1U);
    BOOST_TEST(pool.stats().idle_threads == 2U);
    open();
}

BOOST_AUTO_TEST_CASE(tasks_and_handlers_are_counted_apart_and_the_counts_survive_termination) {
    busy_pool pool;
    for (int i = 0; i < 2; ++i) pool.execute(nothing);
    for (int i = 0; i < 5; ++i) post(pool, nothing);
    BOOST_TEST(pool.stats().queued == 2U);
    BOOST_TEST(pool.stats().queued_handlers == 5U);
    BOOST_TEST(pool.stats().submitted == 3U);
    pool.release();
    pool.join();
    const pool_stats end = pool.stats();
    BOOST_TEST(end.threads == 0U);
    BOOST_TEST(end.largest_threads == 1U);
    BOOST_TEST(end.completed == 3U);
    BOOST_TEST(end.completed_handlers == 5U);
}

BOOST_AUTO_TEST_CASE(each_outcome_has_its_own_count_and_together_they_are_all_that_was_submitted) {
    busy_pool pool({.capacity = 1, .on_error = [](const std::exception_ptr&) {}});
    pool.submit(nothing).cancel();
    pool.submit(nothing, {.max_wait = 1ms}).wait();
    pool.execute(nothing);
    pool.try_execute(nothing);
    for (const saturation_policy& policy :
         {saturation_policy(discard_policy{}), {caller_runs_policy{}}, {discard_oldest_policy{}}}) {
        pool.reconfigure({.on_saturation = policy});
        pool.execute(throwing(""));
    }
    pool.stop();
    pool.try_execute(nothing);
    pool.release_and_drain();

    const pool_stats stats = pool.stats();
    for (const std::uint64_t count :
         {stats.completed, stats.cancelled, stats.expired, stats.rejected_saturated, stats.discarded,
          stats.caller_ran, stats.failed, stats.evicted, stats.stopped, stats.rejected_shut_down})
        BOOST_TEST(count == 1U, stats);
    BOOST_TEST(stats.submitted == 9U);
    BOOST_TEST(is_balanced(stats));
}

BOOST_AUTO_TEST_CASE(running_tasks_are_listed_oldest_first_up_to_a_limit) {
    thread_pool pool(20);
    pool.execute(holder(), {.label = "oldest"});
    await_arrivals(1);
    await([&] { return pool.stats().longest_running.at(0).age >= 30ms; });
    occupy(pool, *this, 19);
    const std::vector<running_task> listed = pool.stats().longest_running;
    BOOST_TEST(listed.size() == task_stats::running_tasks_listed);
    BOOST_TEST(listed.at(0).label == "oldest");
    open();
    pool.wait_idle();
    BOOST_TEST(pool.stats().longest_running.empty());
}

BOOST_AUTO_TEST_CASE(histograms_hold_each_tasks_wait_and_run_time_and_a_lanes_follow_the_pool) {
    busy_pool pool({.timing = timing_mode::histograms});
    const lane timed = pool.make_lane({});
    const lane untimed = pool.make_lane({.timing = timing_mode::off});
    timed.execute(nothing);
    pool.submit(nothing);
    await([&] { return pool.stats().oldest_queued >= 10ms; });
    pool.release_and_drain();
    for (const histogram& times : {pool.stats().wait_time.value(), pool.stats().run_time.value()}) {
        BOOST_TEST(times.count == 2U);
        BOOST_CHECK(times.quantile(1) >= 10ms);
        BOOST_CHECK(times.sum >= 10ms);
    }
    BOOST_TEST(timed.stats().run_time.value().count == 1U);
    BOOST_TEST(!untimed.stats().run_time.has_value());
}

BOOST_AUTO_TEST_CASE(under_load_no_count_runs_ahead_or_goes_back) {
    constexpr std::uint64_t total = 20'000;
    thread_pool pool(options{.core_threads = 2, .capacity = 8, .on_saturation = discard_oldest_policy{}});
    const std::jthread producer([&] {
        for (std::uint64_t i = 0; i < total; ++i) pool.execute([] {});
    });
    std::ostringstream impossible;
    for (pool_stats before; before.outcomes() < total;) {
        const pool_stats now = pool.stats();
        if (now.queued > 8 || now.active > 2 || now.submitted > total || now.completed < before.completed)
            impossible << now;
        before = now;
    }
    BOOST_TEST(impossible.str() == "");
}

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

BOOST_AUTO_TEST_SUITE_END()

/// A snapshot in which every number differs, so that none can be written in another's place.
struct sample : pool_stats {
    sample() {
        std::size_t next = 1000;
        for (std::size_t* field : {&threads, &active, &idle_threads, &core_threads, &max_threads,
                                   &largest_threads, &queued_handlers, &scheduled, &queued, &waiters})
            *field = next++;
        for (std::uint64_t* field :
             {&completed_handlers, &submitted, &completed, &caller_ran, &failed, &timed_out, &rejected,
              &rejected_saturated, &rejected_shut_down, &rejected_no_thread, &discarded, &evicted, &expired,
              &cancelled, &stopped})
            *field = next++;
        name = "db";
        capacity = unbounded;
        oldest_queued = 1500ms;
        longest_running = {{"report", 12s, true}, {"report", 2s}, {"", 250us}};
        wait_time = histogram{.buckets = {2, 0, 1}, .count = 3, .sum = 5us};

        lane_stats& lane = lanes.emplace_back();
        lane.name = "slow";
        lane.active = 3;
        lane.max_running = 8;
        lane.capacity = 100;
    }

    std::string printed() const { return (std::ostringstream() << *this).str(); }

    std::string metrics() const {
        std::ostringstream out;
        write_prometheus(out, *this);
        return out.str();
    }
};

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
