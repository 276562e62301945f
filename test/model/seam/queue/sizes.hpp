#pragma once

#include <cstddef>
#include <cstdint>

namespace bellows::detail {

/// Two cells and the header, so that a handful of items fills, links and recycles segments.
inline constexpr std::uint64_t segment_slots = 3;

inline constexpr std::size_t intake_size = 2;

} // namespace bellows::detail
