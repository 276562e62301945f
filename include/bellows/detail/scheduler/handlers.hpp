#pragma once

// What the Asio layer asks of the scheduler. All of it is thread-safe.

#include <bellows/detail/config.hpp>
#include <bellows/detail/queue/cell.hpp>
#include <bellows/detail/scheduler/thread_role.hpp>

#include <cstddef>
#include <memory>

namespace bellows::detail {

/// Keeps a pool's core in memory. A task can end the pool's life as soon as it can be taken, so a thread that
/// still has something to do after publishing one takes a pin first.
using pin = std::shared_ptr<const void>;

/// If it sets `owes_notice`, the caller must `give_notice` once the cell is published.
BELLOWS_DECL claimed_cell claim_handler_cell(scheduler& pool, pin& owes_notice);
BELLOWS_DECL void give_notice(scheduler& pool) noexcept;

/// Queues a handler. It is never refused: this throws only what building it, or allocating, throws. The
/// handler goes from the caller's registers to its cell, so that it need never be in memory anywhere else.
template <class Builder>
[[gnu::always_inline]] inline void post_handler(scheduler& pool, const Builder& build) {
    // Also if building throws, since the hole that it leaves must be skipped by somebody.
    struct notice_on_exit {
        scheduler& pool;
        pin owed;
        ~notice_on_exit() {
            if (owed) [[unlikely]]
                give_notice(pool);
        }
    } notice{pool, nullptr};
    claim_handler_cell(pool, notice.owed).fill(build);
}

/// Queues a handler and waits for it. Throws `rejected_execution` if the pool stops first.
BELLOWS_DECL void post_handler_and_wait(scheduler& pool, void (*call)(void*), void* handler);

/// Whether the calling thread is a worker of `pool`, and not busy emptying its reactor.
BELLOWS_DECL bool works_for(const scheduler& pool) noexcept;

/// How the calling thread may run a handler of `pool` there and then. Inside a poll, any answer but `never`
/// obliges it to.
BELLOWS_DECL inline_mode ask_to_run_inline(const scheduler& pool) noexcept;

/// The same, without a call in the commonest case.
inline inline_mode inline_mode_for(const scheduler& pool) noexcept {
    const thread_role& here = this_thread_role();
    return here.runs_handlers_of(pool) ? here.runs_inline : ask_to_run_inline(pool);
}

/// From inside a `catch` block.
BELLOWS_DECL void report_handler_exception(scheduler& pool) noexcept;

/// Asio's count of outstanding work, which an orderly termination waits for.
BELLOWS_DECL void work_started(scheduler& pool) noexcept;
BELLOWS_DECL void work_finished(scheduler& pool) noexcept;

/// Says that the pool's execution context was handed out, so its reactor needs serving from now on.
BELLOWS_DECL void reactor_wanted(scheduler& pool) noexcept;

BELLOWS_DECL std::size_t occupancy(scheduler& pool) noexcept;

} // namespace bellows::detail
