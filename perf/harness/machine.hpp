// Runs on a worse machine than this one.
#pragma once

#include "harness/row.hpp"

namespace perf {

/// Confines `run`, and the threads that it starts, to one CPU.
run_function on_one_cpu(run_function run);

/// Has another process spin on one of the CPUs during `run`.
run_function beside_a_busy_neighbour(run_function run);

} // namespace perf
