// Counts what the process takes from mmap, malloc and its relatives. Linking it replaces them, on glibc only.
#pragma once

#include <cstddef>

namespace perf {

/// Allocations since the process began.
std::size_t allocations();

/// The process's resident memory, after malloc has given back what is free.
std::size_t resident_bytes();

} // namespace perf
