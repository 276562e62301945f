#pragma once

#include "scheduler/section.hpp"
#include "scheduler/stall_detector.hpp"
#include "scheduler/supervisor.hpp"

namespace bellows::detail {

/// What the supervisor does for a busy pool, once a millisecond: serve a reactor that the workers neglect,
/// and start threads for work that waits behind blocked ones. It stops ticking when neither can happen. The
/// public members need the scheduler's mutex.
class pool_watch {
public:
    explicit pool_watch(scheduler& pool) noexcept : pool_(pool) {}

    bool is_on() const noexcept { return on_; }

    /// Has it tick a period after `from`, unless it is on already.
    void begin(section& locked, clock::time_point from) noexcept;

    /// A tick that is under way decides for itself whether to go on.
    void end() noexcept;

    /// Sees to it that somebody sleeps in the reactor, or else that it is watched.
    void keep_reactor_served(section& locked) noexcept;

private:
    bool reactor_needs_watching() const noexcept;
    void tick() noexcept;
    void relieve_reactor(clock::time_point now) noexcept;
    void grow_if_stalled();
    std::size_t stallable_backlog() noexcept;

    scheduler& pool_;
    bool on_ = false;       ///< `tick_` is armed or firing.
    stall_detector stalls_; ///< For the supervisor's thread only.
    chore<pool_watch, &pool_watch::tick> tick_{*this};
};

} // namespace bellows::detail
