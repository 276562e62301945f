#pragma once

#include "admission/arrival.hpp"
#include "admission/waiting_room.hpp"
#include "queue/backlog.hpp"

#include <bellows/detail/admission/entrance.hpp>
#include <bellows/policy.hpp>

#include <memory>

namespace bellows::detail {

/// Whether others depend on the calling thread, which a capture's destructor has brought to a door. Its task
/// then waits in line instead of the thread.
inline bool must_keep_moving() noexcept {
    const thread_role& here = this_thread_role();
    return here.serves_line || (here.home && !here.self);
}

/// What becomes of a task that a door cannot take: asks the policy, and carries out its verdict. Thread-safe.
class overflow_handler final : public room_listener {
public:
    enum class answer : std::uint8_t { accepted, refused, discarded };

    overflow_handler(door& entrance, saturation_policy policy, std::size_t max_waiters);

    /// `reason` says why the door could not take the task, and afterwards why it was not accepted.
    answer apply_policy(const arrival& task, caller who, errc& reason);

    std::shared_ptr<const saturation_policy>
    exchange_policy(std::shared_ptr<const saturation_policy> policy) noexcept;

    /// Lets those who wait for room look again.
    void on_room() noexcept override;

    waiting_room& room() noexcept { return room_; }

private:
    verdict ask_policy(errc reason);
    errc block_for_room(const arrival& task, duration limit);
    bool suspend_for_room(const arrival& task, duration limit);
    bool admit_suspended(job& task) noexcept;

    door& door_;
    waiting_room room_;
    platform::mutex policy_mutex_;
    std::shared_ptr<const saturation_policy> policy_;
    platform::atomic<std::size_t> own_tasks_blocked_{0};
};

} // namespace bellows::detail
