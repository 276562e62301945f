#pragma once

#include "harness/charts.hpp"

namespace perf {

/// Sends the same burst of blocking items through an elastic pool and a fixed one, and records it over time.
std::vector<panel> record_burst();

} // namespace perf
