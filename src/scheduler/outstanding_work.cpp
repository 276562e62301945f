#include "scheduler/outstanding_work.hpp"

#include "scheduler/scheduler.hpp"

namespace bellows::detail {

bool outstanding_work::may_be_io() const noexcept { return pool_.io().is_used() && exists(); }

void outstanding_work::hand_in_share(worker& self) noexcept {
    if (self.tracked_work != 0)
        total_.fetch_add(std::exchange(self.tracked_work, 0), std::memory_order_seq_cst);
}

void outstanding_work::started() noexcept {
    if (const thread_role& here = this_thread_role(); here.serving == &pool_) {
        ++here.self->tracked_work;
        return;
    }
    // A retiring worker leaves the count and then looks at the total. So either it sees this work and stays,
    // or this sees that no worker is left.
    total_.fetch_add(1, std::memory_order_seq_cst);
    if (pool_.io().is_used() && pool_.roster().has_no_thread()) pool_.notify(demand::handlers);
}

void outstanding_work::finished() noexcept {
    if (const thread_role& here = this_thread_role(); here.serving == &pool_) {
        --here.self->tracked_work;
        return;
    }
    // Reaching zero may let the pool terminate and be destroyed, so only that step pays for a pin.
    std::int64_t count = total_.load(std::memory_order_relaxed);
    while (count != 1)
        if (total_.compare_exchange_weak(count, count - 1, std::memory_order_seq_cst,
                                         std::memory_order_relaxed))
            return;

    const pin pinned = pool_.pin_core();
    total_.fetch_sub(1, std::memory_order_seq_cst);
    pool_.lifecycle().reconsider();
}

} // namespace bellows::detail
