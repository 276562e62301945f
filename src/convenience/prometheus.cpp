#include "platform/text.hpp"

#include <bellows/options.hpp>
#include <bellows/prometheus.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <ostream>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace bellows {
namespace {

/// The length of the well-formed UTF-8 character that starts `text`, or 0.
std::size_t character_length(std::string_view text) {
    const auto byte = [&](std::size_t i) {
        return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U;
    };
    const unsigned lead = byte(0);
    if (lead < 0x80) return 1;
    if (lead < 0xC2 || lead > 0xF4) return 0;
    // The second byte rules out overlong forms, surrogates and what lies beyond U+10FFFF.
    const unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    const unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (byte(1) < lowest || byte(1) > highest) return 0;
    const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    for (std::size_t i = 2; i < length; ++i)
        if ((byte(i) & 0xC0U) != 0x80) return 0;
    return length;
}

/// One byte that is not UTF-8 would make Prometheus drop the whole page, so such bytes are spelled out.
std::string label(std::string_view name, std::string_view value) {
    constexpr std::string_view hex = "0123456789abcdef";
    std::string out = std::string(name) + "=\"";
    while (!value.empty()) {
        const std::size_t length = character_length(value);
        const auto first = static_cast<unsigned char>(value.front());
        if (length == 0)
            out += {'\\', '\\', 'x', hex[first / 16], hex[first % 16]};
        else if (first == '\n')
            out += "\\n";
        else if (first == '"' || first == '\\')
            out += {'\\', value.front()};
        else
            out += value.substr(0, length);
        value.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return out + '"';
}

/// Independent of any locale.
std::string number(double value) {
    if (std::isinf(value)) return "+Inf";
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string number(std::uint64_t value) { return std::to_string(value); }

constexpr double infinity = std::numeric_limits<double>::infinity();

double limit(std::size_t value) { return value == unbounded ? infinity : static_cast<double>(value); }
double in_seconds(duration time) {
    return time == forever ? infinity : std::chrono::duration<double>(time).count();
}

/// The samples of each metric, kept together in the order in which the metrics first appear.
class page {
public:
    template <class Value>
    void gauge(std::string_view name, std::string_view help, const std::string& labels, Value value) {
        sample(family(name, "gauge", help), name, labels, number(value));
    }

    void counter(std::string_view name, std::string_view help, const std::string& labels,
                 std::uint64_t value) {
        sample(family(name, "counter", help), name, labels, number(value));
    }

    void times(const std::string& name, std::string_view help, const std::string& labels,
               const histogram& counts) {
        std::string& text = family(name, "histogram", help);
        std::uint64_t so_far = 0;
        for (std::size_t i = 0; i < histogram::bucket_count; ++i)
            sample(text, name + "_bucket",
                   labels + ',' + label("le", number(in_seconds(histogram::upper_bound(i)))),
                   number(so_far += counts.buckets[i]));
        sample(text, name + "_sum", labels, number(counts.sum.count()));
        sample(text, name + "_count", labels, number(counts.count));
    }

    void write(std::ostream& out) const {
        for (const auto& [name, text] : families_)
            out.write(text.data(), static_cast<std::streamsize>(text.size()));
    }

private:
    std::string& family(std::string_view name, std::string_view type, std::string_view help) {
        const auto found = std::ranges::find(families_, name, &std::pair<std::string, std::string>::first);
        if (found != families_.end()) return found->second;
        const std::string full = "bellows_" + std::string(name) + ' ';
        return families_
            .emplace_back(name, "# HELP " + full + std::string(help) + "\n# TYPE " + full +
                                    std::string(type) + '\n')
            .second;
    }

    static void sample(std::string& text, std::string_view name, const std::string& labels,
                       const std::string& value) {
        text.append("bellows_")
            .append(name)
            .append("{")
            .append(labels)
            .append("} ")
            .append(value)
            .append("\n");
    }

    std::vector<std::pair<std::string, std::string>> families_;
};

void add_tasks(page& out, const std::string& labels, const task_stats& stats) {
    out.gauge("queued_tasks", "Tasks waiting to start.", labels, std::uint64_t{stats.queued});
    out.gauge("queue_capacity_tasks", "How many tasks may wait.", labels, limit(stats.capacity));
    out.gauge("waiting_submitters", "Submitters waiting for room.", labels, std::uint64_t{stats.waiters});
    out.gauge("oldest_queued_task_age_seconds", "How long the oldest queued task has waited.", labels,
              in_seconds(stats.oldest_queued));
    out.counter("tasks_submitted_total", "Tasks admitted or turned away.", labels, stats.submitted);

    const std::initializer_list<std::pair<std::string_view, std::uint64_t>> outcomes = {
        {"completed", stats.completed},
        {"caller_ran", stats.caller_ran},
        {"rejected_saturated", stats.rejected_saturated},
        {"rejected_shut_down", stats.rejected_shut_down},
        {"rejected_no_thread", stats.rejected_no_thread},
        {"discarded", stats.discarded},
        {"evicted", stats.evicted},
        {"expired", stats.expired},
        {"cancelled", stats.cancelled},
        {"stopped", stats.stopped}};
    for (const auto& [outcome, count] : outcomes)
        out.counter("tasks_ended_total", "Tasks that have ended, by outcome.",
                    labels + ',' + label("outcome", outcome), count);
    out.counter("tasks_failed_total", "Tasks that ran and threw.", labels, stats.failed);
    out.counter("tasks_timed_out_total", "Tasks that ran past their time-out.", labels, stats.timed_out);

    std::set<std::string_view> labels_seen;
    for (const running_task& each : stats.longest_running)
        if (labels_seen.insert(each.label).second)
            out.gauge("running_task_age_seconds", "Age of the oldest running task with this label.",
                      labels + ',' + label("task", each.label), in_seconds(each.age));

    if (stats.wait_time)
        out.times("task_wait_seconds", "Time from admission to start.", labels, *stats.wait_time);
    if (stats.run_time) out.times("task_run_seconds", "Time from start to finish.", labels, *stats.run_time);
}

void add_pool(page& out, const pool_stats& pool) {
    const std::string labels = label("pool", pool.name);
    for (const pool_state each : {pool_state::running, pool_state::shutdown, pool_state::stop,
                                  pool_state::tidying, pool_state::terminated})
        out.gauge("pool_state", "1 for the state that the pool is in.",
                  labels + ',' + label("state", (std::ostringstream() << each).str()),
                  std::uint64_t{each == pool.state});
    out.gauge("threads", "Workers.", labels, std::uint64_t{pool.threads});
    out.gauge("idle_threads", "Workers waiting for work.", labels, std::uint64_t{pool.idle_threads});
    out.gauge("active_threads", "Workers running a task or a handler.", labels, std::uint64_t{pool.active});
    out.gauge("core_threads", "Workers that stay when idle.", labels, std::uint64_t{pool.core_threads});
    out.gauge("max_threads", "The most workers allowed.", labels, std::uint64_t{pool.max_threads});
    out.gauge("largest_threads", "The most workers so far.", labels, std::uint64_t{pool.largest_threads});
    out.gauge("queued_handlers", "Asio handlers waiting to run.", labels,
              std::uint64_t{pool.queued_handlers});
    out.counter("handlers_completed_total", "Asio handlers run from a queue.", labels,
                pool.completed_handlers);
    out.gauge("scheduled_jobs", "Scheduled jobs that have not ended.", labels, std::uint64_t{pool.scheduled});
    add_tasks(out, labels, pool);

    for (const lane_stats& lane : pool.lanes) {
        const std::string lane_labels = labels + ',' + label("lane", lane.name);
        out.gauge("lane_active_tasks", "Tasks that hold one of the lane's slots.", lane_labels,
                  std::uint64_t{lane.active});
        out.gauge("lane_max_running_tasks", "The lane's slots.", lane_labels, limit(lane.max_running));
        add_tasks(out, lane_labels, lane);
    }
}

} // namespace

void write_prometheus(std::ostream& out, std::span<const pool_stats> pools) {
    page metrics;
    std::set<std::string_view> names;
    for (const pool_stats& each : pools) {
        if (!names.insert(each.name).second)
            throw std::invalid_argument("bellows: two pools have the name " + detail::in_quotes(each.name) +
                                        "; give each its own options::name");
        add_pool(metrics, each);
    }
    metrics.write(out);
}

} // namespace bellows
