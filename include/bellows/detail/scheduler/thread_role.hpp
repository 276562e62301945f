#pragma once

#include <bellows/detail/config.hpp>
#include <bellows/detail/platform/sync.hpp>

#include <cstdint>

namespace bellows::detail {

class scheduler;
struct task_frame;
struct worker;

/// How a thread may run a handler inside `dispatch`.
enum class inline_mode : std::uint8_t {
    never,
    catching, ///< What the handler throws goes to `report_handler_exception`.
    uncaught, ///< See `unhandled_exception::terminate`.
};

/// What the calling thread is to a pool. A module that the linker gave a copy of its own sees no role, so
/// code in headers may use it only as a short cut.
struct BELLOWS_DECL thread_role {
    scheduler* home = nullptr;    ///< The pool whose worker or supervisor it is.
    worker* self = nullptr;       ///< Null on the supervisor.
    scheduler* serving = nullptr; ///< `home`, while it counts as a worker there.
    const task_frame* frame = nullptr;
    inline_mode runs_inline = inline_mode::never; ///< While it is serving and not polling.
    bool polling = false;       ///< Inside the reactor, where handlers are queued and not run.
    bool serves_line = false;   ///< It is admitting the jobs that wait for room at some door.
    bool owes_teardown = false; ///< It destroyed the pool, and finishes the job when it exits.

    bool runs_handlers_of(const scheduler& pool) const noexcept { return serving == &pool && !polling; }
};

inline thread_role& this_thread_role() noexcept { return platform::per_thread<thread_role>(); }

} // namespace bellows::detail
