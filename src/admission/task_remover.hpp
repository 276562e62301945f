#pragma once

#include "admission/ledger.hpp"
#include "queue/backlog.hpp"

#include <bellows/task.hpp>

#include <functional>
#include <vector>

namespace bellows::detail {

/// The library's side of a `bellows::task`.
struct task_access {
    /// Adds an empty task, so that nothing can fail once a real one has been taken from its queue.
    static queued_task& append_to(std::vector<task>& tasks);

    static bool is_portable(const task& handed_back) noexcept;
};

/// The ways in which a door's tasks end without running. It has no state of its own.
class task_remover {
public:
    explicit task_remover(door& entrance) noexcept;

    /// For the thread that has moved `task` to the phase `done`, once it holds no place.
    void end_unrun(job& task, errc why, tally fate) noexcept;

    /// For the thread that has moved `task` out of the phase `from` to `done`, and holds a disposal.
    void on_withdrawn(job& task, phase from, errc why) noexcept;

    /// Says whether there was anything to evict. The caller keeps the door alive.
    bool evict(std::size_t victims);

    std::size_t remove_if(const std::function<bool(const task_info&)>& predicate);

    /// Empties the backlog of a closed door. It runs and destroys no task: see `pool_lifecycle::hold`.
    void hand_back_all(std::vector<bellows::task>& into);

    /// The same for a job that is not yet due.
    bool hand_back_outsider(job& task) noexcept;

    /// Ends whatever a terminating pool has left, and tells the waiters of coroutines that will never resume.
    void fail_all() noexcept;

    /// Fails the queued jobs that have a waiter.
    void fail_awaited(errc why);

private:
    bool drop_one(queue_end end, errc why, tally fate, cell_releaser& releaser) noexcept;

    door& door_;
    scheduler& pool_;
    backlog& backlog_;
    ledger& ledger_;
};

} // namespace bellows::detail
