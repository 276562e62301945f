#pragma once

#include <bellows/detail/config.hpp>
#include <bellows/options.hpp>
#include <bellows/stats.hpp>
#include <bellows/task.hpp>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace bellows {

namespace detail {
class core;
}

/// The part of `thread_pool` that does not involve Asio: lifecycle, sizes and stats.
///
/// @par Errors
/// Any member that is not `noexcept` may throw `std::bad_alloc`; other errors are stated with it. A wait for
/// the pool made on one of its own threads, or by a capture that its destructor cancels, throws
/// `boost::system::system_error` with `resource_deadlock_would_occur`, and changes nothing.
/// @par Thread safety
/// Every member may be called from any thread, the pool's workers included, at the same time.
class BELLOWS_DECL pool_control {
public:
    pool_control(const pool_control&) = delete;
    pool_control& operator=(const pool_control&) = delete;

    /// Closes the doors and returns. Queued tasks, handlers and pending I/O go on, and the pool terminates
    /// when they are done. Scheduled jobs follow `options::delayed_jobs` and `options::periodic_jobs`.
    void shutdown();

    /// Closes the doors, asks running tasks to stop, and returns the tasks that had not started: the pool's
    /// in queue order, then each lane's, then the scheduled ones. Handlers no longer run.
    std::vector<task> shutdown_now();

    /// As `shutdown_now`, but the tasks that had not started fail with `errc::shut_down`.
    void stop();

    /// Waits until no task, handler, delayed job or outstanding work is left, then terminates the pool. The
    /// doors stay open until then. On a pool of size 0 with no thread attached it returns at once, as Asio's
    /// does, and the next `attach` finishes the work.
    void join();

    /// The same as `join`.
    void wait() { join(); }

    /// Waits until nothing is queued or running. Pending I/O and jobs not yet due do not count, and the pool
    /// stays usable.
    void wait_idle();

    /// Waits for at most `limit`, and says whether the pool has terminated.
    bool await_termination(duration limit = forever);

    /// Makes the calling thread a worker, beyond `max_threads`, until the pool terminates or stops.
    void attach();

    pool_state state() const noexcept;

    /// Starts one missing core thread ahead of need, and says whether it did.
    bool prestart_core_thread();

    /// Starts all missing core threads, and says how many it did.
    std::size_t prestart_core_threads();

    /// Applies all of the changes or, throwing `std::invalid_argument`, none. It never waits: surplus workers
    /// leave as they finish, and tasks beyond a lowered capacity stay queued.
    void reconfigure(const changes& wanted);

    /// The options in force, with the defaults filled in.
    options configuration() const;

    /// A snapshot, taken without stopping the workers.
    pool_stats stats() const;

protected:
    explicit pool_control(std::shared_ptr<detail::core> made) noexcept : core_(std::move(made)) {}
    ~pool_control() = default;

    /// The work of `thread_pool`'s destructor.
    void close() noexcept;

    detail::core& core() const noexcept { return *core_; }

private:
    std::shared_ptr<detail::core> core_;
};

} // namespace bellows
