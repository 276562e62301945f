#pragma once

#include "queue/queued_task.hpp"
#include "queue/segmented_queue.hpp"

#include <bellows/options.hpp>

#include <boost/intrusive/set.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

namespace bellows::detail {

enum class queue_end : std::uint8_t { next_to_run, first_to_evict };

/// A task in a block of its own.
struct linked_task
    : block_allocated,
      boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>,
                                      boost::intrusive::link_mode<boost::intrusive::normal_link>> {
    queued_task task;
    int priority = 0;
};

/// The queue kinds that hold pointers to tasks. As it stands it is the `priority` kind, and with every
/// priority taken as equal the `mutex` kind. Tasks are built and freed outside its lock.
///
/// The members mean what `segmented_queue`'s do, except that `pop` may miss an item whose `push` has not
/// returned, and that `push` still uses the queue after the item can be taken.
class linked_queue {
public:
    explicit linked_queue(queue_kind kind) noexcept : kind_(kind) {}
    linked_queue(const linked_queue&) = delete;
    linked_queue& operator=(const linked_queue&) = delete;

    /// It must be empty.
    virtual ~linked_queue() = default;

    void push(work_source source, int priority, clock::time_point stamp);
    bool pop(queue_end end, queued_task& into) noexcept;

    // seq_cst, paired with push(): see segmented_queue::claim_tail().
    bool empty() const noexcept { return size_.load(std::memory_order_seq_cst) == 0; }

    bool is_short() const noexcept { return size_.load(std::memory_order_relaxed) < 2; }

    void sweep(const sweep_visitor& visit);
    std::optional<clock::time_point> oldest_stamp() noexcept;

protected:
    /// Makes sure that `link` cannot fail while there are at most `size` tasks.
    virtual void reserve(std::size_t /*size*/) {}

    virtual void link(linked_task& packed) noexcept;
    virtual linked_task* unlink(queue_end end) noexcept;

    /// Brings tasks that a subclass keeps elsewhere into the sorted set: at least `wanted`, if there are so
    /// many.
    virtual void gather(std::size_t /*wanted*/) noexcept {}

    /// These two, and `gather`, need `mutex_`.
    void insert_sorted(linked_task& packed) noexcept;
    linked_task* take_sorted(queue_end end) noexcept;

    platform::mutex mutex_;

private:
    struct priority_of {
        using type = int;
        int operator()(const linked_task& packed) const noexcept { return packed.priority; }
    };

    void discard_emptied(linked_task* packed) noexcept;

    queue_kind kind_;
    platform::atomic<std::size_t> size_{0};
    boost::intrusive::multiset<linked_task, boost::intrusive::key_of_value<priority_of>,
                               boost::intrusive::compare<std::greater<>>>
        sorted_;
};

std::unique_ptr<linked_queue> make_lockfree_queue();

} // namespace bellows::detail
