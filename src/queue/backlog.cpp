#include "queue/backlog.hpp"

#include <new>

namespace bellows::detail {
namespace {

std::unique_ptr<linked_queue> linked_queue_for(queue_kind kind) {
    if (kind == queue_kind::segmented) return nullptr;
    if (kind == queue_kind::lockfree) return make_lockfree_queue();
    return make_locked_queue(kind);
}

} // namespace

backlog::backlog(queue_kind kind, std::size_t capacity, segment_store& store, room_listener& listener)
    : cells_(store),
      linked_(linked_queue_for(kind)),
      store_(store),
      listener_(listener),
      capacity_(capacity) {}

void backlog::sweep(const sweep_visitor& visit) {
    // Declared first, so that the nodes are released after the queue is unlocked.
    std::vector<boost::intrusive_ptr<task_node>> dead;
    const auto drop_dead = [&](work& item, clock::time_point stamp) {
        task_node* const node = node_in(item);
        if (!node || node->current_phase() == phase::queued) return visit(item, stamp);
        dead.emplace_back(node);
        item.destroy();
        dead_.fetch_sub(1, std::memory_order_relaxed);
        return sweep_step::removed;
    };
    if (linked_)
        linked_->sweep(drop_dead);
    else
        cells_.sweep(drop_dead);
}

void backlog::note_dead_cell() noexcept {
    // Sweeping only when most cells are dead keeps the cost per cancellation constant.
    constexpr std::int64_t tolerated = 256;
    const std::int64_t dead = dead_.fetch_add(1, std::memory_order_relaxed) + 1;
    if (dead <= tolerated || static_cast<std::uint64_t>(dead) <= places_.occupied()) return;
    try {
        sweep([](work&, clock::time_point) { return sweep_step::keep; });
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the next dead cell tries again.
    }
}

std::vector<boost::intrusive_ptr<task_node>> backlog::list() {
    std::vector<boost::intrusive_ptr<task_node>> nodes;
    sweep([&](work& item, clock::time_point) {
        nodes.emplace_back(node_in(item));
        return sweep_step::keep;
    });
    return nodes;
}

std::vector<queued_task> backlog::take_anonymous() {
    // Reserved in advance: a failure half-way would destroy tasks that still hold their places.
    std::vector<queued_task> taken;
    taken.reserve(places_.occupied());
    try {
        sweep([&](work& item, clock::time_point stamp) {
            if (taken.size() == taken.capacity()) return sweep_step::stop;
            if (node_in(item)) return sweep_step::keep;
            taken.emplace_back().adopt(item, stamp);
            return sweep_step::removed;
        });
    } catch (const std::bad_alloc&) {
        if (taken.empty()) throw;
    }
    return taken;
}

std::optional<clock::time_point> backlog::oldest_stamp() {
    if (dead_.load(std::memory_order_relaxed) > 0)
        sweep([this](work&, clock::time_point) { return linked_ ? sweep_step::keep : sweep_step::stop; });
    return linked_ ? linked_->oldest_stamp() : cells_.first_stamp();
}

} // namespace bellows::detail
