// Tasks that leave without running, and looking at those that wait.

#include "admission/door.hpp"

#include <algorithm>

namespace bellows::detail {
namespace {

tally fate_of(phase from, errc why) noexcept {
    const bool was_accepted = from == phase::queued || from == phase::assigned;
    return was_accepted && why != errc::cancelled && why != errc::expired ? tally::stopped : refusal_for(why);
}

} // namespace

void door::end_unrun(job& task, errc why, tally fate) noexcept {
    job_control control(task);
    ledger_.count(fate);
    control.detach_from(pool_);
    control.destroy_body();
    control.finish(why);
}

void door::on_withdrawn(job& task, phase from, errc why) noexcept {
    const scheduler::disposal disposing(pool_);
    if (from == phase::outside || from == phase::waiting) ledger_.count(tally::bypassed_queue);
    if (from == phase::waiting) {
        room_.remove(*job_control(task).details());
        on_room();
    }
    if (from == phase::queued) {
        backlog_.note_dead_cell();
        backlog_.free_place();
    }
    end_unrun(task, why, fate_of(from, why));
}

bool door::drop_one(queue_end end, errc why, tally fate, cell_releaser& releaser) noexcept {
    queued_task victim;
    if (!backlog_.pop(end, phase::done, victim, releaser)) {
        // A place is taken by a task that is still on its way in, or out.
        platform::yield();
        return false;
    }
    backlog_.free_place();
    if (job* const identity = job_control::of(victim.node()))
        end_unrun(*identity, why, fate);
    else
        ledger_.count(fate);
    return true;
}

bool door::evict(std::size_t victims) {
    // Only the excess: a task with a seat is as good as started.
    if (victims == 0 || !has_backlog()) return false;
    const scheduler::disposal disposing(pool_);
    cell_releaser releaser(backlog_.store());
    do victims -= drop_one(queue_end::first_to_evict, errc::evicted, tally::evicted, releaser) ? 1 : 0;
    while (victims > 0 && has_backlog());
    return true;
}

void door::fail_all() noexcept {
    on_room();
    cell_releaser releaser(backlog_.store());
    while (!backlog_.empty() || backlog_.places().occupied() > 0)
        drop_one(queue_end::next_to_run, errc::shut_down, tally::stopped, releaser);
    while (const job_ptr<> suspended = ledger_.find_awaited_coroutine()) job_control(*suspended).abandon();
}

std::vector<task_info> door::queued_tasks() {
    std::vector<task_info> infos;
    for (const auto& node : backlog_.list())
        infos.push_back(node ? job_control(*job_control::of(node.get())).info() : task_info());
    return infos;
}

std::size_t door::remove_if(const std::function<bool(const task_info&)>& predicate) {
    const std::shared_ptr<door> pinned = share();
    const scheduler::disposal disposing(pool_);
    std::size_t removed = 0;
    bool has_anonymous = false;
    for (const auto& node : backlog_.list()) {
        has_anonymous |= !node;
        if (!node) continue;
        job_control control(*job_control::of(node.get()));
        if (predicate(control.info()) && control.withdraw_from(phase::queued, errc::cancelled)) ++removed;
    }
    if (!has_anonymous || !predicate(task_info())) return removed;

    const std::vector<queued_task> anonymous = backlog_.take_anonymous();
    for (std::size_t i = 0; i < anonymous.size(); ++i) {
        ledger_.count(tally::cancelled);
        backlog_.free_place();
    }
    return removed + anonymous.size();
}

void door::hand_back_all(std::vector<bellows::task>& into) {
    cell_releaser releaser(backlog_.store());
    // A place may be held by a task that is still on its way in.
    while (!backlog_.empty() || backlog_.places().occupied() > 0) {
        queued_task& next = task_access::append_to(into);
        if (!backlog_.pop(queue_end::next_to_run, phase::handed_back, next, releaser)) {
            into.pop_back();
            platform::yield();
            continue;
        }
        backlog_.places().leave();
        ledger_.count(tally::stopped);
        if (job* const identity = job_control::of(next.node())) job_control(*identity).detach_from(pool_);
    }
}

bool door::hand_back_outsider(job& task) noexcept {
    if (!task.advance(phase::outside, phase::handed_back)) return false;
    ledger_.count(tally::bypassed_queue);
    ledger_.count(tally::stopped);
    job_control(task).detach_from(pool_);
    return true;
}

void door::fail_awaited(errc why) {
    for (const auto& node : backlog_.list())
        if (node && job_control(*job_control::of(node.get())).has_waiter())
            job_control(*job_control::of(node.get())).withdraw_from(phase::queued, why);
}

void door::add_to(task_stats& stats) {
    ledger_.add_to(stats, backlog_.places());
    stats.waiters += room_.size();
    const std::size_t waiting = queued();
    stats.queued += waiting;
    if (const auto stamp = waiting > 0 ? backlog_.oldest_stamp() : std::nullopt)
        stats.oldest_queued = std::max<duration>(stats.oldest_queued, platform::now() - *stamp);
}

void door::add_running_to(std::vector<running_task>& tasks) {
    const clock::time_point time = platform::now();
    ledger_.add_running_to(tasks, time);
    pool_.for_each_worker([&](const worker& each) {
        const clock::time_point start(clock::duration(each.task_started.load(std::memory_order_relaxed)));
        if (start != clock::time_point() && each.task_door.load(std::memory_order_relaxed) == this)
            tasks.push_back({.age = std::max(time - start, clock::duration())});
    });
}

void keep_oldest(std::vector<running_task>& tasks, std::size_t most) {
    std::ranges::sort(tasks, [](const running_task& a, const running_task& b) { return a.age > b.age; });
    tasks.resize(std::min(tasks.size(), most));
}

std::vector<task_info> queued_tasks(door& entrance) { return entrance.queued_tasks(); }

std::size_t remove_tasks_if(door& entrance, const std::function<bool(const task_info&)>& predicate) {
    return entrance.remove_if(predicate);
}

} // namespace bellows::detail
