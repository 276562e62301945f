#include "stress/round.hpp"

#include <algorithm>
#include <thread>

namespace bellows::test {
namespace {

using namespace std::chrono_literals;

/// Some plans crawl, such as a flood through a hand-off queue. Their drivers stop short.
constexpr auto time_for_moves = 300ms;

constexpr std::uint8_t periodic_runs = 3;

thread_local bool is_running_handed_back = false;

/// The supervisor may still be ending a task when the pool has terminated, hence the wait.
task_stats stats_at_rest(const std::function<task_stats()>& snapshot) {
    task_stats stats;
    await([&] {
        stats = snapshot();
        return stats.submitted == stats.outcomes() && stats.queued + stats.waiters == 0;
    });
    return stats;
}

void run_handed_back(task& unstarted) {
    is_running_handed_back = true;
    try {
        unstarted();
    } catch (const planned_failure&) { // It had no waiter.
    }
    is_running_handed_back = false;
}

} // namespace

int body::operator()() const {
    const int earlier_runs = item_->runs.fetch_add(1, std::memory_order_relaxed);
    if (is_running_handed_back) item_->runs_after_hand_back.fetch_add(1, std::memory_order_relaxed);
    if (item_->kind == item::sort::periodic && earlier_runs + 1 == periodic_runs) throw planned_failure();
    if (earlier_runs == 0 && item_->does != deed::nothing) do_deed();
    return value;
}

void body::do_deed() const {
    thread_pool& pool = round_->pool();
    item* const child = item_->child;
    switch (item_->does) {
    case deed::nothing: break;
    case deed::yield: std::this_thread::yield(); break;
    case deed::sleep: this_task::sleep_for(150us); break;
    case deed::declare_and_sleep: {
        const blocking_scope blocking;
        this_task::sleep_for(50us);
        break;
    }
    case deed::fail: throw planned_failure();
    case deed::read_stats: pool.stats(); break;
    case deed::execute_child:
        child->counted_in = account::pool;
        round_->offer_plain(*child, [&] {
            pool.execute(body(*round_, *child));
            return error_code();
        });
        break;
    case deed::post_child:
        round_->expect_handler(*child);
        post(pool, body(*round_, *child));
        break;
    case deed::await_child:
        child->counted_in = account::pool;
        try {
            report_future(pool.submit(body(*round_, *child)), *child);
        } catch (const rejected_execution& refusal) {
            child->report(refusal.code());
        }
        break;
    }
}

void report_future(const future<int>& result, item& entry) {
    result.wait();
    if (result.error()) return entry.report(result.error());
    try {
        if (result.get() != body::value) throw std::logic_error("wrong value");
        entry.report(error_code());
    } catch (...) {
        entry.report(std::current_exception());
    }
}

round::round(const plan& decided)
    : plan_(decided),
      luck_(~decided.seed),
      last_move_by_(clock::now() + time_for_moves),
      pool_(new thread_pool(hooked_options())) {
    for (const lane_options& each : plan_.lanes) lanes_.push_back(pool_->make_lane(each));
    strand_.emplace(pool_->get_executor());
    while (drivers_.size() < plan_.drivers) drivers_.emplace_back(*this, luck_.roll());
}

options round::hooked_options() {
    options settings = plan_.pool;
    // The core holds the hooks, so their captures show when it has been freed.
    const std::shared_ptr<latch> freed(&core_freed_, [](latch* signal) { signal->arrive(); });
    settings.on_terminated = [this, freed] { ++terminations_; };
    settings.on_error = [this](const std::exception_ptr& thrown) {
        try {
            std::rethrow_exception(thrown);
        } catch (const planned_failure&) { // As planned.
        } catch (const std::exception& error) {
            complain(std::string("on_error got: ") + error.what());
        }
    };
    if (plan_.starts_fail)
        settings.thread_factory = [this](std::function<void()> life) {
            if (dice(plan_.seed + thread_starts_.fetch_add(1, std::memory_order_relaxed)).one_in(3))
                throw planned_failure();
            return std::thread(std::move(life));
        };
    return settings;
}

void round::complain(const std::string& fault) {
    const std::lock_guard lock(mutex_);
    if (fault_.empty()) fault_ = fault;
}

void round::run_exclusively(const body& handler) {
    if (in_strand_.exchange(true, std::memory_order_relaxed))
        complain("two handlers were in the strand at once");
    const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> leave(
        &in_strand_, [](std::atomic<bool>* inside) { inside->store(false, std::memory_order_relaxed); });
    handler();
}

void round::offer_plain(item& entry, const std::function<error_code()>& offer) const {
    error_code refusal;
    try {
        refusal = offer();
    } catch (const rejected_execution& thrown) {
        refusal = thrown.code();
    }
    if (refusal)
        entry.owes.store(item::duty::must_not_run, std::memory_order_relaxed);
    else if (plan_.runs_all_tasks())
        entry.owes.store(item::duty::must_run, std::memory_order_relaxed);
}

void round::expect_handler(item& entry) const noexcept {
    if (plan_.runs_all_handlers()) entry.owes.store(item::duty::must_run, std::memory_order_relaxed);
}

round::result round::play() {
    if (plan_.form == shape::crowd) pool_->prestart_core_threads();
    std::jthread attached;
    if (plan_.has_attached_thread) attached = std::jthread([this] { pool_->attach(); });

    drive();
    if (!plan_.ends_by_destructor()) {
        if (!plan_.ends_early) end_pool();
        pool_->await_termination();
        attached = {};
        final_stats_[0] = stats_at_rest([this] { return pool_->stats(); });
    }
    destroy_pool();

    for (std::size_t i = 0; i < lanes_.size(); ++i)
        final_stats_[i + 1] = stats_at_rest([&] { return lanes_[i].stats(); });
    lanes_.clear();
    for (driver& each : drivers_) each.collect();
    core_freed_.await_arrivals(1);
    return audit();
}

void round::drive() {
    std::vector<std::jthread> others;
    for (std::size_t i = 1; i < drivers_.size(); ++i)
        others.emplace_back([this, i] {
            drivers_[i].make_moves(plan_.moves);
            drivers_[i].leave();
        });

    const std::size_t before_ending = luck_.below(plan_.moves);
    drivers_.front().make_moves(before_ending);
    if (plan_.ends_early) end_pool();
    drivers_.front().make_moves(plan_.moves - before_ending);
    drivers_.front().leave();
}

void round::end_pool() {
    if (plan_.end == ending::join) pool_->join();
    if (plan_.end == ending::shutdown) pool_->shutdown();
    if (plan_.end == ending::stop) pool_->stop();
    if (plan_.end == ending::shutdown_now) {
        std::vector<task> unstarted = pool_->shutdown_now();
        for (; !unstarted.empty(); unstarted.pop_back())
            if (luck_.one_in(2)) run_handed_back(unstarted.back());
    }
    if (plan_.end == ending::async_shutdown) {
        latch completed;
        pool_->async_shutdown(luck_.moment(), forever, [&](error_code error, const shutdown_report& report) {
            if (error || !report.terminated) complain("async_shutdown completed before termination");
            completed.arrive();
        });
        completed.await_arrivals(1);
    }
}

void round::destroy_pool() {
    strand_.reset();
    std::shared_ptr<thread_pool> last(pool_, [this](thread_pool* doomed) {
        delete doomed;
        destructor_returned_.arrive();
    });
    if (plan_.end == ending::destructor_in_handler) {
        post(*pool_, [held = std::move(last)]() mutable { held.reset(); });
    } else if (plan_.end > ending::destructor_in_handler) {
        const bool expires = plan_.end == ending::destructor_on_expiry;
        pool_->make_lane({}).execute([held = std::move(last)] {},
                                     {.max_wait = expires ? duration() : forever});
    }
    last.reset();
    destructor_returned_.await_arrivals(1);
}

round::result round::audit() {
    result found;
    std::array<expected_counts, 4> expected; // By `account`.
    for (const driver& each : drivers_) {
        for (const item& entry : each.items()) {
            if (!entry.issued) continue;
            ++found.items;
            // acquire, paired with item::report().
            if (entry.awaited) await([&] { return entry.reports.load(std::memory_order_acquire) > 0; });
            expected[static_cast<std::size_t>(entry.counted_in)].add(entry);
            if (const std::string fault = entry.fault(); !fault.empty())
                complain("item " + std::to_string(found.items) + " " + fault);
        }
    }
    for (std::size_t i = 0; i < final_stats_.size(); ++i)
        if (const std::string fault = final_stats_[i] ? expected[i].fault_in(*final_stats_[i]) : "";
            !fault.empty())
            complain(final_stats_[i]->name + " " + fault);
    if (terminations_ != 1) complain("on_terminated was called " + std::to_string(terminations_) + " times");
    found.fault = fault_;
    return found;
}

} // namespace bellows::test
