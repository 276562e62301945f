#include "admission/lane_door.hpp"

#include "platform/scope_exit.hpp"

#include <algorithm>

namespace bellows::detail {
namespace {

/// More than can ever be running, and far from overflowing the bound's arithmetic.
constexpr std::size_t most_seats = std::size_t{1} << 48;

} // namespace

lane_door::lane_door(scheduler& pool, const task_hooks& hooks, door_settings settings,
                     std::size_t max_running)
    : door(pool, hooks, std::move(settings)), slots_(max_running) {
    tasks().places().lend_seats(std::min(max_running, most_seats));
}

errc lane_door::admit(const arrival& task, clock::time_point now) {
    const bound::entry entry = tasks().try_enter();
    if (entry != bound::entry::admitted)
        return entry == bound::entry::full ? errc::saturated : errc::shut_down;
    enqueue(task, now);
    return errc{};
}

errc lane_door::admit_without_queueing(const arrival&, clock::time_point) {
    // Only asked while there is a backlog, so every slot is spoken for.
    return tasks().places().closed() ? errc::shut_down : errc::saturated;
}

void lane_door::enqueue(const arrival& task, clock::time_point now) {
    push(
        task, now, [this] { return has_slot_to_fill(state_.load(std::memory_order_seq_cst)); },
        [this] { ask_for_worker(); });
}

void lane_door::ask_for_worker() noexcept {
    std::size_t state = state_.load(std::memory_order_seq_cst);
    do {
        if (!has_slot_to_fill(state) || pool().lifecycle().stopped()) return;
        // The hint spares the producers' cache line, but only the exact answer may end the search.
        if (tasks().seems_empty() && tasks().empty()) return;
    } while (!state_.compare_exchange_weak(state, state | posted_bit, std::memory_order_seq_cst,
                                           std::memory_order_seq_cst));
    self_while_posted_ = share();
    pool().post(*this);
}

void lane_door::run_errand() {
    const std::shared_ptr<door> pinned = std::move(self_while_posted_);
    state_.fetch_sub(posted_bit, std::memory_order_seq_cst);
    const thread_role& here = this_thread_role();
    if (here.serving != &pool() || pool().lifecycle().stopped() || !take_slot()) return;

    queued_task task;
    cell_releaser releaser(tasks().store());
    const bool found = tasks().pop(queue_end::next_to_run, phase::running, task, releaser);
    releaser.flush();
    if (!found) return release_slot();
    tasks().places().use_seat();
    ask_for_worker();
    runner().run(*here.self, task);
}

bool lane_door::run_out_of_turn(worker& self, job& task) {
    // Once the destructor has stopped the handlers, coroutines will not give their slots back.
    const bool is_closing = pool().lifecycle().stop_token().stop_requested();
    if (!take_slot(is_closing ? counts().running_coroutines() : 0)) return false;
    if (!task.advance(phase::queued, phase::running)) {
        release_slot();
        return false;
    }
    tasks().note_dead_cell();
    tasks().places().use_seat();
    runner().run_out_of_turn(self, task);
    return true;
}

void lane_door::on_finished(worker*) noexcept {
    release_slot();
    tasks().lend_seats();
}

bool lane_door::take_slot(std::size_t frozen) noexcept {
    std::size_t state = state_.load(std::memory_order_seq_cst);
    do {
        const std::size_t taken = state / one_running;
        if (taken - std::min(frozen, taken) >= running_limit()) return false;
    } while (!state_.compare_exchange_weak(state, state + one_running, std::memory_order_seq_cst,
                                           std::memory_order_seq_cst));
    return true;
}

void lane_door::release_slot() noexcept {
    state_.fetch_sub(one_running, std::memory_order_seq_cst);
    ask_for_worker();
}

std::size_t lane_door::width() const noexcept {
    return std::max<std::size_t>(std::min(queued(), running_limit() - std::min(running(), running_limit())),
                                 1);
}

bool lane_door::has_tasks() noexcept {
    // In this order, since a task takes its slot before it gives up its place.
    return queued() > 0 || running() > 0;
}

bool lane_door::widen_if_stuck() noexcept {
    if (queued() == 0 || pool().lifecycle().stopped()) return false;
    if (const std::size_t taken = running(); taken >= running_limit())
        slots_.store(taken + 1, std::memory_order_seq_cst);
    ask_for_worker();
    return true;
}

lane_stats lane_door::stats() {
    lane_stats snapshot;
    snapshot.name = name();
    snapshot.capacity = tasks().capacity();
    snapshot.max_running = running_limit();
    snapshot.active = running();
    add_to(snapshot);
    add_running_to(snapshot.longest_running);
    keep_oldest(snapshot.longest_running, task_stats::running_tasks_listed);
    return snapshot;
}

} // namespace bellows::detail
