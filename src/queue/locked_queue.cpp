#include "queue/linked_queue.hpp"

#include <array>
#include <climits>
#include <span>

namespace bellows::detail {
namespace {

/// The `mutex` and `priority` kinds. Producers leave their tasks in an intake with a lock of its own, so they
/// meet the consumers once a batch and not once a task. The intake joins the sorted set when it is full, and
/// when it may hold the task that a consumer wants.
class locked_queue final : public linked_queue {
public:
    using linked_queue::linked_queue;

private:
    using intake = std::array<linked_task*, intake_size>;

    void link(linked_task& packed) noexcept override {
        while (!try_leave_in_intake(packed)) {
            const std::unique_lock lock = platform::lock_briefly(mutex_);
            gather(intake_size);
        }
    }

    bool try_leave_in_intake(linked_task& packed) noexcept {
        const std::unique_lock lock = platform::lock_briefly(intake_mutex_);
        if (intake_count_ == intake_.size()) return false;
        intake_[intake_count_++] = &packed;
        if (packed.priority > best_in_intake_.load(std::memory_order_relaxed))
            best_in_intake_.store(packed.priority, std::memory_order_relaxed);
        return true;
    }

    linked_task* unlink(queue_end end) noexcept override {
        const std::unique_lock lock = platform::lock_briefly(mutex_);
        const linked_task* const first = first_sorted();
        if (!first || end != queue_end::next_to_run ||
            best_in_intake_.load(std::memory_order_relaxed) > first->priority)
            gather(intake_size);
        return take_sorted(end);
    }

    void gather(std::size_t) noexcept override {
        std::unique_lock lock = platform::lock_briefly(intake_mutex_);
        const intake copy = intake_;
        const std::span taken(copy.data(), std::exchange(intake_count_, 0));
        platform::store_if_changed(best_in_intake_, INT_MIN);
        lock.unlock();
        for (const linked_task* each : taken) platform::prefetch_for_write(each);
        for (linked_task* each : taken) insert_sorted(*each);
    }

    /// Written under `intake_mutex_`, and lowered only with `mutex_` held too. So a consumer can miss only a
    /// push that has not returned.
    alignas(platform::cache_line) platform::atomic<int> best_in_intake_{INT_MIN};
    alignas(platform::cache_line) platform::mutex intake_mutex_;
    std::size_t intake_count_ = 0;
    intake intake_{};
};

} // namespace

std::unique_ptr<linked_queue> make_locked_queue(queue_kind kind) {
    return std::make_unique<locked_queue>(kind);
}

} // namespace bellows::detail
