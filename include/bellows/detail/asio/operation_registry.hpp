#pragma once

#include <bellows/detail/admission/job.hpp>
#include <bellows/detail/platform/linger.hpp>

#include <boost/asio/execution_context.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>

namespace bellows::detail {

/// What an asynchronous operation is to its job, which decides what giving the operation up does.
enum class relation : std::uint8_t {
    observes,          ///< Only the wait ends.
    owns,              ///< The job is cancelled, and its body waited for.
    owns_and_abandons, ///< The job is cancelled, and its body left to finish.
};

class operation_registry;

/// An asynchronous wait for a job, without its handler's type.
class pending_operation : public listener {
public:
    pending_operation(const pending_operation&) = delete;
    pending_operation& operator=(const pending_operation&) = delete;

    /// Frees the operation without invoking its handler.
    virtual void destroy() noexcept = 0;

protected:
    pending_operation(job_ptr<> task, relation kind) noexcept : job_(std::move(task)), relation_(kind) {}
    inline ~pending_operation();

    job_ptr<> job_;
    relation relation_;
    operation_registry* registry_ = nullptr;

private:
    friend class operation_registry;
    pending_operation* previous_ = nullptr;
    pending_operation* next_ = nullptr;
};

/// The service, in a caller's execution context, that lets the context be destroyed while its operations are
/// still in some pool.
class BELLOWS_DECL operation_registry final : public boost::asio::execution_context::service {
public:
    using key_type = operation_registry;
    static inline boost::asio::execution_context::id id;

    explicit operation_registry(boost::asio::execution_context& context) : service(context) {}

    /// `delivered` must follow, from whichever thread is the last to touch the context for the operation.
    /// Returns whether it is the only one.
    bool add(pending_operation& operation) noexcept {
        undelivered_.fetch_add(1, std::memory_order_relaxed);
        const std::lock_guard lock(mutex_);
        operation.registry_ = this;
        operation.next_ = std::exchange(first_, &operation);
        if (operation.next_) operation.next_->previous_ = &operation;
        return operation.next_ == nullptr;
    }

    void remove(pending_operation& operation) noexcept {
        const std::lock_guard lock(mutex_);
        unlink(operation);
    }

    // release, paired with the load in shutdown(): the post is over before the context is destroyed.
    void delivered() noexcept { undelivered_.fetch_sub(1, std::memory_order_release); }

    /// For an event loop whose only offload has just begun. It is probably about to sleep, and a short task
    /// would be over long before it could be woken.
    void linger() const noexcept { linger_until_zero(undelivered_); }

private:
    void shutdown() override {
        // Cancel every job before waiting for any, since one body may be waiting for another to stop.
        pending_operation* const taken = take_undelivered();
        cancel_jobs([taken](auto action) {
            for (pending_operation* each = taken; each; each = each->next_)
                if (each->relation_ != relation::observes) action(*each->job_);
        });

        for (pending_operation* each = taken; each;) {
            if (each->relation_ == relation::owns && !each->job_->runs_on_this_thread())
                each->job_->wait_until(never);
            std::exchange(each, each->next_)->destroy();
            delivered();
        }

        // The others are being posted right now, and the context's own queue will destroy them.
        // acquire, paired with delivered().
        while (undelivered_.load(std::memory_order_acquire) != 0) std::this_thread::yield();
    }

    /// Detaches from their jobs, and chains by `next_`, the operations that have no outcome yet.
    pending_operation* take_undelivered() noexcept {
        const std::lock_guard lock(mutex_);
        pending_operation* taken = nullptr;
        for (pending_operation* next = first_; next;) {
            pending_operation& operation = *std::exchange(next, next->next_);
            if (!operation.job_->remove_listener(operation)) continue;
            unlink(operation);
            operation.registry_ = nullptr;
            operation.next_ = std::exchange(taken, &operation);
        }
        return taken;
    }

    void unlink(pending_operation& operation) noexcept {
        (operation.previous_ ? operation.previous_->next_ : first_) = operation.next_;
        if (operation.next_) operation.next_->previous_ = operation.previous_;
    }

    std::mutex mutex_;
    pending_operation* first_ = nullptr;

    /// Workers write this, and leave the line above to the context's threads.
    alignas(platform::cache_line) std::atomic<std::size_t> undelivered_{0};
};

inline pending_operation::~pending_operation() {
    if (registry_) registry_->remove(*this);
}

} // namespace bellows::detail
