#include "stress/plan.hpp"

#include <sstream>

namespace bellows::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t crowd_threads = 256;

struct workload {
    const char* name;
    std::size_t most_drivers;
    std::size_t most_moves;
    std::size_t largest_burst;
};

constexpr std::array<workload, shape_count> workloads{
    {{"brief", 2, 16, 8}, {"flood", 3, 400, 20'000}, {"one CPU", 3, 300, 200}, {"crowd", 4, 300, 600}}};

constexpr std::array ending_names{"join",
                                  "shutdown",
                                  "shutdown_now",
                                  "stop",
                                  "async_shutdown",
                                  "the destructor",
                                  "the destructor in a handler",
                                  "the destructor in a task's capture",
                                  "the destructor in an expired task's capture"};

std::size_t pick_capacity(dice& luck) {
    return luck.one_of<std::size_t>({0, 1, 4, 300, unbounded, unbounded});
}
std::size_t pick_max_waiters(dice& luck) { return luck.one_of<std::size_t>({0, 2, 1024}); }

} // namespace

plan::plan(std::uint64_t from_seed) : seed(from_seed), form(static_cast<shape>(seed % shape_count)) {
    dice luck(seed);
    const workload& load = workloads[seed % shape_count];
    drivers = luck.between(1, load.most_drivers);
    moves = luck.between(1, load.most_moves);
    largest_burst = load.largest_burst;

    end = luck.up_to(ending::destructor_on_expiry);
    ends_early = !ends_by_destructor() && luck.one_in(2);
    drops_tasks = luck.one_in(2);
    starts_fail = luck.one_in(8);
    has_attached_thread = !ends_by_destructor() && luck.one_in(8);

    const changes limits = pick_limits(luck);
    pool = {.core_threads = limits.core_threads,
            .max_threads = limits.max_threads,
            .keep_alive = *limits.keep_alive,
            .core_timeout = *limits.core_timeout,
            .capacity = *limits.capacity,
            .queue = luck.up_to(queue_kind::priority),
            .growth = luck.up_to(growth_rule::eager),
            .on_saturation = *limits.on_saturation,
            .max_waiters = pick_max_waiters(luck),
            .shed = pick_shedding(luck),
            .timing = luck.up_to(timing_mode::histograms),
            .delayed_jobs = luck.up_to(at_shutdown::cancel),
            .periodic_jobs = luck.up_to(at_shutdown::cancel)};
    for (lane_options& each : lanes) each = pick_lane(luck);
}

changes plan::pick_limits(dice& luck) const {
    const bool is_crowd = form == shape::crowd;
    const std::size_t max = is_crowd ? crowd_threads : luck.one_of<std::size_t>({1, 1, 2, 3, 8});
    return {.core_threads = is_crowd && luck.one_in(2) ? max : luck.between(0, max),
            .max_threads = max,
            .keep_alive = luck.one_of<duration>({0s, 100us, 2ms, 60s, forever}),
            .core_timeout = luck.one_in(4),
            .capacity = pick_capacity(luck),
            .on_saturation = pick_policy(luck)};
}

lane_options plan::pick_lane(dice& luck) const {
    return {.max_running = luck.one_of<std::size_t>({1, 2, unbounded}),
            .capacity = pick_capacity(luck),
            .queue = luck.up_to(queue_kind::priority),
            .on_saturation = pick_policy(luck),
            .max_wait = drops_tasks && luck.one_in(4) ? duration(500us) : forever,
            .timeout = luck.one_in(4) ? duration(100us) : forever,
            .max_waiters = pick_max_waiters(luck),
            .shed = pick_shedding(luck)};
}

saturation_policy plan::pick_policy(dice& luck) const {
    if (drops_tasks && luck.one_in(2))
        return luck.one_of<saturation_policy>(
            {discard_policy{}, discard_oldest_policy{}, discard_oldest_n_policy{3}});
    return luck.one_of<saturation_policy>(
        {abort_policy{}, caller_runs_policy{}, block_policy{}, block_policy{100us}});
}

std::optional<shedding> plan::pick_shedding(dice& luck) const {
    if (drops_tasks && luck.one_in(4)) return shedding{.target = 100us, .interval = 500us};
    return std::nullopt;
}

std::string plan::describe() const {
    std::ostringstream text;
    text << "the round of BELLOWS_SEED=" << seed << " (" << workloads[seed % shape_count].name << ", "
         << drivers << " x " << moves << " moves, ended " << (ends_early ? "early " : "") << "by "
         << ending_names[static_cast<std::size_t>(end)] << (starts_fail ? ", with failing starts)" : ")");
    return text.str();
}

} // namespace bellows::test
