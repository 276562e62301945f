#pragma once

#include "queue/bound.hpp"
#include "queue/linked_queue.hpp"
#include "queue/queued_task.hpp"
#include "queue/segmented_queue.hpp"

#include <bellows/options.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace bellows::detail {

/// Is told, under no lock, that a place has come free since it last asked.
class room_listener {
public:
    virtual void on_room() noexcept = 0;

protected:
    ~room_listener() = default;
};

/// The tasks waiting behind one door: a queue of any kind, its bound, and the removal of tasks from its
/// middle. Whoever takes a task out must then `free_place` or use a seat.
class backlog {
public:
    backlog(queue_kind kind, std::size_t capacity, segment_store& store, room_listener& listener);

    bound& places() noexcept { return places_; }
    const bound& places() const noexcept { return places_; }
    segment_store& store() const noexcept { return store_; }

    std::size_t capacity() const noexcept { return capacity_.load(std::memory_order_relaxed); }
    void set_capacity(std::size_t capacity) noexcept { capacity_.store(capacity, std::memory_order_relaxed); }

    bound::entry try_enter() noexcept { return places_.try_enter(signed_capacity()); }
    bool try_reclaim_seat() noexcept { return places_.try_reclaim_seat(signed_capacity()); }

    void free_place() noexcept {
        places_.leave();
        announce_room();
    }

    void lend_seats(std::uint64_t count = 1) noexcept {
        places_.lend_seats(count);
        announce_room();
    }

    /// Asks for one call of the listener. Look for room again afterwards.
    // seq_cst, paired with announce_room(): see `bound`.
    void want_room() noexcept { room_wanted_.store(true, std::memory_order_seq_cst); }

    /// Calls the listener if it has asked. Under no lock.
    void announce_room() noexcept {
        // seq_cst, paired with want_room().
        if (room_wanted_.load(std::memory_order_seq_cst) &&
            room_wanted_.exchange(false, std::memory_order_seq_cst))
            listener_.on_room();
    }

    /// Whether `push` calls `claimed`, and touches nothing once the task can be taken.
    bool publishes_last() const noexcept { return !linked_; }

    /// Needs a place.
    template <class Builder, class Claimed>
    [[gnu::always_inline]] void push(const Builder& build, int priority, clock::time_point stamp,
                                     Claimed claimed) {
        if (linked_) return linked_->push(build, priority, stamp);
        const claimed_cell next = cells_.push(stamp);
        claimed();
        next.fill(build);
    }

    /// Takes a live task. If it has a node, that has been moved from `queued` to `next`.
    [[gnu::always_inline]] bool pop(queue_end end, phase next, queued_task& into,
                                    cell_releaser& releaser) noexcept {
        while (linked_ ? linked_->pop(end, into) : pop_cell(into, releaser)) {
            task_node* const node = into.node();
            if (!node || node->advance(phase::queued, next)) return true;
            dead_.fetch_sub(1, std::memory_order_relaxed);
            into.reset();
        }
        return false;
    }

    /// These two count dead cells as well.
    [[gnu::always_inline]] bool seems_empty() noexcept {
        return linked_ ? linked_->seems_empty() : cells_.seems_empty();
    }
    bool empty() const noexcept { return linked_ ? linked_->empty() : cells_.empty(); }

    bool is_caught_up() const noexcept { return linked_ ? linked_->is_caught_up() : cells_.is_caught_up(); }

    /// Says that a node has left the phase `queued` without being popped, so that its cell is dead.
    void note_dead_cell() noexcept;

    /// The node of each live task in order, or null where it has none.
    std::vector<boost::intrusive_ptr<task_node>> list();

    /// Takes out every task that has no node.
    std::vector<queued_task> take_anonymous();

    std::optional<clock::time_point> oldest_stamp();

private:
    std::int64_t signed_capacity() const noexcept {
        return static_cast<std::int64_t>(std::min<std::size_t>(capacity(), INT64_MAX));
    }

    [[gnu::always_inline]] bool pop_cell(queued_task& into, cell_releaser& releaser) noexcept {
        const segmented_queue::claim next = cells_.pop(releaser);
        if (!next) return false;
        into.adopt(*next.item, next.stamp);
        releaser.finished_with_cell_of(*next.home);
        return true;
    }

    /// Shows the live tasks to `visit`, and drops the dead cells that it passes.
    void sweep(const sweep_visitor& visit);

    bound places_;
    segmented_queue cells_;

    alignas(platform::cache_line)
        std::unique_ptr<linked_queue> linked_; ///< If set, it is used instead of `cells_`.
    segment_store& store_;
    room_listener& listener_;
    platform::atomic<std::size_t> capacity_;
    platform::atomic<bool> room_wanted_{false};

    alignas(platform::cache_line) platform::atomic<std::int64_t> dead_{0};
};

} // namespace bellows::detail
