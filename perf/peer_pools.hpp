// The adapters of pools.hpp for oneTBB, Taskflow and folly.
#pragma once

#include <folly/executors/CPUThreadPoolExecutor.h>
#include <folly/executors/task_queue/LifoSemMPMCQueue.h>
#include <taskflow/taskflow.hpp>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

namespace perf {

class tbb_pool {
public:
    // The limit counts the calling thread, for which the arena keeps no slot.
    explicit tbb_pool(std::size_t threads)
        : limit_(tbb::global_control::max_allowed_parallelism, threads + 1),
          arena_(static_cast<int>(threads), 0) {}

    void post(auto item) { arena_.enqueue(std::move(item)); }

private:
    // oneTBB's workers outlive their arena, and would spin during the next rival's turn.
    struct worker_joiner {
        tbb::task_scheduler_handle scheduler{tbb::attach{}};
        ~worker_joiner() { tbb::finalize(scheduler); }
    };

    tbb::global_control limit_;
    worker_joiner joiner_;
    tbb::task_arena arena_;
};

struct taskflow_pool {
    tf::Executor executor;

    explicit taskflow_pool(std::size_t threads) : executor(threads) {}
    void post(auto item) { executor.silent_async(std::move(item)); }
};

struct folly_pool {
    using blocking_queue =
        folly::LifoSemMPMCQueue<folly::CPUThreadPoolExecutor::CPUTask, folly::QueueBehaviorIfFull::BLOCK>;

    folly::CPUThreadPoolExecutor executor;

    explicit folly_pool(std::size_t threads) : executor(threads) {}
    folly_pool(std::size_t threads, std::size_t capacity)
        : executor(threads, std::make_unique<blocking_queue>(capacity)) {}
    void post(auto item) { executor.add(std::move(item)); }
};

} // namespace perf
