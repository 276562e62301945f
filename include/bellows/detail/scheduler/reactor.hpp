#pragma once

#include <bellows/detail/config.hpp>

#include <functional>

namespace bellows::detail {

/// All that the core knows of Asio. The Asio layer implements it in headers, so the user's Asio macros never
/// meet code that was compiled without them.
class BELLOWS_DECL reactor {
public:
    virtual ~reactor() = default;

    /// Completes one operation that is ready, and says whether there was one. Several threads may poll at
    /// once, but none while another is in `wait`.
    virtual bool poll() = 0;

    /// Sleeps until it has completed one operation or is interrupted.
    virtual void wait() = 0;

    /// Ends the current or next `wait`. `resume` must follow before any other use.
    virtual void interrupt() noexcept = 0;
    virtual void resume() noexcept = 0;

    /// Returns a function that calls a worker's whole `life`, once, from a place where Asio recycles handler
    /// and coroutine memory. Whatever can fail does so here, not there.
    virtual std::function<void()> hosted(std::function<void()> life) = 0;

    /// The two steps of an execution context's destruction.
    virtual void shut_down_services() noexcept = 0;
    virtual void destroy_services() noexcept = 0;
};

} // namespace bellows::detail
