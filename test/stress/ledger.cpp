#include "stress/ledger.hpp"

namespace bellows::test {

void item::report(const error_code& error) noexcept {
    // An interruption can reach a task that is about to start, or a coroutine before its first line.
    const bool may_have_started = error == errc::interrupted || (error && kind == sort::coroutine);
    if (kind != sort::periodic && error == condition::not_started)
        owes.store(duty::must_not_run, std::memory_order_relaxed);
    else if (kind != sort::periodic && !may_have_started)
        owes.store(duty::must_run, std::memory_order_relaxed);
    // release, paired with the audit, which may then free the item.
    reports.fetch_add(1, std::memory_order_release);
}

void item::report(const std::exception_ptr& failure) noexcept {
    error_code error;
    try {
        if (failure) std::rethrow_exception(failure);
    } catch (const planned_failure&) {
        error = errc::threw;
    } catch (const boost::system::system_error& thrown) {
        error = thrown.code();
    } catch (...) {
        got_foreign_error.store(true, std::memory_order_relaxed);
    }
    report(error);
}

std::string item::fault() const {
    if (releases != 1) return "had its captures destroyed " + std::to_string(releases) + " times";
    if (reports > 1) return "had its waiter told " + std::to_string(reports) + " times";
    if (got_foreign_error) return "gave its waiter an exception that nobody threw";
    if (runs > 1 && kind != sort::periodic) return "ran " + std::to_string(runs) + " times";
    if (owes == duty::must_run && runs == 0) return "was lost";
    if (owes == duty::must_not_run && runs > 0) return "ran, but was said not to";
    return {};
}

void expected_counts::add(const item& ended) noexcept {
    const auto runs = static_cast<std::uint64_t>(ended.runs - ended.runs_after_hand_back);
    // Each run of a periodic job is a submission, and so is the one that it was waiting for when it ended.
    const bool is_periodic = ended.kind == item::sort::periodic;
    submitted_.add(is_periodic ? runs : 1, is_periodic);
    ran_.add(runs,
             ended.kind == item::sort::coroutine && runs == 0 && ended.owes != item::duty::must_not_run);
}

std::string expected_counts::fault_in(const task_stats& stats) const {
    const std::uint64_t ran = stats.completed + stats.caller_ran;
    if (!submitted_.holds(stats.submitted))
        return "counts " + std::to_string(stats.submitted) + " submitted, not " + submitted_.text();
    if (!ran_.holds(ran)) return "counts " + std::to_string(ran) + " run, not " + ran_.text();
    return {};
}

} // namespace bellows::test
