// Bellows against a recorded trace of the JDK, and the replay against traces that it must not accept.

#include "replay.hpp"
#include "trace.hpp"

#include <boost/test/unit_test.hpp>

#include <fstream>
#include <source_location>
#include <sstream>
#include <string>

namespace bellows::test::jdk {
namespace {

const std::string short_trace =
    "trace version=1 seed=0 scenarios=1\n"
    "scenario id=1 core=1 max=1 queue=bounded capacity=1 policy=caller_runs n=0 core_timeout=0 steps=4\n"
    "step op=submit arg=1 priority=0 outcome=accepted state=running pool=1 largest=1 completed=0"
    " running=1 queued=- dropped=- returned=- interrupted=-\n"
    "step op=submit arg=2 priority=0 outcome=accepted state=running pool=1 largest=1 completed=0"
    " running=1 queued=2 dropped=- returned=- interrupted=-\n"
    "step op=shutdown_now arg=0 priority=0 outcome=ok state=stop pool=1 largest=1 completed=0"
    " running=1 queued=- dropped=- returned=2 interrupted=1\n"
    "step op=submit arg=3 priority=0 outcome=discarded state=stop pool=1 largest=1 completed=0"
    " running=1 queued=- dropped=3 returned=- interrupted=1\n";

/// `short_trace` with the first `from` replaced.
std::string doctored(const std::string& from, const std::string& to) {
    return std::string(short_trace).replace(short_trace.find(from), from.size(), to);
}

void check_replay(const std::string& trace, replay_result expected, const std::string& first_words,
                  std::source_location where = std::source_location::current()) {
    std::istringstream in(trace);
    std::ostringstream report;
    const replay_result result = replay(in, report);
    BOOST_TEST_CONTEXT("called from line " << where.line() << ", reporting:\n" << report.str()) {
        BOOST_TEST(static_cast<int>(result) == static_cast<int>(expected));
        BOOST_TEST(report.str().substr(0, first_words.size()) == first_words);
    }
}

} // namespace

BOOST_AUTO_TEST_SUITE(jdk_replay)

// From `java Oracle.java 1 42` on OpenJDK 17: each pairing of queue and policy, at least twice.
BOOST_AUTO_TEST_CASE(the_pool_does_what_the_jdk_did) {
    std::ostringstream recorded;
    recorded << std::ifstream(BELLOWS_TEST_JDK_DIR "/recorded.trace").rdbuf();
    check_replay(recorded.str(), replay_result::same, "no difference in 42 scenarios");
}

BOOST_AUTO_TEST_CASE(a_fifo_scenario_runs_on_each_fifo_queue) {
    check_replay(short_trace, replay_result::same, "no difference in 1 scenarios: 12 steps on 3 pools");
}

BOOST_AUTO_TEST_CASE(a_change_to_any_field_is_reported_with_its_place) {
    for (const observed_field& field : observed_fields) {
        const std::string name(field.name);
        check_replay(doctored(' ' + name + '=', ' ' + name + "=9"), replay_result::different,
                     "line 3, scenario 1, segmented queue: " + name + " differs");
    }
}

BOOST_AUTO_TEST_CASE(a_step_that_the_pool_cannot_take_is_a_difference) {
    check_replay(doctored("op=shutdown_now arg=0", "op=finish arg=2"), replay_result::different,
                 "line 5, scenario 1, segmented queue: outcome differs");
}

BOOST_AUTO_TEST_CASE(only_caller_runs_may_refuse_what_the_jdk_discards) {
    check_replay(doctored("policy=caller_runs", "policy=abort"), replay_result::different,
                 "line 6, scenario 1, segmented queue: outcome differs");
}

BOOST_AUTO_TEST_CASE(an_empty_trace_is_unusable) {
    check_replay("", replay_result::unusable, "line 1: the trace is empty");
    check_replay("trace version=1 seed=0 scenarios=0\n", replay_result::unusable,
                 "line 1: the trace is empty");
}

BOOST_AUTO_TEST_CASE(a_trace_cut_off_anywhere_is_unusable) {
    std::size_t line = 1;
    for (std::size_t size = 1; size < short_trace.size(); ++size) {
        if (short_trace[size - 1] == '\n') ++line;
        check_replay(short_trace.substr(0, size), replay_result::unusable,
                     "line " + std::to_string(line) + ": the trace is truncated");
    }
}

BOOST_AUTO_TEST_CASE(a_malformed_trace_is_unusable) {
    const replay_result unusable = replay_result::unusable;
    check_replay(doctored("version=1", "version=2"), unusable, "line 1: only version 1");
    check_replay(doctored("core=1", "core=1x"), unusable, "line 2: core must be a number");
    check_replay(doctored("core=1", "core=2"), unusable, "line 2: max must be a number from 2");
    check_replay(doctored("steps=4", "steps=4 x=1"), unusable, "line 2: unexpected text");
    check_replay(doctored("step op", "stop op"), unusable, "line 3: expected a line that begins with 'step'");
    check_replay(doctored("op=submit", "op=dance"), unusable, "line 3: unknown op 'dance'");
    check_replay(doctored(" largest=1", ""), unusable, "line 3: expected 'largest='");
    check_replay(doctored("steps=4", "steps=3"), unusable, "line 6: unexpected text after the last scenario");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace bellows::test::jdk
