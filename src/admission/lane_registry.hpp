#pragma once

#include "admission/lane_door.hpp"

#include <bellows/options.hpp>

#include <memory>
#include <vector>

namespace bellows::detail {

/// The lanes that users have made on one pool. Thread-safe.
class lane_registry {
public:
    /// An empty name is replaced. Throws `std::invalid_argument` if the name is taken.
    std::shared_ptr<lane_door> make(scheduler& pool, const task_hooks& hooks, door_settings settings,
                                    std::size_t max_running);

    /// Also those made later. The lanes then stay alive until `release_all`, so that no backlog is
    /// overlooked.
    void close_all() noexcept;
    void release_all() noexcept;

    bool any_has_tasks() noexcept;

    /// Visits the lanes in the order they were made, under no lock and without allocating.
    template <class Visitor>
    void for_each(Visitor visit) {
        for (std::uint64_t serial = 0; const std::shared_ptr<lane_door> lane = next_after(serial);)
            visit(*lane);
    }

private:
    class member;

    struct entry {
        std::uint64_t serial;
        lane_door* lane;
        std::shared_ptr<door> kept{};
    };

    /// Moves `serial` on to the lane that it returns.
    std::shared_ptr<lane_door> next_after(std::uint64_t& serial) noexcept;

    platform::mutex mutex_;
    std::vector<entry> lanes_;
    std::uint64_t last_serial_ = 0;
    platform::atomic<std::size_t> unnamed_{0};
    bool closed_ = false;
};

} // namespace bellows::detail
