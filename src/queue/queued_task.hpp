#pragma once

#include <bellows/detail/queue/task_node.hpp>
#include <bellows/detail/queue/work.hpp>
#include <bellows/duration.hpp>

namespace bellows::detail {

/// What a `work` holds for a task with an identity. It is never run as a callable: its door runs the node.
struct node_reference {
    void operator()() const noexcept {}

    boost::intrusive_ptr<task_node> node;
};

/// The node of the task in `item`, if it has one.
inline task_node* node_in(work& item) noexcept {
    const node_reference* const reference = item.target<node_reference>();
    return reference ? reference->node.get() : nullptr;
}

/// Owns a task outside a queue cell, with the time when it was admitted.
class queued_task {
public:
    queued_task() noexcept { item_.clear(); }

    queued_task(queued_task&& other) noexcept : queued_task() {
        if (other.empty()) return;
        adopt(other.item_, other.stamp_);
        other.item_.clear();
    }

    queued_task& operator=(queued_task&&) = delete;
    ~queued_task() { reset(); }

    /// These two need it empty. `adopt` ends the life of the callable in `from`.
    void build(work_source source, clock::time_point stamp) {
        source.build(item_);
        stamp_ = stamp;
    }

    void adopt(work& from, clock::time_point stamp) noexcept {
        from.move_to(item_);
        stamp_ = stamp;
    }

    bool empty() const noexcept { return item_.empty(); }
    work& item() noexcept { return item_; }
    task_node* node() noexcept { return node_in(item_); }
    clock::time_point stamp() const noexcept { return stamp_; }

    /// For a task without a node. Leaves it empty, also if the task throws.
    void run() {
        struct clear_on_exit {
            work& item;
            ~clear_on_exit() { item.clear(); }
        } const guard{item_};
        item_.run();
    }

    void reset() noexcept {
        if (empty()) return;
        item_.destroy();
        item_.clear();
    }

private:
    work item_;
    clock::time_point stamp_{};
};

} // namespace bellows::detail
