#include "harness/table.hpp"

#include <benchmark/benchmark.h>
#include <boost/config.hpp>
#include <boost/version.hpp>

#include <iomanip>
#include <sstream>

namespace perf {
namespace {

std::string cost(const timing& timing) {
    const sample median = timing.median();
    return readable(median.ns) + " (" + readable(median.cpu_ns) + ")";
}

std::string spread(const ratio& ratio) {
    return "**" + readable(ratio.median) + "** (" + readable(ratio.lowest) + "-" + readable(ratio.highest) +
           ")";
}

void print_peers(std::ostream& out, const result& result) {
    for (const timing& peer : result.peers)
        out << (&peer == &result.peers.front() ? "" : ", ") << peer.name << ' ' << cost(peer);
    out << " | ";
    if (!result.peers.empty()) out << spread(result.against(result.best())) << ' ' << result.best().name;
    out << " | ";
}

// Beating the baseline says nothing of the best peer, so that target is judged only beside the peers.
void print_targets(std::ostream& out, const result& result) {
    const auto verdict = [&](const timing& rival, double wanted) {
        return result.against(rival).median >= wanted ? ": met" : ": **missed**";
    };
    const auto [baseline, best] = result.wanted;
    if (baseline > 0) out << baseline << "x" << verdict(result.baseline, baseline) << (best > 0 ? "; " : "");
    if (best > 0) out << best << "x best" << (result.peers.empty() ? "" : verdict(result.best(), best));
}

} // namespace

std::string readable(double value) {
    std::ostringstream out;
    const int decimals = value < 10 ? 2 : value < 100 ? 1 : 0;
    out << std::fixed << std::setprecision(decimals) << value;
    std::string text = out.str();
    if (decimals == 0)
        for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
    return text;
}

void print_heading(std::ostream& out, std::size_t rounds, bool with_peers) {
    const auto& cpu = benchmark::CPUInfo::Get();
    out << cpu.num_cpus << " CPUs at " << readable(cpu.cycles_per_second / 1e9) << " GHz, load "
        << readable(cpu.load_avg.at(0)) << "; " BOOST_COMPILER "; Boost " << BOOST_VERSION / 100'000 << '.'
        << BOOST_VERSION / 100 % 1000 << ".\nNanoseconds per item, with CPU time in brackets: medians of "
        << rounds
        << " interleaved runs.\nA ratio is the rival's time over Bellows's: the median of the rounds, "
        << "then their range.\n\n| Row | Bellows | Baseline | Ratio | "
        << (with_peers ? "Peers | Ratio to the best | " : "") << "Target |\n|---|--:|--:|--:|"
        << (with_peers ? "---|--:|" : "") << "---|\n"
        << std::flush;
}

void print_result(std::ostream& out, const result& result, bool with_peers) {
    out << "| " << result.name << " | " << cost(result.bellows) << " | " << result.baseline.name << ' '
        << cost(result.baseline) << " | " << spread(result.against(result.baseline)) << " | ";
    if (with_peers) print_peers(out, result);
    print_targets(out, result);
    out << " |\n" << std::flush;
}

} // namespace perf
