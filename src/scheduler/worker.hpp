#pragma once

#include "platform/waiting.hpp"
#include "queue/queued_task.hpp"
#include "scheduler/handler_queues.hpp"

#include <bellows/detail/scheduler/errand.hpp>
#include <bellows/detail/scheduler/thread_role.hpp>

#include <boost/intrusive/list_hook.hpp>

#include <cstdint>
#include <memory>

namespace bellows::detail {

class door;
class job;
class worker_loop;

enum class worker_kind : std::uint8_t {
    owned,    ///< A thread that the pool started.
    attached, ///< A user's thread, beyond the limits, until the pool ends.
    stand_in, ///< A thread waiting for a pool that cannot start one, until the work is done.
};

enum class membership : std::uint8_t {
    starting,
    serving,
    leaving, ///< Out of the count, but termination waits for its last hook.
    gone,
};

/// One worker's record. Records are reused and live as long as the pool's core, so a late wake-up or a
/// snapshot never meets a freed one.
struct alignas(platform::cache_line) worker : boost::intrusive::list_base_hook<> {
    worker(const handler_queues& handlers, std::size_t number) noexcept
        : index(number), shard_index(number % handlers.shard_count()), shard(handlers.shard(shard_index)) {}

    const std::size_t index;
    const std::size_t shard_index;
    segmented_queue& shard;

    // For its own thread, once that has been told to go.
    bool has_seat = false;     ///< See `bound`.
    bool searching = false;    ///< Counted in the `wake_state`.
    bool publishing = false;   ///< Telling the waiters of the task that it has just finished.
    bool feeds_itself = false; ///< It has posted a handler since it last caught up with a producer.
    bool declared_blocked = false;
    worker_loop* takes_completion = nullptr; ///< Set while a poll may run one handler inline.
    errand* next_errand = nullptr;
    std::int64_t tracked_work = 0; ///< Its share of the pool's count, added to that before it sleeps.
    queued_task first_task;

    // Written by its own thread, read by snapshots.
    platform::atomic<std::uint64_t> handlers_run{0};
    platform::atomic<const door*> task_door{nullptr};
    platform::atomic<clock::rep> task_started{0}; ///< 0 unless it runs a task that no ledger lists.

    // Written under the scheduler's mutex.
    alignas(platform::cache_line) worker_kind kind = worker_kind::owned;
    membership status = membership::gone;
    platform::atomic<bool> asleep{false};
    platform::thread_probe probe;
    std::unique_ptr<platform::thread> thread;
    platform::parker parker;
};

/// The task whose body is running on a thread. A task without a job, on its own worker, needs none.
struct task_frame {
    job* task;
    scheduler* pool; ///< Null for a task that was handed back.
    const task_frame* outer;
};

/// Makes a task the calling thread's current one.
class frame_scope {
public:
    frame_scope(job* task, scheduler* pool) noexcept : frame_{task, pool, this_thread_role().frame} {
        this_thread_role().frame = &frame_;
    }

    frame_scope(const frame_scope&) = delete;
    frame_scope& operator=(const frame_scope&) = delete;
    ~frame_scope() { this_thread_role().frame = frame_.outer; }

private:
    task_frame frame_;
};

} // namespace bellows::detail
