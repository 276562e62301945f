#pragma once

// What the Asio layer asks of the scheduler. All of it is thread-safe.

#include <bellows/detail/config.hpp>
#include <bellows/detail/queue/work.hpp>

#include <cstddef>

namespace bellows::detail {

class scheduler;

/// Queues a handler. It is never refused: this throws only what building it, or allocating, throws.
BELLOWS_DECL void post_handler(scheduler& pool, work_source handler);

/// Queues a handler and waits for it. Throws `rejected_execution` if the pool stops first.
BELLOWS_DECL void post_handler_and_wait(scheduler& pool, void (*call)(void*), void* handler);

/// Whether the calling thread is a worker of `pool`, at a point where it may run a handler inline.
BELLOWS_DECL bool runs_handlers_here(const scheduler& pool) noexcept;

/// Runs a handler inline, treating its exception as the pool would.
BELLOWS_DECL void run_handler_here(scheduler& pool, void (*call)(void*), void* handler);

/// Asio's count of outstanding work, which an orderly termination waits for.
BELLOWS_DECL void work_started(scheduler& pool) noexcept;
BELLOWS_DECL void work_finished(scheduler& pool) noexcept;

/// Says that the pool's execution context was handed out, so its reactor needs serving from now on.
BELLOWS_DECL void reactor_wanted(scheduler& pool) noexcept;

BELLOWS_DECL std::size_t occupancy(const scheduler& pool) noexcept;

} // namespace bellows::detail
