#pragma once

#include <bellows/this_task.hpp>

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

namespace bellows::test::jdk {

/// Makes the tasks of a scenario, and knows what became of each without asking the pool. A task holds its
/// worker until it is released, whatever its stop token says; on the submitting thread it returns at once.
class held_tasks {
public:
    struct census {
        std::size_t unstarted = 0; ///< Tasks that exist and have not begun to run.
        std::vector<int> running{};
        std::vector<int> interrupted{};
    };

    std::function<void()> make(int id) {
        return [owned = std::make_shared<ticket>(*this, id)] { owned->run(); };
    }

    /// Lets a running task return, and says whether there was one.
    bool release(int id) {
        const std::lock_guard lock(mutex_);
        released_.notify_all();
        return running_.erase(id) == 1;
    }

    /// Also those that start later.
    void release_all() {
        const std::lock_guard lock(mutex_);
        released_.notify_all();
        holding_ = false;
    }

    census count() {
        const std::lock_guard lock(mutex_);
        census now{.unstarted = unstarted_};
        for (const auto& [id, stop] : running_) {
            now.running.push_back(id);
            if (stop.stop_requested()) now.interrupted.push_back(id);
        }
        return now;
    }

    /// The tasks destroyed unrun since the last call, in that order.
    std::vector<int> take_dropped() {
        const std::lock_guard lock(mutex_);
        return std::exchange(dropped_, {});
    }

    /// Whether a task has run on the submitting thread since the last call.
    bool take_caller_ran() { return std::exchange(caller_ran_, false); }

private:
    /// Lives as long as the pool keeps the task.
    class ticket {
    public:
        ticket(held_tasks& owner, int id) : owner_(owner), id_(id) {
            const std::lock_guard lock(owner_.mutex_);
            ++owner_.unstarted_;
        }

        ticket(const ticket&) = delete;
        ticket& operator=(const ticket&) = delete;

        ~ticket() {
            if (started_) return;
            const std::lock_guard lock(owner_.mutex_);
            --owner_.unstarted_;
            owner_.dropped_.push_back(id_);
        }

        void run() {
            started_ = true;
            owner_.hold(id_, this_task::stop_token());
        }

    private:
        held_tasks& owner_;
        int id_;
        bool started_ = false;
    };

    void hold(int id, const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        --unstarted_;
        if (std::this_thread::get_id() == submitter_) {
            caller_ran_ = true;
            return;
        }
        running_.emplace(id, stop);
        released_.wait(lock, [&] { return !holding_ || !running_.contains(id); });
    }

    const std::thread::id submitter_ = std::this_thread::get_id();
    bool caller_ran_ = false;

    std::mutex mutex_;
    std::condition_variable released_;
    bool holding_ = true;
    std::size_t unstarted_ = 0;
    std::map<int, std::stop_token> running_;
    std::vector<int> dropped_;
};

} // namespace bellows::test::jdk
