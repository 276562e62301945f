#include "queue/linked_queue.hpp"

#include <boost/lockfree/queue.hpp>

namespace bellows::detail {
namespace {

/// The `lockfree` kind. Boost's queue cannot be looked into, so whoever needs to look moves tasks to the
/// locked set of the base class, and consumers are diverted there until it is empty again.
class lockfree_queue final : public linked_queue {
public:
    lockfree_queue() : linked_queue(queue_kind::lockfree) {}

private:
    static constexpr std::size_t diverted_bit = std::size_t{1} << 31;
    static constexpr std::size_t nodes_per_reserve = 64;

    void reserve() override {
        while (size() > reserved_.load(std::memory_order_relaxed)) {
            tasks_.reserve(nodes_per_reserve);
            reserved_.fetch_add(nodes_per_reserve, std::memory_order_relaxed);
        }
    }

    void link(linked_task& packed) noexcept override { tasks_.push(&packed); }

    linked_task* pop_unlocked() noexcept {
        linked_task* packed = nullptr;
        return tasks_.pop(packed) ? packed : nullptr;
    }

    linked_task* unlink(queue_end end) noexcept override {
        const bool diverted = (consumers_.fetch_add(1, std::memory_order_relaxed) & diverted_bit) != 0;
        linked_task* const packed = diverted ? nullptr : pop_unlocked();
        // release, paired with gather(): it takes only tasks that came after this one.
        consumers_.fetch_sub(1, std::memory_order_release);
        if (!diverted) return packed;

        const std::lock_guard lock(mutex_);
        if (linked_task* const gathered = take_sorted(end)) return gathered;
        consumers_.fetch_and(~diverted_bit, std::memory_order_relaxed);
        return pop_unlocked();
    }

    void gather(std::size_t wanted) noexcept override {
        consumers_.fetch_or(diverted_bit, std::memory_order_relaxed);
        // acquire, paired with unlink().
        platform::spin_until([this] { return consumers_.load(std::memory_order_acquire) == diverted_bit; });
        // Producers carry on, so stop at what the queue could hold by now.
        for (std::size_t left = std::min(wanted, reserved_.load(std::memory_order_relaxed)); left > 0;
             --left) {
            linked_task* const packed = pop_unlocked();
            if (!packed) return;
            insert_sorted(*packed);
        }
    }

    boost::lockfree::queue<linked_task*> tasks_{0};
    platform::atomic<std::size_t> reserved_{0};
    alignas(platform::cache_line) platform::atomic<std::size_t> consumers_{0};
};

} // namespace

std::unique_ptr<linked_queue> make_lockfree_queue() { return std::make_unique<lockfree_queue>(); }

} // namespace bellows::detail
