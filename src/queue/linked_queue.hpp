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

/// The queue kinds that hold pointers to tasks. A subclass takes them in, and this class keeps in order those
/// that it hands over. Only the `priority` kind tells priorities apart. Tasks are built and freed under no
/// lock.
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

    bool empty() const noexcept { return size() == 0; }

    /// These two do not read the producers' cache line while there is a backlog.
    bool seems_empty() noexcept {
        if (!is_caught_up()) return false;
        const std::size_t come = come_.load(std::memory_order_relaxed);
        platform::store_if_changed(come_seen_, come);
        return gone_.load(std::memory_order_relaxed) >= come;
    }
    bool is_caught_up() const noexcept {
        return gone_.load(std::memory_order_relaxed) >= come_seen_.load(std::memory_order_relaxed);
    }

    void sweep(const sweep_visitor& visit);
    std::optional<clock::time_point> oldest_stamp() noexcept;

protected:
    std::size_t size() const noexcept {
        // acquire, paired with count_gone(): no task is seen to have gone before it came.
        const std::size_t gone = gone_.load(std::memory_order_acquire);
        // seq_cst, paired with push(): see segmented_queue::try_push().
        return come_.load(std::memory_order_seq_cst) - gone;
    }

    /// Makes sure that `link` cannot fail for a task that `size` counts.
    virtual void reserve() {}

    virtual void link(linked_task& packed) noexcept = 0;
    virtual linked_task* unlink(queue_end end) noexcept = 0;

    /// Brings tasks that a subclass keeps elsewhere into the sorted set: at least `wanted`, if there are so
    /// many.
    virtual void gather(std::size_t wanted) noexcept = 0;

    /// These three, and `gather`, need `mutex_`.
    void insert_sorted(linked_task& packed) noexcept;
    linked_task* take_sorted(queue_end end) noexcept;
    const linked_task* first_sorted() const noexcept { return sorted_.empty() ? nullptr : &*sorted_.begin(); }

    alignas(platform::cache_line) platform::mutex mutex_;

private:
    struct priority_of {
        using type = int;
        int operator()(const linked_task& packed) const noexcept { return packed.priority; }
    };

    void discard_emptied(linked_task* packed) noexcept;

    // release, paired with size().
    void count_gone() noexcept { gone_.fetch_add(1, std::memory_order_release); }

    platform::atomic<std::size_t> gone_{0};
    platform::atomic<std::size_t> come_seen_{0}; ///< A value that `come_` has had.
    boost::intrusive::multiset<linked_task, boost::intrusive::key_of_value<priority_of>,
                               boost::intrusive::compare<std::greater<>>>
        sorted_;

    alignas(platform::cache_line) platform::atomic<std::size_t> come_{0};
    const queue_kind kind_;
};

std::unique_ptr<linked_queue> make_locked_queue(queue_kind kind);
std::unique_ptr<linked_queue> make_lockfree_queue();

} // namespace bellows::detail
