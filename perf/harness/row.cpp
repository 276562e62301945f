#include "harness/row.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <span>

namespace perf {
namespace {

double median_of(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

const timing& fastest(std::span<const timing> timings) {
    return *std::ranges::min_element(timings, {}, [](const timing& each) { return each.median().ns; });
}

// Files each run under the rival that made it, in place of Google Benchmark's own table.
class collector : public benchmark::BenchmarkReporter {
public:
    explicit collector(std::vector<timing>& timings) : timings_(timings) {}

    bool ReportContext(const Context&) override { return true; }

    void ReportRuns(const std::vector<Run>& runs) override {
        for (const Run& run : runs)
            std::ranges::find(timings_, run.run_name.function_name, &timing::name)
                ->runs.push_back({.ns = run.counters.at("ns"), .cpu_ns = run.counters.at("cpu_ns")});
    }

private:
    std::vector<timing>& timings_;
};

void schedule_turn(const rival& player) {
    benchmark::RegisterBenchmark(player.name.c_str(), [&player](benchmark::State& state) {
        for ([[maybe_unused]] auto iteration : state) {
            const sample cost = player.run();
            state.counters["ns"] = cost.ns;
            state.counters["cpu_ns"] = cost.cpu_ns;
        }
    })->Iterations(1);
}

} // namespace

sample timing::median() const {
    std::vector<double> ns, cpu_ns;
    for (const sample& run : runs) {
        ns.push_back(run.ns);
        cpu_ns.push_back(run.cpu_ns);
    }
    return {.ns = median_of(ns), .cpu_ns = median_of(cpu_ns)};
}

const timing& result::best() const {
    return !peers.empty() && fastest(peers).median().ns < baseline.median().ns ? fastest(peers) : baseline;
}

ratio result::against(const timing& rival) const {
    std::vector<double> ratios(bellows.runs.size());
    std::ranges::transform(rival.runs, bellows.runs, ratios.begin(), std::divides{}, &sample::ns,
                           &sample::ns);
    return {median_of(ratios), std::ranges::min(ratios), std::ranges::max(ratios)};
}

result measure(const row& row, std::size_t rounds) {
    std::vector<rival> players{{"Bellows", row.bellows}};
    players.insert(players.end(), row.baselines.begin(), row.baselines.end());
    players.insert(players.end(), row.peers.begin(), row.peers.end());

    // Each round starts one player later, so that nobody always inherits the same heap and caches.
    for (std::size_t round = 0; round < rounds; ++round)
        for (std::size_t turn = 0; turn < players.size(); ++turn)
            schedule_turn(players[(round + turn) % players.size()]);

    std::vector<timing> timings;
    timings.reserve(players.size());
    for (const rival& player : players) timings.push_back({player.name});
    collector reporter(timings);
    benchmark::RunSpecifiedBenchmarks(&reporter, "all");
    benchmark::ClearRegisteredBenchmarks();

    const auto peers = std::span(timings).last(row.peers.size());
    return {.name = row.name,
            .wanted = row.wanted,
            .bellows = timings.front(),
            .baseline = fastest(std::span(timings).subspan(1, row.baselines.size())),
            .peers = {peers.begin(), peers.end()}};
}

} // namespace perf
