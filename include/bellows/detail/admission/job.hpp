#pragma once

#include <bellows/detail/config.hpp>
#include <bellows/detail/queue/task_node.hpp>
#include <bellows/error.hpp>
#include <bellows/task_options.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <stop_token>

namespace bellows::detail {

class door;
class job_plan;
class scheduler;
struct job_details;
struct stop_link;

/// Is told, once and under no lock, that a job has its outcome.
class BELLOWS_DECL listener {
public:
    virtual void on_ready() noexcept = 0;

protected:
    listener() = default;
    ~listener() = default;

private:
    friend class job;
    listener* next_listener_ = nullptr;
};

/// A task with an identity: one that can be waited for, cancelled, labelled or given a deadline. A task that
/// needs none of that lives in a queue cell and has no job. The public members are thread-safe.
class BELLOWS_DECL job : public task_node {
public:
    enum class progress : std::uint8_t { finished, suspended };
    enum class ending : std::uint8_t { reached, cut_short };

    /// Who gets the body's exception.
    enum class audience : std::uint8_t { waiter, on_error };

    // acquire, paired with settle(): the result is complete before it is read.
    bool ready() const noexcept { return (state_.load(std::memory_order_acquire) & ready_bit) != 0; }

    /// Once ready: why the job has no result of its own, if it has none.
    error_code error() const noexcept;

    /// Once ready: what its waiter should throw, for an `error()` or from the body; null if it has a value.
    std::exception_ptr failure() const noexcept;

    /// The same for its last reader. The exception is then freed on that thread, not by a worker that lets go
    /// of the job later, which ThreadSanitizer would take for a race. Not thread-safe.
    std::exception_ptr take_failure() noexcept;

    /// Waits until it is ready, `deadline` has come or `stop` is signalled, and says whether it is ready. A
    /// worker that waits without a deadline runs the job itself if it is still queued on the same pool.
    bool wait_until(clock::time_point deadline, const std::stop_token& stop = {});

    /// Returns false, and never calls the listener, if the job is ready already.
    bool add_listener(listener& waiter) noexcept;

    /// Returns false if the listener has been called or is about to be.
    bool remove_listener(listener& waiter) noexcept;

    /// Ends it with `errc::cancelled` if it has not started.
    bool cancel_if_not_started() noexcept;

    /// The same, or asks it to stop if it is running. Returns false if it had ended or been asked before.
    bool cancel() noexcept;

    /// Whether the calling thread is inside its body.
    bool runs_on_this_thread() const noexcept;

    /// Runs it now, if the calling thread is a worker of the pool where it is queued and its lane has a slot.
    bool run_if_queued_here();

protected:
    job(const task_options& options, audience errors_to);
    ~job() override;

    /// Runs the body and keeps its value. After `suspended`, the job calls `resume_and_finish` when it ends.
    virtual progress invoke() = 0;

    virtual void destroy_body() noexcept = 0;

    /// Destroys a value that nobody will read.
    virtual void destroy_value() noexcept {}

    /// Whether it can run without its pool, so that `shutdown_now` may hand it back.
    virtual bool is_portable() const noexcept { return true; }

    /// Ends a job that `invoke` left suspended. One that was cut short is `errc::interrupted`.
    void resume_and_finish(ending how, std::exception_ptr thrown) noexcept;

    /// Publishes the outcome, where `errc{}` means the job's own result. Only the first call counts.
    void settle(errc outcome) noexcept;

private:
    friend class job_control;

    static constexpr std::uint32_t cancel_bit = 1U << 3;
    static constexpr std::uint32_t timeout_bit = 1U << 4;
    static constexpr std::uint32_t stop_link_bit = 1U << 5;
    static constexpr std::uint32_t listened_bit = 1U << 6;
    static constexpr std::uint32_t ready_bit = 1U << 7;
    static constexpr std::uint32_t detached_bit = 1U << 8;
    static constexpr unsigned outcome_shift = 9;

    bool park_until(clock::time_point deadline, const std::stop_token& stop);

    audience errors_to_;
    timeout_mode on_timeout_;
    platform::atomic<bool> listeners_locked_{false};
    door* door_ = nullptr;
    scheduler* pool_ = nullptr;

    /// Set, before the job is shared, wherever a place in the pool's queue does not keep the door alive.
    std::shared_ptr<door> door_owner_;

    std::unique_ptr<job_details> details_;
    std::unique_ptr<job_plan> plan_;
    std::unique_ptr<stop_link> stop_link_;
    std::exception_ptr thrown_;

    listener* listeners_ = nullptr;
};

template <class Job = job>
using job_ptr = boost::intrusive_ptr<Job>;

/// Cancels the jobs that `for_each(action)` passes to `action`: the waiting ones first, so that none starts
/// on a thread that a stopped one frees.
template <class ForEach>
void cancel_jobs(ForEach for_each) {
    for_each([](job& each) { each.cancel_if_not_started(); });
    for_each([](job& each) { each.cancel(); });
}

} // namespace bellows::detail
