#pragma once

// What the public doors ask of the compiled one. All of it is thread-safe.

#include <bellows/detail/admission/job.hpp>
#include <bellows/detail/config.hpp>
#include <bellows/detail/queue/work.hpp>
#include <bellows/error.hpp>
#include <bellows/task_options.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace bellows::detail {

/// What the submitter can put up with when the door is saturated.
enum class caller : std::uint8_t {
    tries,       ///< Wants an error code, and no policy.
    blocks,      ///< May be made to wait, or to run the task.
    cannot_wait, ///< Is refused instead of either.
    suspends,    ///< Is asynchronous: its job waits, and is told of a refusal.
};

/// Offers a task that has no waiter; `options` may be null. Only `caller::tries` gets a refusal as the return
/// value; the others get `rejected_execution`.
BELLOWS_DECL error_code offer_task(door& entrance, work_source task, const task_options* options, caller who);

/// Offers a job. A refusal is its outcome, and for `caller::blocks` is thrown as well. If the
/// policy still keeps the caller at the door at `give_up`, the job is cancelled.
BELLOWS_DECL void offer_job(door& entrance, job& task, caller who, clock::time_point give_up = never);

BELLOWS_DECL std::vector<task_info> queued_tasks(door& entrance);
BELLOWS_DECL std::size_t remove_tasks_if(door& entrance,
                                         const std::function<bool(const task_info&)>& predicate);

/// Counts as outstanding work of a door's pool, and may outlive that pool.
class pool_work {
public:
    pool_work() = default;
    BELLOWS_DECL explicit pool_work(door& entrance) noexcept;
    BELLOWS_DECL ~pool_work();

    pool_work(pool_work&&) = default;
    pool_work& operator=(pool_work&&) = delete;

private:
    std::shared_ptr<door> entrance_;
};

} // namespace bellows::detail
