// Runs of a workload on oneTBB, Taskflow, folly and the JDK. A build without peers gets empty lists.
#pragma once

#include "workloads.hpp"

#if BELLOWS_PERF_PEERS
#include "harness/jdk_peer.hpp"
#include "peer_pools.hpp"
#endif

namespace perf {

#if BELLOWS_PERF_PEERS

rival jdk(std::string_view workload, auto... arguments) {
    return {"JDK", [=] { return run_on_jdk(workload, {arguments...}); }};
}

template <class Workload>
std::vector<rival> peers(std::size_t threads, Workload work) {
    std::vector<rival> all{{"oneTBB", on<tbb_pool>(threads, work)},
                           {"Taskflow", on<taskflow_pool>(threads, work)},
                           {"folly", on<folly_pool>(threads, work)}};
    if constexpr (std::same_as<Workload, flood<>>)
        all.push_back(jdk("flood", threads, work.producers, work.items));
    else if constexpr (std::same_as<Workload, flood<computing_item>>)
        all.push_back(jdk("compute", threads, computing_item::steps, work.items));
    else if constexpr (std::same_as<Workload, trees>)
        all.push_back(jdk("trees", threads, work.roots, work.branches, work.depth));
    else if constexpr (std::same_as<Workload, start_latency>)
        all.push_back(jdk("latency", threads, static_cast<std::size_t>(work.gap.count())));
    else if constexpr (std::same_as<Workload, trickle>)
        all.push_back(jdk("trickle", threads, work.items));
    return all;
}

/// The peers whose queue can make a producer wait for room.
inline std::vector<rival> bounded_peers(std::size_t threads, std::size_t capacity, flood<> work) {
    return {{"folly", on<folly_pool>(threads, work, threads, capacity)},
            jdk("bounded", threads, capacity, work.items)};
}

/// The peers that can cancel a scheduled job.
inline std::vector<rival> scheduling_peers(std::size_t threads, std::size_t jobs) {
    return {jdk("schedule", threads, jobs)};
}

#else

std::vector<rival> peers(auto...) { return {}; }
std::vector<rival> bounded_peers(auto...) { return {}; }
std::vector<rival> scheduling_peers(auto...) { return {}; }

#endif

} // namespace perf
