#pragma once

#include "harness/measure.hpp"

#include <initializer_list>

namespace perf {

/// Has JdkPeer.java run one of its workloads once. One JVM serves every run, so that its code stays compiled.
sample run_on_jdk(std::string_view workload, std::initializer_list<std::size_t> arguments);

} // namespace perf
