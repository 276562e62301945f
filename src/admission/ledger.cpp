#include "admission/ledger.hpp"

#include <algorithm>
#include <bit>

namespace bellows::detail {

ledger::ledger(timing_mode timing) {
    if (timing == timing_mode::histograms) times_ = std::make_unique<std::array<time_stripe, stripes>>();
}

void ledger::recorder::add(clock::duration time) noexcept {
    time = std::max(time, clock::duration(1));
    const auto microseconds =
        static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::microseconds>(time).count());
    const auto bucket = static_cast<std::size_t>(std::bit_width(microseconds - 1));
    buckets[std::min(bucket, buckets.size() - 1)].fetch_add(1, std::memory_order_relaxed);
    seconds.fetch_add(std::chrono::duration<double>(time).count(), std::memory_order_relaxed);
}

void ledger::recorder::add_to(histogram& total) const noexcept {
    for (std::size_t i = 0; i < buckets.size(); ++i) {
        const std::uint64_t count = buckets[i].load(std::memory_order_relaxed);
        total.buckets[i] += count;
        total.count += count;
    }
    total.sum += std::chrono::duration<double>(seconds.load(std::memory_order_relaxed));
}

void ledger::list_running(job_details& started) noexcept {
    const std::unique_lock lock = platform::lock_briefly(mutex_);
    running_.push_back(started);
}

void ledger::unlist_running(job_details& finished) noexcept {
    const std::unique_lock lock = platform::lock_briefly(mutex_);
    running_.erase(running_.iterator_to(finished));
}

std::size_t ledger::running_coroutines() noexcept {
    const std::lock_guard lock(mutex_);
    const auto is_coroutine = [](const job_details& each) { return !job_control(each.owner).is_portable(); };
    return static_cast<std::size_t>(std::count_if(running_.begin(), running_.end(), is_coroutine));
}

job_ptr<> ledger::find_awaited_coroutine() noexcept {
    const std::lock_guard lock(mutex_);
    for (job_details& each : running_) {
        if (job_control(each.owner).is_portable() || each.owner.ready()) continue;
        // To the back, so that finding them all takes one pass.
        running_.splice(running_.end(), running_, running_.iterator_to(each));
        return &each.owner;
    }
    return nullptr;
}

void ledger::add_running_to(std::vector<running_task>& tasks, clock::time_point now) {
    const std::lock_guard lock(mutex_);
    for (const job_details& each : running_)
        tasks.push_back({each.label, std::max(now - each.started, clock::duration()), each.owner.ready()});
}

void ledger::add_to(task_stats& stats, const bound& places) const {
    const auto read = [this](tally event) {
        return tallies_[static_cast<std::size_t>(event)].load(std::memory_order_relaxed);
    };
    for (const stripe& each : stripes_) stats.completed += each.completed.load(std::memory_order_relaxed);
    stats.caller_ran += read(tally::caller_ran);
    stats.rejected_saturated += read(tally::rejected_saturated);
    stats.rejected_shut_down += read(tally::rejected_shut_down);
    stats.rejected_no_thread += read(tally::rejected_no_thread);
    stats.rejected = stats.rejected_saturated + stats.rejected_shut_down + stats.rejected_no_thread;
    stats.discarded += read(tally::discarded);
    stats.evicted += read(tally::evicted);
    stats.expired += read(tally::expired);
    stats.cancelled += read(tally::cancelled);
    stats.stopped += read(tally::stopped);
    stats.failed += read(tally::failed);
    stats.timed_out += read(tally::timed_out);

    const std::uint64_t undone = read(tally::entry_undone);
    stats.submitted += places.entries() + read(tally::bypassed_queue) - undone;

    if (!times_) return;
    if (!stats.wait_time) stats.wait_time = stats.run_time = histogram();
    for (const time_stripe& each : *times_) {
        each.wait.add_to(*stats.wait_time);
        each.run.add_to(*stats.run_time);
    }
}

} // namespace bellows::detail
