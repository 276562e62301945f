#include "admission/lane_registry.hpp"

#include "platform/text.hpp"

#include <algorithm>
#include <stdexcept>

namespace bellows::detail {

/// Keeps the pool's core in memory for as long as the lane uses it, and leaves the registry first of all.
class lane_registry::member {
public:
    member(lane_registry& registry, scheduler& pool, const task_hooks& hooks, door_settings settings,
           std::size_t max_running)
        : pinned_(pool.pin_core()),
          registry_(registry),
          lane_(pool, hooks, std::move(settings), max_running) {}
    member(const member&) = delete;
    member& operator=(const member&) = delete;

    ~member() {
        const std::lock_guard lock(registry_.mutex_);
        std::erase(registry_.lanes_, &lane_);
    }

    lane_door& lane() noexcept { return lane_; }

private:
    pin pinned_;
    lane_registry& registry_;
    lane_door lane_;
};

std::shared_ptr<lane_door> lane_registry::make(scheduler& pool, const task_hooks& hooks,
                                               door_settings settings, std::size_t max_running) {
    if (settings.name.empty())
        settings.name = "lane-" + std::to_string(unnamed_.fetch_add(1, std::memory_order_relaxed) + 1);
    settings.title = "lane " + quoted(settings.name) + " of " + settings.title;
    const auto owner = std::make_shared<member>(*this, pool, hooks, std::move(settings), max_running);
    std::shared_ptr<lane_door> lane(owner, &owner->lane());
    lane->set_owner(lane);

    const std::lock_guard lock(mutex_);
    if (std::ranges::any_of(lanes_, [&](const lane_door* other) { return other->name() == lane->name(); }))
        throw std::invalid_argument(
            "bellows: name " + quoted(lane->name()) +
            " belongs to another lane of this pool; copy that lane, or choose another name");
    lanes_.push_back(lane.get());
    if (closed_) lane->tasks().places().close();
    return lane;
}

void lane_registry::close_all() noexcept {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    for (lane_door* each : lanes_) each->tasks().places().close();
}

bool lane_registry::any_has_tasks() noexcept {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(lanes_, &lane_door::has_tasks);
}

std::vector<std::shared_ptr<lane_door>> lane_registry::list() {
    std::vector<std::shared_ptr<lane_door>> alive;
    const std::lock_guard lock(mutex_);
    alive.reserve(lanes_.size());
    for (lane_door* each : lanes_)
        if (const std::shared_ptr<door> shared = each->share()) alive.emplace_back(shared, each);
    return alive;
}

} // namespace bellows::detail
