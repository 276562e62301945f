// Rows in which plain function objects are posted, which every peer can do.

#include "harness/machine.hpp"
#include "peers.hpp"
#include "pools.hpp"
#include "rows.hpp"
#include "workloads.hpp"

#include <boost/asio/any_io_executor.hpp>

namespace perf {
namespace {

constexpr target flood_target{.baseline = 10, .best = 4};
constexpr target fan_out_target{.baseline = 8, .best = 1};
constexpr target no_slower{.baseline = 1};

constexpr flood<> usual_flood{.items = 1'000'000};
// For rows in which asio::thread_pool needs microseconds an item.
constexpr flood<> short_flood{.items = 50'000};
constexpr trees binary_tree{.roots = 1, .branches = 2, .depth = 18};

constexpr trees chains(std::uint32_t count) {
    return {.roots = count, .branches = 1, .depth = 500'000 / count};
}

row posted(std::string name, auto work, target wanted, std::size_t threads = usual_threads) {
    return {.name = std::move(name),
            .bellows = on<bellows_pool>(threads, work),
            .baselines = {{"asio", on<asio_pool>(threads, work)}},
            .peers = peers(threads, work),
            .wanted = wanted};
}

row type_erased(const std::string& name, auto work) {
    return {.name = "any-io-executor/" + name,
            .bellows = on<executor_pool<bellows::thread_pool, asio::any_io_executor>>(usual_threads, work),
            .baselines = {{"asio",
                           on<executor_pool<asio::thread_pool, asio::any_io_executor>>(usual_threads, work)}},
            .wanted = no_slower};
}

row under(run_function (*handicap)(run_function), std::string name, auto work) {
    return {.name = std::move(name),
            .bellows = handicap(on<bellows_pool>(usual_threads, work)),
            .baselines = {{"asio", handicap(on<asio_pool>(usual_threads, work))}},
            .wanted = no_slower};
}

row elastic_against_fixed_sizes() {
    constexpr phases work{.flood_items = 25'000, .blocking_items = 128};
    row row{.name = "phases",
            .bellows = on<bellows_pool>(2, work, bellows::options{.core_threads = 2, .max_threads = 128}),
            .baselines = {},
            .wanted = {.baseline = 2}};
    for (const std::size_t threads : {2U, 8U, 32U, 128U})
        row.baselines.push_back({"asio(" + std::to_string(threads) + ")", on<asio_pool>(threads, work)});
    return row;
}

template <std::size_t Bytes>
row with_captures() {
    return posted("flood/bytes:" + std::to_string(Bytes), flood<sized_item<Bytes>>{200'000}, flood_target);
}

void add_wide_rows(std::vector<row>& rows) {
    using std::to_string;
    rows.insert(rows.end(),
                {with_captures<8>(), with_captures<48>(), with_captures<200>(), with_captures<2000>()});
    for (const std::size_t producers : {2U, 8U, 16U})
        rows.push_back(
            posted("flood/producers:" + to_string(producers), flood{400'000, producers}, flood_target));
    for (const std::size_t threads : {1U, 4U, 16U, 128U, 512U}) {
        rows.push_back(posted("flood/threads:" + to_string(threads), short_flood, flood_target, threads));
        rows.push_back(
            posted("fan-out/threads:" + to_string(threads), trees{1, 2, 15}, fan_out_target, threads));
    }
    rows.push_back(posted("chains:1/threads:1", chains(1), no_slower, 1));
    rows.push_back(posted("fan-out/branches:4", trees{1, 4, 9}, fan_out_target));
    rows.push_back(posted("fan-out/branches:64", trees{1, 64, 3}, fan_out_target));
    for (const std::uint32_t count : {10U, 1'000U, 100'000U})
        rows.push_back(posted("chains:" + to_string(count), chains(count), {.baseline = 1, .best = 2}));
    for (const std::size_t items : {10U, 1'000U, 100'000U, 10'000'000U})
        rows.push_back(posted("backlog:" + to_string(items), backlog{items, usual_threads}, no_slower));
    rows.push_back(posted("backlog:10/threads:16", backlog{10, 16}, no_slower, 16));
    rows.insert(rows.end(), {type_erased("flood", usual_flood), type_erased("fan-out", binary_tree),
                             type_erased("chain", chains(1)), under(on_one_cpu, "one-cpu/flood", usual_flood),
                             under(on_one_cpu, "one-cpu/fan-out", binary_tree),
                             under(on_one_cpu, "one-cpu/chain", chains(1)),
                             under(on_one_cpu, "one-cpu/trickle", trickle{200}),
                             under(beside_a_busy_neighbour, "busy-neighbour/flood", usual_flood),
                             under(beside_a_busy_neighbour, "busy-neighbour/fan-out", binary_tree),
                             under(beside_a_busy_neighbour, "busy-neighbour/chain", chains(1)),
                             under(beside_a_busy_neighbour, "busy-neighbour/latency", start_latency{1ms})});
}

} // namespace

void add_post_rows(catalogue& all) {
    all.usual.insert(
        all.usual.end(),
        {posted("flood/producers:1", usual_flood, flood_target),
         posted("flood/producers:4", flood{.items = 1'000'000, .producers = 4}, flood_target),
         posted("flood/threads:64", short_flood, {.best = 2}, 64),
         posted("flood/1us-items", flood<computing_item>{200'000}, {.best = 1.1}),
         posted("fan-out", binary_tree, fan_out_target), posted("chains:1", chains(1), {.best = 2.5}),
         posted("chains:64", chains(64), {.best = 2}),
         posted("latency/after-2us", start_latency{2us}, {.baseline = 20, .best = 1}),
         posted("latency/after-1ms", start_latency{1ms}, no_slower),
         posted("cpu-at-1000-per-second", trickle{200}, no_slower), elastic_against_fixed_sizes()});
    add_wide_rows(all.wide);
}

} // namespace perf
