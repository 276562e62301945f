#pragma once

#include "admission/lane_door.hpp"

#include <bellows/options.hpp>

#include <memory>
#include <vector>

namespace bellows::detail {

/// The lanes that users have made on one pool. It does not keep them alive. Thread-safe.
class lane_registry {
public:
    /// An empty name is replaced. Throws `std::invalid_argument` if the name is taken.
    std::shared_ptr<lane_door> make(scheduler& pool, const task_hooks& hooks, door_settings settings,
                                    std::size_t max_running);

    /// Also those made later.
    void close_all() noexcept;

    bool any_has_tasks() noexcept;
    std::vector<std::shared_ptr<lane_door>> list();

private:
    class member;

    platform::mutex mutex_;
    std::vector<lane_door*> lanes_;
    platform::atomic<std::size_t> unnamed_{0};
    bool closed_ = false;
};

} // namespace bellows::detail
