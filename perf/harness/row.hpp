// A row of the table: one workload, on Bellows and on its rivals.
#pragma once

#include "harness/measure.hpp"

#include <functional>
#include <string>
#include <vector>

namespace perf {

/// Builds a pool, runs the workload on it once and destroys it.
using run_function = std::function<sample()>;

struct rival {
    std::string name;
    run_function run;
};

/// The least wanted of a rival's time divided by Bellows's. Zero asks for nothing.
struct target {
    double baseline = 0;
    double best = 0; ///< Against the fastest of the baselines and the peers.
};

struct row {
    std::string name;
    run_function bellows;
    std::vector<rival> baselines; ///< asio::thread_pool, or Bellows without the feature. The fastest counts.
    std::vector<rival> peers = {};
    target wanted = {};
};

struct timing {
    std::string name;
    std::vector<sample> runs = {};

    sample median() const;
};

/// A rival's time divided by Bellows's, taken round by round.
struct ratio {
    double median, lowest, highest;
};

struct result {
    std::string name;
    target wanted;
    timing bellows;
    timing baseline;
    std::vector<timing> peers;

    /// The fastest of the baseline and the peers.
    const timing& best() const;
    ratio against(const timing& rival) const;
};

/// Runs `rounds` rounds, in each of which Bellows and every rival take one turn.
result measure(const row& row, std::size_t rounds);

} // namespace perf
