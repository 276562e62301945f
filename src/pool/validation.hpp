#pragma once

// Checks of what users ask for. Each throws std::invalid_argument that names the field and the fix.

#include "scheduler/rules.hpp"

#include <bellows/options.hpp>

namespace bellows::detail {

/// Fills in the sizes that were left out, and checks everything.
options resolved(options wanted, std::size_t cpus);

/// The options of `thread_pool(threads)`, which alone may have no threads.
options sized(std::size_t threads);

/// `current` with the changes applied.
options changed(options current, const changes& wanted);

void check(const lane_options& wanted);

/// The sizes of options that have been through one of the above.
limits limits_of(const options& settings) noexcept;

} // namespace bellows::detail
