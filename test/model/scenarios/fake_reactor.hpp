#pragma once

#include "checker/primitives.hpp"

#include <bellows/detail/scheduler/reactor.hpp>

#include <array>
#include <utility>
#include <vector>

namespace bellows::model {

/// A reactor whose events a scenario raises by hand. It checks the rules that `detail::reactor` states.
class fake_reactor final : public detail::reactor {
public:
    void raise(std::function<void()> completion) {
        const std::lock_guard lock(mutex_);
        ready_.push_back(std::move(completion));
        changed_.notify_all();
    }

    /// From inside a completion. As in Asio, the next one is ready when that returns, and wakes nobody.
    void continue_with(std::function<void()> completion) {
        continuations_[thread_slot()] = std::move(completion);
    }

    bool poll() override {
        std::unique_lock lock(mutex_);
        check(!has_sleeper_, "nobody polls beside the sleeper");
        return complete_one(lock);
    }

    void wait() override {
        std::unique_lock lock(mutex_);
        check(!std::exchange(has_sleeper_, true), "one thread at most sleeps in the reactor");
        changed_.wait(lock, [this] { return interrupted_ || !ready_.empty(); });
        has_sleeper_ = false;
        complete_one(lock);
    }

    void interrupt() noexcept override { set_interrupted(true); }
    void resume() noexcept override { set_interrupted(false); }

    std::function<void()> hosted(std::function<void()> life) override { return life; }
    void shut_down_services() noexcept override { ready_.clear(); }
    void destroy_services() noexcept override {}

private:
    bool complete_one(std::unique_lock<mutex>& lock) {
        if (interrupted_ || ready_.empty()) return false;
        const std::function<void()> completion = std::move(ready_.back());
        ready_.pop_back();
        lock.unlock();
        completion();
        if (auto next = std::exchange(continuations_[thread_slot()], nullptr)) {
            lock.lock();
            ready_.push_back(std::move(next));
        }
        return true;
    }

    void set_interrupted(bool interrupted) {
        const std::lock_guard lock(mutex_);
        interrupted_ = interrupted;
        changed_.notify_all();
    }

    mutex mutex_;
    condition_variable changed_;
    std::vector<std::function<void()>> ready_;
    std::array<std::function<void()>, most_threads> continuations_;
    bool interrupted_ = false;
    bool has_sleeper_ = false;
};

} // namespace bellows::model
