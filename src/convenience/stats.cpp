// Snapshots as text for people.

#include "platform/text.hpp"

#include <bellows/options.hpp>
#include <bellows/stats.hpp>

#include <array>
#include <cmath>
#include <ostream>
#include <string_view>

namespace bellows {
namespace {

std::string text_of(duration time) {
    using namespace std::chrono;
    if (time == forever) return "forever";
    if (time < 10ms) return std::to_string(duration_cast<microseconds>(time).count()) + " us";
    if (time < 10s) return std::to_string(duration_cast<milliseconds>(time).count()) + " ms";
    return std::to_string(duration_cast<seconds>(time).count()) + " s";
}

std::string limit_text(std::size_t limit) { return limit == unbounded ? "unbounded" : std::to_string(limit); }

void write_times(std::ostream& out, std::string_view heading, const std::optional<histogram>& times) {
    if (!times) return;
    out << heading << "p50 <= " << text_of(times->quantile(0.5))
        << ", p99 <= " << text_of(times->quantile(0.99)) << ", max <= " << text_of(times->quantile(1))
        << '\n';
}

void write_tasks(std::ostream& out, const task_stats& stats) {
    out << "  queued    " << stats.queued << " of " << limit_text(stats.capacity);
    if (stats.queued > 0) out << ", oldest " << text_of(stats.oldest_queued);
    out << "; " << stats.waiters << " waiting for room\n"
        << "  tasks     " << stats.submitted << " submitted, " << stats.completed << " completed, "
        << stats.caller_ran << " run by caller (" << stats.failed << " threw, " << stats.timed_out
        << " timed out)\n"
        << "  rejected  " << stats.rejected << " (" << stats.rejected_saturated << " saturated, "
        << stats.rejected_shut_down << " shut down, " << stats.rejected_no_thread << " no thread)\n"
        << "  dropped   " << stats.discarded << " discarded, " << stats.evicted << " evicted, "
        << stats.expired << " expired, " << stats.cancelled << " cancelled, " << stats.stopped
        << " stopped\n";
    write_times(out, "  wait      ", stats.wait_time);
    write_times(out, "  run       ", stats.run_time);
    for (const running_task& each : stats.longest_running)
        out << "  running   " << (each.label.empty() ? "(no label)" : detail::in_quotes(each.label))
            << " for " << text_of(each.age) << (each.abandoned ? ", abandoned\n" : "\n");
}

} // namespace

duration histogram::quantile(double fraction) const noexcept {
    const double rank =
        std::fmin(std::fmax(fraction * static_cast<double>(count), 1), static_cast<double>(count));
    std::uint64_t seen = 0;
    for (std::size_t bucket = 0; count > 0 && bucket < bucket_count; ++bucket)
        if (static_cast<double>(seen += buckets[bucket]) >= rank) return upper_bound(bucket);
    return {};
}

std::ostream& operator<<(std::ostream& out, pool_state state) {
    constexpr std::array<std::string_view, 5> names{"running", "shutdown", "stop", "tidying", "terminated"};
    return out << names.at(static_cast<std::size_t>(state));
}

std::ostream& operator<<(std::ostream& out, const lane_stats& stats) {
    out << "lane " << detail::in_quotes(stats.name) << '\n'
        << "  active    " << stats.active << " of " << limit_text(stats.max_running) << '\n';
    write_tasks(out, stats);
    return out;
}

std::ostream& operator<<(std::ostream& out, const pool_stats& stats) {
    out << "pool " << detail::in_quotes(stats.name) << ", " << stats.state << '\n'
        << "  threads   " << stats.threads << " (" << stats.active << " active, " << stats.idle_threads
        << " idle); core " << stats.core_threads << ", max " << stats.max_threads << ", largest "
        << stats.largest_threads << '\n'
        << "  handlers  " << stats.queued_handlers << " queued, " << stats.completed_handlers
        << " completed\n"
        << "  scheduled " << stats.scheduled << '\n';
    write_tasks(out, stats);
    for (const lane_stats& each : stats.lanes) out << each;
    return out;
}

} // namespace bellows
