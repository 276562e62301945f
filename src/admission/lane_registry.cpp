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
        std::erase_if(registry_.lanes_, [this](const entry& each) { return each.lane == &lane_; });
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
    settings.title = "lane " + in_quotes(settings.name) + " of " + settings.title;
    const auto owner = std::make_shared<member>(*this, pool, hooks, std::move(settings), max_running);
    std::shared_ptr<lane_door> lane(owner, &owner->lane());
    lane->set_owner(lane);

    const std::lock_guard lock(mutex_);
    if (std::ranges::any_of(lanes_, [&](const entry& other) { return other.lane->name() == lane->name(); }))
        throw std::invalid_argument(
            "bellows: name " + in_quotes(lane->name()) +
            " belongs to another lane of this pool; copy that lane, or choose another name");
    lanes_.push_back({++last_serial_, lane.get()});
    if (closed_) lane->tasks().places().close();
    return lane;
}

void lane_registry::close_all() noexcept {
    const std::lock_guard lock(mutex_);
    if (std::exchange(closed_, true)) return;
    for (entry& each : lanes_) {
        each.lane->tasks().places().close();
        each.kept = each.lane->share();
    }
}

void lane_registry::release_all() noexcept {
    // The visit's own reference puts off each destruction until the mutex is free.
    for_each([this](lane_door& lane) {
        const std::lock_guard lock(mutex_);
        std::ranges::find(lanes_, &lane, &entry::lane)->kept.reset();
    });
}

bool lane_registry::any_has_tasks() noexcept {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(lanes_, &lane_door::has_tasks, &entry::lane);
}

std::shared_ptr<lane_door> lane_registry::next_after(std::uint64_t& serial) noexcept {
    const std::lock_guard lock(mutex_);
    for (auto each = std::ranges::upper_bound(lanes_, serial, {}, &entry::serial); each != lanes_.end();
         ++each) {
        serial = each->serial;
        if (const std::shared_ptr<door> alive = each->lane->share()) return {alive, each->lane};
    }
    return nullptr;
}

} // namespace bellows::detail
