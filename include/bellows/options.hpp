#pragma once

#include <bellows/duration.hpp>
#include <bellows/policy.hpp>
#include <bellows/task_options.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace bellows {

/// A capacity without limit.
inline constexpr std::size_t unbounded = SIZE_MAX;

/// The most threads that a pool may be given.
inline constexpr std::size_t thread_limit = 32768;

/// Where tasks wait. Handlers always use segmented queues.
enum class queue_kind : std::uint8_t {
    segmented, ///< First in, first out, without locks or allocation. The fastest.
    lockfree,  ///< First in, first out, on `boost::lockfree::queue`.
    mutex,     ///< First in, first out, under a mutex.
    priority,  ///< Larger `task_options::priority` first, ties in order, under a mutex.
};

/// When a thread above `core_threads` starts for tasks. Stalled handlers start one under every rule.
enum class growth_rule : std::uint8_t {
    automatic,    ///< `when_full` if there is a capacity, else `when_stalled`.
    when_full,    ///< When the queue is full, as in Java.
    when_stalled, ///< Also when work waits because the workers are blocked rather than computing.
    eager,        ///< Whenever no worker is idle: queueing begins at `max_threads`.
};

/// What happens to an exception that has no waiter.
enum class unhandled_exception : std::uint8_t {
    report,    ///< It goes to `on_error`.
    terminate, ///< The pool does not catch it, so the process ends with the stack of the throw intact.
};

/// Whether to keep histograms of wait and run time, at the price of three clock readings a task.
enum class timing_mode : std::uint8_t { off, histograms };

/// What `shutdown()` does to scheduled jobs that are not yet due.
enum class at_shutdown : std::uint8_t { keep, cancel };

/// Sheds load by queueing delay. Once the delay has stayed above `target` for `interval`, new tasks meet the
/// saturation policy for as long as it is above `target`, and tasks that waited twice `target` expire.
struct shedding {
    duration target = std::chrono::milliseconds(5);
    duration interval = std::chrono::milliseconds(100);
};

/// Settings of a `thread_pool`. Hooks run under no lock and may call the pool; what they throw goes to
/// `on_error`.
struct options {
    /// Threads that stay when idle. Default: the usable CPUs (affinity, cgroup quota), at most `max_threads`.
    std::optional<std::size_t> core_threads{};

    /// Default: `core_threads`, and at least 1.
    std::optional<std::size_t> max_threads{};

    /// How long a thread above core idles before it exits.
    duration keep_alive = std::chrono::seconds(60);

    /// Whether core threads exit after `keep_alive` too.
    bool core_timeout = false;

    /// How many tasks may wait for a thread. 0 is direct hand-off. Handlers do not count.
    std::size_t capacity = unbounded;

    queue_kind queue = queue_kind::segmented;
    growth_rule growth = growth_rule::automatic;
    saturation_policy on_saturation = abort_policy{};

    /// Appears in errors, stats and, with a number from 1, thread names.
    std::string name = "bellows";

    /// Makes each worker: returns a new thread that calls the given function. Throwing, or returning an empty
    /// thread, is a failed start.
    std::function<std::thread(std::function<void()>)> thread_factory{};

    /// Bytes of stack for each worker; 0 is the system's default. Not with `thread_factory`.
    std::size_t stack_size = 0;

    /// The CPUs that the pool's threads run on. Default: those of the thread that constructs the pool.
    std::vector<unsigned> affinity{};

    /// The signals that the pool's threads block. Default: the mask of the thread that constructs the pool.
    std::optional<std::vector<int>> blocked_signals{};

    /// Called on each worker, before its first item and after its last.
    std::function<void()> on_thread_start{};
    std::function<void()> on_thread_stop{};

    /// Called on the worker around each task, the lanes' included, but not around handlers. `after_task` gets
    /// what the task threw.
    std::function<void(const task_info&)> before_task{};
    std::function<void(const task_info&, std::exception_ptr)> after_task{};

    /// Called once, in the state `tidying`, when no worker is left.
    std::function<void()> on_terminated{};

    /// Gets exceptions that have no waiter, from any thread. Default: one line on stderr.
    std::function<void(std::exception_ptr)> on_error{};

    unhandled_exception on_unhandled = unhandled_exception::report;

    /// How many asynchronous submissions may be suspended for room. The rest get `errc::saturated`.
    std::size_t max_waiters = 1024;

    std::optional<shedding> shed{};
    timing_mode timing = timing_mode::off;

    at_shutdown delayed_jobs = at_shutdown::keep;
    at_shutdown periodic_jobs = at_shutdown::cancel;
};

/// What `thread_pool::reconfigure` alters: only the fields that are given.
struct changes {
    std::optional<std::size_t> core_threads{};
    std::optional<std::size_t> max_threads{};
    std::optional<duration> keep_alive{};
    std::optional<bool> core_timeout{};
    std::optional<std::size_t> capacity{};
    std::optional<saturation_policy> on_saturation{};
};

/// Settings of a `lane`. Fields named as in `options` mean the same.
struct lane_options {
    /// How many of its tasks may run at once. Default: the pool's `max_threads` when the lane is made.
    std::optional<std::size_t> max_running{};

    /// How many more may wait for one of those slots.
    std::size_t capacity = unbounded;

    queue_kind queue = queue_kind::segmented;
    saturation_policy on_saturation = abort_policy{};

    /// Unique among the pool's lanes. Default: "lane-" and a number.
    std::string name{};

    /// For tasks whose own `task_options` set no such limit.
    duration max_wait = forever;
    duration timeout = forever;

    std::size_t max_waiters = 1024;
    std::optional<shedding> shed{};

    /// Default: as the pool.
    std::optional<timing_mode> timing{};
};

/// Exactly `threads` threads and an unbounded queue.
BELLOWS_DECL options fixed(std::size_t threads);

/// No queue: a thread for each task that finds none idle, up to `max_threads`, each kept for a minute.
BELLOWS_DECL options cached(std::size_t max_threads = 1024);

/// One thread, which runs tasks strictly in order.
BELLOWS_DECL options single();

/// `threads` threads for scheduled jobs. Every pool can schedule, so this is `fixed` under Java's name.
BELLOWS_DECL options scheduled(std::size_t threads);

} // namespace bellows
