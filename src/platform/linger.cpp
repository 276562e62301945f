#include "platform/waiting.hpp"

#include <bellows/detail/platform/linger.hpp>

namespace bellows::detail {

void linger_until_zero(const std::atomic<std::size_t>& count) noexcept {
    struct lingering : platform::spin_habit {};
    constexpr std::chrono::microseconds limit{4};
    platform::spin_briefly(platform::per_thread<lingering>(), limit,
                           [&count] { return count.load(std::memory_order_relaxed) == 0; });
}

} // namespace bellows::detail
