#pragma once

// These have a file to themselves so that a model checker can shrink them.

#include <cstddef>
#include <cstdint>

namespace bellows::detail {

/// Cache lines in a segment, its header included.
inline constexpr std::uint64_t segment_slots = 1024;

/// Tasks that the producers of a locked queue collect before they sort them in.
inline constexpr std::size_t intake_size = 64;

} // namespace bellows::detail
