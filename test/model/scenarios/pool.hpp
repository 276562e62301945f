#pragma once

#include "scenarios/fake_reactor.hpp"
#include "scenarios/scenario.hpp"

#include <bellows/detail/admission/entrance.hpp>
#include <bellows/detail/convenience/core_access.hpp>
#include <bellows/detail/scheduler/handlers.hpp>
#include <bellows/pool_control.hpp>

namespace bellows::model {

using namespace std::chrono_literals;

using action = std::function<void()>;
using detail::caller;
using job = detail::job_ptr<detail::value_job<void>>;

/// Offers a task without an identity, and says whether it was accepted.
inline bool execute(detail::door& door, action body, caller who = caller::tries) {
    try {
        return !detail::offer_task(door, detail::plain_task_builder(std::move(body)), nullptr, who);
    } catch (const rejected_execution&) {
        return false;
    }
}

/// A refusal is the job's outcome.
inline job submit(detail::door& door, action body, const task_options& options = {}) {
    job made = detail::make_job<void>(std::move(body), options);
    detail::offer_job(door, *made, caller::suspends);
    return made;
}

/// Waits for the job, and says whether it has a result of its own.
inline bool succeeds(const job& awaited) {
    awaited->wait_until(detail::never);
    return !awaited->error();
}

/// The real pool, with a fake reactor where `thread_pool` has Asio.
class pool final : public pool_control {
public:
    explicit pool(const options& settings)
        : pool_control(detail::make_core(std::make_unique<fake_reactor>(), settings)) {}
    explicit pool(std::size_t threads)
        : pool_control(detail::make_core(std::make_unique<fake_reactor>(), threads)) {}
    ~pool() { close(); }

    operator detail::door&() const { return detail::door_of(core()); }
    detail::scheduler& workers() const { return detail::scheduler_of(core()); }

    std::shared_ptr<detail::door> make_lane(lane_options settings) const {
        return detail::make_lane(core(), std::move(settings));
    }

    void post(action handler) const {
        detail::post_handler(workers(), detail::plain_task_builder(std::move(handler)));
    }

    /// Sends it as a handler or as a task, which must be accepted.
    void send(action body) const {
        if (choose(2) == 0) return post(std::move(body));
        check(execute(*this, std::move(body)), "an open pool with room accepts");
    }

    /// Returns no job if it was refused.
    job schedule(const detail::timetable& when, action body) const {
        const job made = detail::make_job<void>(std::move(body), {});
        try {
            detail::schedule_job(core(), *made, when);
        } catch (const rejected_execution&) {
            return nullptr;
        }
        return made;
    }

    /// These three do what Asio does for an I/O operation.
    void start_io() const {
        detail::reactor_wanted(workers());
        detail::work_started(workers());
    }

    void complete_io(action handler) const { raise_event(completion_of(std::move(handler))); }

    /// Starts an operation that is ready at once. Only for a handler of `complete_io`.
    void continue_io(action handler) const {
        start_io();
        if (runs_in_poll_[thread_slot()]) return events().continue_with(completion_of(std::move(handler)));
        complete_io(std::move(handler));
    }

    void raise_event(action completion) const { events().raise(std::move(completion)); }

private:
    fake_reactor& events() const { return static_cast<fake_reactor&>(detail::reactor_of(core())); }

    /// Dispatches the handler, which may destroy the pool.
    action completion_of(action handler) const {
        return [&to = workers(), handler] {
            if (detail::inline_mode_for(to) == detail::inline_mode::never) {
                detail::post_handler(to, detail::plain_task_builder(handler));
            } else {
                runs_in_poll_[thread_slot()] = true;
                handler();
                runs_in_poll_[thread_slot()] = false;
            }
            detail::work_finished(to);
        };
    }

    static inline std::array<bool, most_threads> runs_in_poll_{};
};

inline action counting(counter& runs) {
    return [&runs] {
        step();
        runs.add();
    };
}

inline void send_in_turn(pool& workers, unsigned count) {
    counter runs;
    for (unsigned sent = 1; sent <= count; ++sent) {
        workers.send(counting(runs));
        runs.await(sent);
    }
}

/// Work that finishes only if `count` workers run it at the same time.
inline action meeting(counter& arrived, unsigned count) {
    return [&arrived, count] {
        arrived.add();
        arrived.await(count);
    };
}

inline queue_kind any_queue() {
    return one_of({queue_kind::segmented, queue_kind::segmented, queue_kind::priority});
}

/// A pool that is either of a fixed size or quick to retire all its threads.
inline options up_to(std::size_t threads) {
    return {.core_threads = choose(2) == 0 ? threads : 0,
            .max_threads = threads,
            .keep_alive = one_of({0us, 100us}),
            .queue = any_queue()};
}

/// Leaves the workers anywhere between busy and asleep, or not yet started.
inline void maybe_warm_up(pool& workers) {
    if (choose(4) == 0) return;
    workers.prestart_core_threads();
    counter runs;
    workers.post(counting(runs));
    runs.await();
}

} // namespace bellows::model
