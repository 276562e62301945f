#include "admission/job_control.hpp"
#include "platform/waiting.hpp"

#include <bellows/detail/convenience/completion_order.hpp>

#include <list>
#include <vector>

namespace bellows::detail {

struct completion_order::state {
    struct entry final : listener {
        entry(state& order, job& watched) noexcept : owner(order), task(&watched) {}

        void on_ready() noexcept override {
            const std::lock_guard lock(owner.mutex);
            owner.ready.splice(owner.ready.end(), owner.pending, position);
            owner.changed.notify_all();
        }

        state& owner;
        job_ptr<> task;
        std::list<entry>::iterator position;
    };

    /// The queued job after `skip` others. Needs the mutex.
    job_ptr<> first_unstarted(std::size_t skip) const {
        for (const entry& each : pending)
            if (each.task->current_phase() == phase::queued && skip-- == 0) return each.task;
        return nullptr;
    }

    platform::mutex mutex;
    platform::condition_variable changed;
    std::list<entry> pending;
    std::list<entry> ready;
};

completion_order::completion_order() : state_(std::make_unique<state>()) {}

completion_order::~completion_order() {
    std::list<state::entry> removed;
    std::unique_lock lock(state_->mutex);
    for (auto next = state_->pending.begin(); next != state_->pending.end();)
        if (const auto each = next++; each->task->remove_listener(*each))
            removed.splice(removed.end(), state_->pending, each);
    // The others are being called.
    state_->changed.wait(lock, [this] { return state_->pending.empty(); });
}

void completion_order::add(job& task) {
    std::unique_lock lock(state_->mutex);
    state::entry& added = state_->pending.emplace_back(*state_, task);
    added.position = std::prev(state_->pending.end());
    if (task.add_listener(added)) return;
    lock.unlock();
    added.on_ready();
}

job_ptr<> completion_order::take(clock::time_point deadline) {
    const bool helps = deadline == never && this_thread_role().serving != nullptr;
    const auto has_answer = [&] {
        return !state_->ready.empty() || (deadline == never && state_->pending.empty());
    };

    std::unique_lock lock(state_->mutex);
    for (std::size_t skip = 0; helps && !has_answer();) {
        if (job_ptr<> candidate = state_->first_unstarted(skip)) {
            lock.unlock();
            skip = candidate->run_if_queued_here() ? 0 : skip + 1;
            candidate.reset();
            lock.lock();
        } else {
            platform::wait_until(state_->changed, lock, platform::now() + help_period, has_answer);
            skip = 0;
        }
    }
    platform::wait_until(state_->changed, lock, deadline, has_answer);
    if (state_->ready.empty()) return nullptr;
    job_ptr<> first = std::move(state_->ready.front().task);
    state_->ready.pop_front();
    return first;
}

std::size_t completion_order::size() const noexcept {
    const std::lock_guard lock(state_->mutex);
    return state_->pending.size() + state_->ready.size();
}

void completion_order::cancel_all() {
    std::vector<job_ptr<>> jobs;
    {
        const std::lock_guard lock(state_->mutex);
        jobs.reserve(state_->pending.size());
        for (const state::entry& each : state_->pending) jobs.push_back(each.task);
    }
    cancel_jobs([&jobs](auto action) {
        for (const job_ptr<>& each : jobs) action(*each);
    });
}

} // namespace bellows::detail
