#pragma once

#include <bellows/detail/config.hpp>

#include <atomic>
#include <cstddef>

namespace bellows::detail {

/// Spins until `count` is zero, for at most about as long as it takes to wake another thread with a system
/// call. A thread on which that seldom pays mostly returns at once.
BELLOWS_DECL void linger_until_zero(const std::atomic<std::size_t>& count) noexcept;

} // namespace bellows::detail
