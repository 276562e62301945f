#include "convenience/schedule_entry.hpp"

#include "convenience/schedule.hpp"
#include "convenience/ticks.hpp"

namespace bellows::detail {
namespace {

const periodic_entry& periodic_entry_of(const job& periodic) noexcept {
    return static_cast<const periodic_entry&>(job_control::plan_of(periodic));
}

} // namespace

void schedule_entry::fire() noexcept { schedule_.due_jobs().force(*task); }
void schedule_entry::detach() noexcept { schedule_.remove(*this); }

void periodic_entry::fire() noexcept {
    if (!schedule_.is_saturated()) return schedule_entry::fire();
    missed_.fetch_add(1, std::memory_order_relaxed);
    // If it may not go on, whoever is shutting the pool down finds it listed.
    schedule_.repeat(*this, phase::outside, move_to_next_tick());
}

bool periodic_entry::repeats(bool threw) noexcept {
    runs_.fetch_add(1, std::memory_order_relaxed);
    return !threw || reports_exceptions();
}

bool periodic_entry::rewind() noexcept {
    return schedule_.repeat(*this, phase::running, move_to_next_tick());
}

clock::time_point periodic_entry::move_to_next_tick() noexcept {
    const clock::time_point now = platform::now();
    if (repeats_ == timetable::repeat::with_fixed_delay) return after(now, period_);
    const tick next = next_tick(next_tick_, period_, now);
    missed_.fetch_add(next.missed, std::memory_order_relaxed);
    return next_tick_ = next.due;
}

std::uint64_t runs_of(const job& periodic) noexcept { return periodic_entry_of(periodic).runs(); }
std::uint64_t missed_ticks_of(const job& periodic) noexcept { return periodic_entry_of(periodic).missed(); }

} // namespace bellows::detail
