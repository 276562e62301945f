#pragma once

#include <cstdint>

namespace bellows::detail {

/// Cache lines in a segment, its header included. It has a file to itself so that a model checker can shrink
/// it.
inline constexpr std::uint64_t segment_slots = 1024;

} // namespace bellows::detail
