// The part of the seam that is the same on every system.

#include "platform/system.hpp"

#include <thread>

namespace bellows::detail::platform {

void pause() noexcept {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
}

void yield() noexcept { std::this_thread::yield(); }

} // namespace bellows::detail::platform
