#include "queue/linked_queue.hpp"

#include "platform/scope_exit.hpp"

#include <algorithm>

namespace bellows::detail {

void linked_queue::push(work_source source, int priority, clock::time_point stamp) {
    auto packed = std::make_unique<linked_task>();
    packed->priority = kind_ == queue_kind::priority ? priority : 0;
    // seq_cst, paired with size().
    come_.fetch_add(1, std::memory_order_seq_cst);
    const scope_exit uncount_unless_linked([&] {
        if (packed) count_gone();
    });
    reserve();
    packed->task.build(source, stamp);
    if (!packed->task.empty()) link(*packed.release());
}

bool linked_queue::pop(queue_end end, queued_task& into) noexcept {
    linked_task* const packed = unlink(end);
    if (!packed) return false;
    into.adopt(packed->task.item(), packed->task.stamp());
    discard_emptied(packed);
    return true;
}

void linked_queue::sweep(const sweep_visitor& visit) {
    const std::lock_guard lock(mutex_);
    gather(unbounded);
    for (auto each = sorted_.begin(); each != sorted_.end();) {
        const sweep_step step = visit(each->task.item(), each->task.stamp());
        if (step == sweep_step::stop) return;
        if (step == sweep_step::keep)
            ++each;
        else
            each = sorted_.erase_and_dispose(each, [this](linked_task* packed) { discard_emptied(packed); });
    }
}

std::optional<clock::time_point> linked_queue::oldest_stamp() noexcept {
    const std::lock_guard lock(mutex_);
    if (sorted_.empty()) gather(1);
    std::optional<clock::time_point> oldest;
    for (auto first = sorted_.begin(); first != sorted_.end(); first = sorted_.upper_bound(first->priority))
        oldest = std::min(first->task.stamp(), oldest.value_or(never));
    return oldest;
}

void linked_queue::insert_sorted(linked_task& packed) noexcept {
    if (sorted_.empty() || packed.priority <= sorted_.rbegin()->priority)
        sorted_.push_back(packed);
    else
        sorted_.insert(packed);
}

linked_task* linked_queue::take_sorted(queue_end end) noexcept {
    if (sorted_.empty()) return nullptr;
    const auto chosen =
        end == queue_end::next_to_run ? sorted_.begin() : sorted_.lower_bound(sorted_.rbegin()->priority);
    linked_task& packed = *chosen;
    sorted_.erase(chosen);
    return &packed;
}

void linked_queue::discard_emptied(linked_task* packed) noexcept {
    packed->task.item().clear();
    delete packed;
    count_gone();
}

} // namespace bellows::detail
