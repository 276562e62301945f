#include "replay.hpp"

#include "stepped_pool.hpp"
#include "trace.hpp"

#include <algorithm>
#include <iomanip>
#include <ostream>

namespace bellows::test::jdk {
namespace {

struct named_queue {
    queue_kind kind;
    std::string_view name;
};

std::vector<named_queue> queues_for(const scenario& script) {
    if (script.settings.queue == queue_kind::priority) return {{queue_kind::priority, "priority"}};
    return {{queue_kind::segmented, "segmented"},
            {queue_kind::lockfree, "lockfree"},
            {queue_kind::mutex, "mutex"}};
}

/// The one intended difference: after shutdown, caller-runs refuses the task that the JDK silently discards.
observation expected_of_bellows(const scenario& script, observation jdk) {
    const bool caller_runs = script.settings.on_saturation.target<caller_runs_policy>() != nullptr;
    if (caller_runs && jdk.state != "running" && jdk.outcome == "discarded") {
        jdk.outcome = "rejected";
        jdk.dropped = "-";
    }
    return jdk;
}

void write_side_by_side(std::ostream& report, const observation& expected, const observation& seen) {
    const auto row = [&](std::string_view name, std::string_view left, std::string_view right) {
        report << std::left << "  " << std::setw(13) << name << std::setw(23) << left << ' ' << right << '\n';
    };
    row("", "expected", "Bellows");
    for (const auto& [name, value] : observed_fields)
        row(name, expected.*value, seen.*value + (expected.*value == seen.*value ? "" : "  <- differs"));
}

/// Says whether every step matched, and reports the first that did not.
bool matches(const scenario& script, const named_queue& queue, std::ostream& report) {
    options settings = script.settings;
    settings.queue = queue.kind;
    stepped_pool pool(std::move(settings));

    for (const step& next : script.steps) {
        const auto locate = [&]() -> std::ostream& {
            return report << "line " << next.line << ", scenario " << script.id << ", " << queue.name
                          << " queue: ";
        };
        try {
            const observation expected = expected_of_bellows(script, next.expected);
            const observation seen = pool.perform(next.input);
            const auto* const first = std::ranges::find_if(observed_fields, [&](const observed_field& field) {
                return expected.*field.value != seen.*field.value;
            });
            if (first == observed_fields.end()) continue;
            locate() << first->name << " differs\n";
            write_side_by_side(report, expected, seen);
        } catch (const unsettled& stats) {
            locate() << "the pool did not settle\n" << stats.what();
        }
        // A pool that went wrong may also hang in its destructor.
        report.flush();
        return false;
    }
    return true;
}

} // namespace

replay_result replay(std::istream& trace, std::ostream& report) {
    std::vector<scenario> scenarios;
    try {
        scenarios = read_trace(trace);
    } catch (const bad_trace& fault) {
        report << fault.what() << '\n';
        return replay_result::unusable;
    }

    std::size_t pools = 0;
    std::size_t steps = 0;
    for (const scenario& script : scenarios) {
        for (const named_queue& queue : queues_for(script)) {
            if (!matches(script, queue, report)) return replay_result::different;
            ++pools;
            steps += script.steps.size();
        }
    }
    report << "no difference in " << scenarios.size() << " scenarios: " << steps << " steps on " << pools
           << " pools\n";
    return replay_result::same;
}

} // namespace bellows::test::jdk
