#pragma once

#include "queue/backlog.hpp"
#include "scheduler/errand_queue.hpp"
#include "scheduler/fault_handler.hpp"
#include "scheduler/handler_queues.hpp"

namespace bellows::detail {

/// All that can wait for a pool's workers: handlers, errands and its own door's tasks. Thread-safe.
class work_queues {
public:
    work_queues(const fault_handler& faults, std::size_t cpus) : faults_(faults), handlers_(store_, cpus) {}

    /// Completes construction, since the backlog's door needs the scheduler first.
    void serve(backlog& tasks) noexcept { tasks_ = &tasks; }

    segment_store& store() noexcept { return store_; }
    const handler_queues& handlers() const noexcept { return handlers_; }
    errand_queue& errands() noexcept { return errands_; }
    backlog& tasks() const noexcept { return *tasks_; }

    /// Errands count as handlers.
    bool has_handlers() const noexcept { return !errands_.empty() || !handlers_.empty(); }
    bool has_work() const noexcept { return has_handlers() || !tasks_->empty(); }

    /// How many workers it could keep busy, or `enough` if that is less.
    std::size_t width(std::size_t enough) noexcept {
        return std::min(handlers_.size() + tasks_->places().occupied() + errands_.width(enough), enough);
    }

    void run_errands() {
        while (errand* const next = errands_.pop()) faults_.guard([next] { next->run_errand(); });
    }

    /// Runs the errands and destroys the handlers.
    void purge() noexcept {
        // Destroying a suspended coroutine's handler posts another, so go on until nothing is left.
        cell_releaser releaser(store_);
        while (has_handlers()) {
            run_errands();
            for (const auto& queue : handlers_.all()) {
                while (const segmented_queue::claim next = queue->pop(releaser)) {
                    next.item->destroy();
                    releaser.finished_with_cell_of(*next.home);
                }
            }
        }
    }

private:
    segment_store store_;
    alignas(platform::cache_line) const fault_handler& faults_;
    backlog* tasks_ = nullptr;
    handler_queues handlers_;
    errand_queue errands_;
};

} // namespace bellows::detail
