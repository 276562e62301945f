#include "admission/overflow.hpp"

#include "admission/door.hpp"
#include "admission/task_remover.hpp"
#include "platform/scope_exit.hpp"

#include <bellows/this_task.hpp>

namespace bellows::detail {
namespace {

/// Counts the calling thread in `total`, if it `counts`.
class headcount {
public:
    headcount(platform::atomic<std::size_t>& total, bool counts) noexcept : total_(total), counted_(counts) {
        if (counted_) total_.fetch_add(1, std::memory_order_relaxed);
    }

    headcount(const headcount&) = delete;
    headcount& operator=(const headcount&) = delete;

    ~headcount() {
        if (counted_) total_.fetch_sub(1, std::memory_order_relaxed);
    }

    /// Leaves the count if that has reached `limit`. Of several threads that ask at once, only the excess do.
    bool leave_if_at(std::size_t limit) noexcept {
        for (std::size_t seen = total_.load(std::memory_order_relaxed); counted_ && seen >= limit;) {
            if (!total_.compare_exchange_weak(seen, seen - 1, std::memory_order_relaxed)) continue;
            counted_ = false;
            return true;
        }
        return false;
    }

private:
    platform::atomic<std::size_t>& total_;
    bool counted_;
};

} // namespace

overflow_handler::overflow_handler(door& entrance, saturation_policy policy, std::size_t max_waiters)
    : door_(entrance),
      room_(max_waiters),
      policy_(std::make_shared<const saturation_policy>(std::move(policy))) {}

overflow_handler::answer overflow_handler::apply_policy(const arrival& task, caller who, errc& reason) {
    // Victims that resubmit themselves as they are destroyed could otherwise keep an eviction going for ever.
    constexpr unsigned most_fruitless_evictions = 1000;
    std::size_t shortest_queue = unbounded;
    if (who == caller::blocks && must_keep_moving()) who = caller::suspends;

    for (unsigned fruitless = 0; fruitless < most_fruitless_evictions;) {
        const verdict decided = ask_policy(reason);
        if (decided.what == verdict::action::discard) return answer::discarded;
        if (decided.what == verdict::action::refuse || reason == errc::shut_down) return answer::refused;

        if (decided.what == verdict::action::run_here && who == caller::blocks) {
            reason = task.lateness();
            if (reason != errc{}) return answer::refused;
            door_.runner().run_on_caller(task);
            return answer::accepted;
        }
        if (reason == errc::no_thread) return answer::refused;

        if (decided.what == verdict::action::evict) {
            // A task that has evicted another replaces it, even while the door sheds. With nothing to evict,
            // a worker may have made room meanwhile.
            const bool made_room = task_remover(door_).evict(decided.victims);
            reason = made_room ? door_.admit(task, door_.now()) : door_.try_admit(task);
            if (reason != errc{} && (made_room || reason != errc::saturated)) {
                fruitless += door_.queued() >= shortest_queue ? 1 : 0;
                shortest_queue = std::min(shortest_queue, door_.queued());
                continue;
            }
        } else if (who == caller::suspends) {
            if (suspend_for_room(task, decided.limit)) return answer::accepted;
        } else if (who == caller::blocks) {
            reason = block_for_room(task, decided.limit);
        }
        return reason == errc{} ? answer::accepted : answer::refused;
    }
    return answer::refused;
}

verdict overflow_handler::ask_policy(errc reason) {
    if (!door_.pool().faults().may_call_users_code()) return verdict::refuse();
    std::unique_lock lock(policy_mutex_);
    const std::shared_ptr<const saturation_policy> policy = policy_;
    lock.unlock();
    return (*policy)({.reason = reason,
                      .name = door_.name(),
                      .threads = door_.running(),
                      .max_threads = door_.running_limit(),
                      .queued = door_.queued(),
                      .capacity = door_.tasks().capacity()});
}

std::shared_ptr<const saturation_policy>
overflow_handler::exchange_policy(std::shared_ptr<const saturation_policy> policy) noexcept {
    const std::lock_guard lock(policy_mutex_);
    return std::exchange(policy_, std::move(policy));
}

errc overflow_handler::block_for_room(const arrival& task, duration limit) {
    const clock::time_point deadline = std::min(after(platform::now(), limit), task.deadline());

    // Short tasks make room for many in a few microseconds. Asking for each place would slow their workers
    // down, so each look comes after about as long as they need to empty the queue.
    if (limit.count() > 0 && platform::has_other_cpus()) {
        constexpr std::size_t most_pauses = 256; // About 6 µs.
        const auto step = static_cast<unsigned>(std::min(8 + 2 * door_.tasks().capacity(), most_pauses));
        for (unsigned paused = 0; paused < most_pauses; paused += step) {
            platform::pause(step);
            if (const errc reason = door_.try_admit(task); reason != errc::saturated) return reason;
        }
    }

    const thread_role& here = this_thread_role();
    const bool is_worker = here.serving == &door_.pool() && deadline == never;
    headcount workers(door_.pool().workers_blocked_at_doors(), is_worker);
    headcount own_tasks(own_tasks_blocked_,
                        is_worker && here.self->task_door.load(std::memory_order_relaxed) == &door_);

    const blocking_scope blocking;
    for (;;) {
        const std::uint64_t round = room_.round();
        door_.tasks().want_room();
        if (const errc reason = door_.try_admit(task); reason != errc::saturated) return reason;
        // If all who could make room wait for it, none ever will. One of them is refused instead.
        if (workers.leave_if_at(door_.pool().placement_limits().max +
                                door_.pool().roster().attached_threads()) ||
            own_tasks.leave_if_at(door_.running_limit()))
            return errc::saturated;
        if (!room_.block(round, deadline))
            return task.lateness() == errc{} ? errc::saturated : task.lateness();
    }
}

bool overflow_handler::suspend_for_room(const arrival& task, duration limit) {
    job_control control(*task.task);
    job_details& details = control.ensure_details();
    control.keep_door_alive();
    if (limit.count() <= 0 || (limit != forever && !door_.pool().crew().start_supervisor())) return false;
    if (!room_.suspend(task)) return false;

    details.expiry.arm(door_.pool().timers(), details.expires);
    if (limit != forever) details.patience.arm(door_.pool().timers(), after(platform::now(), limit));
    // Room may have come, or the door closed, before the job was in line.
    on_room();
    return true;
}

void overflow_handler::on_room() noexcept {
    room_.serve_line([this](job& first) { return admit_suspended(first); });
    room_.wake_blocked();
}

bool overflow_handler::admit_suspended(job& task) noexcept {
    const scope_exit restore([outer = std::exchange(this_thread_role().serves_line, true)] {
        this_thread_role().serves_line = outer;
    });
    job_control control(task);
    try {
        door_.tasks().want_room();
        const errc reason = door_.try_admit({.task = &task, .from = phase::waiting});
        if (reason == errc::saturated) return false;
        if (reason != errc{}) control.withdraw_from(phase::waiting, reason);
    } catch (...) {
        control.withdraw_from(phase::waiting, errc{}, std::current_exception());
    }
    control.details()->patience.disarm(door_.pool().timers());
    return true;
}

} // namespace bellows::detail
