#include "queue/segmented_queue.hpp"

#include "platform/scope_exit.hpp"

#include <algorithm>
#include <vector>

namespace bellows::detail {

segmented_queue::~segmented_queue() {
    segment* const head = head_segment_.load(std::memory_order_relaxed);
    for (segment* each = head ? head : first_segment_; each;) {
        segment* const next = each->next;
        segment_store::destroy(*each);
        each = next;
    }
}

claimed_cell segmented_queue::push_again(clock::time_point stamp) {
    claimed_cell claimed{};
    unsigned races_lost = 0;
    do {
        if (tail_.load(std::memory_order_relaxed) % segment_slots == 0)
            extend();
        else
            platform::back_off(++races_lost);
    } while (!try_push(claimed, stamp));
    return claimed;
}

segmented_queue::claim segmented_queue::pop_again(attempt failed, cell_releaser& releaser) noexcept {
    claim taken;
    for (unsigned races_lost = 0; failed != attempt::done; failed = try_pop(taken, releaser)) {
        if (failed == attempt::at_header) leave_header();
        if (failed == attempt::lost_race) platform::back_off(++races_lost);
    }
    return taken;
}

void segmented_queue::extend() {
    const std::lock_guard lock(tail_mutex_);
    const std::uint64_t tail = tail_.load(std::memory_order_relaxed);
    if (tail % segment_slots != 0) return;

    segment& fresh = store_.acquire();
    segment* const last = tail_segment_.load(std::memory_order_relaxed);
    (last ? last->next : first_segment_) = &fresh;
    // Both release, paired with the loads in try_push() and end_position(): whoever sees this tail sees the
    // segment and the link to it. seq_cst keeps the tail's changes in the order that try_push() relies on.
    tail_segment_.store(&fresh, std::memory_order_release);
    tail_.store(tail + 1, std::memory_order_seq_cst);
}

void segmented_queue::leave_header() noexcept {
    // Taking the mutex also waits for a sweep to end.
    const std::lock_guard lock(head_mutex_);
    leave_header_locked();
}

void segmented_queue::leave_header_locked() noexcept {
    // acquire, paired with the swaps in pop(), which no consumer makes while the head is at a header.
    const std::uint64_t head = head_.load(std::memory_order_acquire);
    if (head % segment_slots != 0 || !is_visible(head)) return;
    advance_head_segment();
    // release, paired with the load in pop().
    head_.store(head + 1, std::memory_order_release);
}

void segmented_queue::advance_head_segment() noexcept {
    segment* const passed = head_segment_.load(std::memory_order_relaxed);
    // release, paired with the load in pop().
    head_segment_.store(passed ? passed->next : first_segment_, std::memory_order_release);
    if (passed) store_.release(*passed, 1);
}

std::optional<clock::time_point> segmented_queue::first_stamp() noexcept {
    // The mutex keeps the head in its segment, and so keeps that segment from being recycled.
    const std::lock_guard lock(head_mutex_);
    for (;;) {
        leave_header_locked();
        const std::uint64_t head = head_position();
        if (!is_visible(head)) return std::nullopt;
        if (head % segment_slots == 0) continue;
        segment& home = *head_segment_.load(std::memory_order_relaxed);
        const std::uint64_t word = cell_at(home, head).published.load(std::memory_order_relaxed);
        return (word & 1) == home.parity ? std::optional(stamp_in(word)) : std::nullopt;
    }
}

void segmented_queue::sweep(const sweep_visitor& visit) {
    struct place {
        segment* home;
        cell* slot;
    };
    std::vector<place> visited;

    const std::lock_guard lock(head_mutex_);
    std::uint64_t head = head_.fetch_or(paused_bit, std::memory_order_relaxed);

    const scope_exit close_gaps([&] {
        // Move the survivors towards the tail, then move the head past the cells that this has emptied.
        auto free = visited.rbegin();
        for (auto each = visited.rbegin(); each != visited.rend(); ++each) {
            if (each->slot->item.empty()) continue;
            if (each != free) {
                each->slot->item.move_to(free->slot->item);
                const std::uint64_t stamp =
                    each->slot->published.load(std::memory_order_relaxed) & ~std::uint64_t{1};
                free->slot->published.store(stamp | free->home->parity, std::memory_order_relaxed);
            }
            ++free;
        }
        cell_releaser releaser(store_);
        for (auto emptied = visited.rend() - free; emptied > 0; --emptied, ++head) {
            if (head % segment_slots == 0) {
                advance_head_segment();
                ++head;
            }
            releaser.finished_with_cell_of(*head_segment_.load(std::memory_order_relaxed));
        }
        // release, paired with the load and the swap in pop(): consumers see the items where they now are.
        head_.store(head, std::memory_order_release);
    });

    segment* home = head_segment_.load(std::memory_order_relaxed);
    for (std::uint64_t position = head, end = end_position(); position < end; ++position) {
        if (position % segment_slots == 0) {
            home = home ? home->next : first_segment_;
            continue;
        }
        cell& slot = cell_at(*home, position);
        const clock::time_point stamp = wait_for_publication(slot, *home);
        visited.push_back({home, &slot});
        if (slot.item.empty()) continue;

        const sweep_step step = visit(slot.item, stamp);
        if (step == sweep_step::stop) break;
        if (step == sweep_step::removed) slot.item.clear();
    }
}

} // namespace bellows::detail
