#pragma once

// What the Asio layer asks of the scheduler. All of it is thread-safe.

#include <bellows/detail/config.hpp>
#include <bellows/detail/queue/work.hpp>

#include <cstddef>
#include <cstdint>

namespace bellows::detail {

class scheduler;

/// Queues a handler. It is never refused: this throws only what building it, or allocating, throws.
BELLOWS_DECL void post_handler(scheduler& pool, work_source handler);

/// Queues a handler and waits for it. Throws `rejected_execution` if the pool stops first.
BELLOWS_DECL void post_handler_and_wait(scheduler& pool, void (*call)(void*), void* handler);

/// How the calling thread may run a handler of `pool` inline.
enum class inline_mode : std::uint8_t {
    never,    ///< It is not a worker there, or is emptying the reactor.
    catching, ///< What the handler throws goes to `report_handler_exception`.
    uncaught, ///< See `unhandled_exception::terminate`.
};

BELLOWS_DECL inline_mode inline_mode_for(const scheduler& pool) noexcept;

/// From inside a `catch` block.
BELLOWS_DECL void report_handler_exception(const scheduler& pool) noexcept;

/// Asio's count of outstanding work, which an orderly termination waits for.
BELLOWS_DECL void work_started(scheduler& pool) noexcept;
BELLOWS_DECL void work_finished(scheduler& pool) noexcept;

/// Says that the pool's execution context was handed out, so its reactor needs serving from now on.
BELLOWS_DECL void reactor_wanted(scheduler& pool) noexcept;

BELLOWS_DECL std::size_t occupancy(const scheduler& pool) noexcept;

} // namespace bellows::detail
