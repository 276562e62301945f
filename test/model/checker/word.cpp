#include "checker/relacy.hpp"

namespace bellows::model {
namespace {

rl::memory_order order_of(std::memory_order order) {
    switch (order) {
    case std::memory_order_relaxed: return rl::mo_relaxed;
    case std::memory_order_release: return rl::mo_release;
    case std::memory_order_acq_rel: return rl::mo_acq_rel;
    case std::memory_order_seq_cst: return rl::mo_seq_cst;
    default: return rl::mo_acquire;
    }
}

/// One operation on a word. The word must still be there, and Relacy must not switch threads on its own.
class operation {
public:
    explicit operation(const word* target) : indivisible_(rl::ctx()) {
        note_read(target, __builtin_return_address(0));
    }

private:
    rl::preemption_disabler indivisible_;
};

} // namespace

struct word::state {
    rl::atomic<std::uint64_t> value;
};

word::word(std::uint64_t value) : state_(new(allocate(sizeof(state), alignof(state))) state) {
    const operation guard(this);
    state_->value.store(value, rl::mo_relaxed, info_of());
}

word::~word() {
    state_->~state();
    deallocate(state_, __builtin_return_address(0));
}

std::uint64_t word::load(std::memory_order order, place where) const {
    step();
    const operation guard(this);
    const std::uint64_t value = state_->value.load(order_of(order), info_of(where));
    trace(value == latest() ? "loads" : "loads stale", this, value, where);
    return value;
}

void word::store(std::uint64_t value, std::memory_order order, place where) {
    step();
    const operation guard(this);
    state_->value.store(value, order_of(order), info_of(where));
    trace("stores", this, value, where);
}

void word::replace(std::uint64_t value, std::memory_order order, place where) {
    const operation guard(this);
    state_->value.exchange(value, order_of(order), info_of(where));
    trace("changes", this, value, where);
}

bool word::compare_exchange(std::uint64_t& expected, std::uint64_t desired, std::memory_order success,
                            std::memory_order failure, place where) {
    step();
    const operation guard(this);
    const rl::debug_info info = info_of(where);
    const bool swapped = state_->value.compare_exchange_strong(expected, desired, order_of(success), info,
                                                               order_of(failure), info);
    trace(swapped ? "swaps" : "fails to swap", this, latest(), where);
    return swapped;
}

std::uint64_t word::latest() const { return state_->value.debug_value(); }

} // namespace bellows::model
