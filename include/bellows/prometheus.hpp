#pragma once

#include <bellows/detail/config.hpp>
#include <bellows/stats.hpp>

#include <iosfwd>
#include <span>

namespace bellows {

/// Writes the pools and their lanes in the Prometheus text exposition format, version 0.0.4. Give all the
/// pools of one page in one call, since the format wants each metric's samples together.
///
/// @par Errors
/// `std::invalid_argument`, before anything is written, if two pools have the same name. Otherwise as `out`.
/// @par Thread safety
/// It reads only its arguments.
BELLOWS_DECL void write_prometheus(std::ostream& out, std::span<const pool_stats> pools);

/// The same for one pool: `write_prometheus(out, pool.stats())`.
inline void write_prometheus(std::ostream& out, const pool_stats& pool) {
    write_prometheus(out, std::span(&pool, 1));
}

} // namespace bellows
