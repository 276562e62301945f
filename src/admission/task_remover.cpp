#include "admission/task_remover.hpp"

#include "admission/door.hpp"

namespace bellows::detail {
namespace {

tally fate_of(phase from, errc why) noexcept {
    const bool was_accepted = from == phase::queued || from == phase::assigned;
    return was_accepted && why != errc::cancelled && why != errc::expired ? tally::stopped : refusal_for(why);
}

} // namespace

task_remover::task_remover(door& entrance) noexcept
    : door_(entrance), pool_(entrance.pool()), backlog_(entrance.tasks()), ledger_(entrance.counts()) {}

void task_remover::end_unrun(job& task, errc why, tally fate) noexcept {
    job_control control(task);
    ledger_.count(fate);
    control.detach_from(pool_);
    control.destroy_body();
    control.finish(why);
}

void task_remover::on_withdrawn(job& task, phase from, errc why) noexcept {
    if (from == phase::outside || from == phase::waiting) ledger_.count(tally::bypassed_queue);
    if (from == phase::waiting) {
        door_.overflow().room().remove(*job_control(task).details());
        door_.overflow().on_room();
    }
    if (from == phase::queued) {
        backlog_.note_dead_cell();
        backlog_.free_place();
    }
    end_unrun(task, why, fate_of(from, why));
}

bool task_remover::drop_one(queue_end end, errc why, tally fate, cell_releaser& releaser) noexcept {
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

bool task_remover::evict(std::size_t victims) {
    // Only the excess: a task with a seat is as good as started.
    if (victims == 0 || !door_.has_backlog()) return false;
    const pool_lifecycle::disposal disposing(pool_);
    cell_releaser releaser(backlog_.store());
    do victims -= drop_one(queue_end::first_to_evict, errc::evicted, tally::evicted, releaser) ? 1 : 0;
    while (victims > 0 && door_.has_backlog());
    return true;
}

void task_remover::fail_all() noexcept {
    door_.overflow().on_room();
    cell_releaser releaser(backlog_.store());
    while (!backlog_.empty() || backlog_.places().occupied() > 0)
        drop_one(queue_end::next_to_run, errc::shut_down, tally::stopped, releaser);
    while (const job_ptr<> suspended = ledger_.find_awaited_coroutine()) job_control(*suspended).abandon();
}

std::size_t task_remover::remove_if(const std::function<bool(const task_info&)>& predicate) {
    const std::shared_ptr<door> pinned = door_.share();
    const pool_lifecycle::disposal disposing(pool_);
    std::size_t removed = 0;
    bool has_anonymous = false;
    for (const auto& node : backlog_.list()) {
        has_anonymous |= !node;
        if (!node) continue;
        job_control control(*node);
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

void task_remover::hand_back_all(std::vector<bellows::task>& into) {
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

bool task_remover::hand_back_outsider(job& task) noexcept {
    if (!task.advance(phase::outside, phase::handed_back)) return false;
    ledger_.count(tally::bypassed_queue);
    ledger_.count(tally::stopped);
    job_control(task).detach_from(pool_);
    return true;
}

void task_remover::fail_awaited(errc why) {
    for (const auto& node : backlog_.list())
        if (node && job_control(*node).has_waiter()) job_control(*node).withdraw_from(phase::queued, why);
}

std::size_t remove_tasks_if(door& entrance, const std::function<bool(const task_info&)>& predicate) {
    return task_remover(entrance).remove_if(predicate);
}

} // namespace bellows::detail
