#pragma once

#include <cstdint>
#include <iosfwd>

namespace bellows::test::jdk {

/// The values are the exit statuses of the `replay` program.
enum class replay_result : std::uint8_t { same = 0, different = 1, unusable = 2 };

/// Replays a trace on Bellows, each FIFO scenario on every FIFO queue kind, and compares every field after
/// every step. Writes to `report` the first difference, or why the trace is unusable, or what was compared.
replay_result replay(std::istream& trace, std::ostream& report);

} // namespace bellows::test::jdk
