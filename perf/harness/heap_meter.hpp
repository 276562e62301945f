// Counts what the process takes from malloc and its relatives. Linking it replaces them, for glibc only.
#pragma once

#include <cstddef>

namespace perf {

/// Allocations since the process began.
std::size_t allocations();

/// Bytes in use now, malloc's own headers included.
std::size_t heap_bytes();

} // namespace perf
