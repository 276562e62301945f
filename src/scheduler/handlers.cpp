// The scheduler as the public headers see it.

#include "scheduler/scheduler.hpp"
#include "scheduler/worker_loop.hpp"

#include "platform/scope_exit.hpp"

#include <bellows/detail/scheduler/errand.hpp>
#include <bellows/detail/scheduler/handlers.hpp>
#include <bellows/this_task.hpp>

namespace bellows {
namespace detail {
namespace {

/// A call that a thread waits for. The waiter may give it up until it starts, so both share this state.
struct awaited_call {
    enum class stage : std::uint8_t { queued, running, returned, given_up };

    void move(stage from, stage to) {
        const std::lock_guard lock(mutex);
        if (now == from) now = to;
        changed.notify_all();
    }

    platform::mutex mutex;
    platform::condition_variable changed;
    stage now = stage::queued;
};

} // namespace

claimed_cell claim_handler_cell(scheduler& pool, pin& owes_notice) {
    return pool.claim_handler_cell(owes_notice);
}

void give_notice(scheduler& pool) noexcept { pool.notify(demand::handlers); }

void post_handler_and_wait(scheduler& pool, void (*call)(void*), void* handler) {
    using stage = awaited_call::stage;
    const auto shared = std::make_shared<awaited_call>();
    const auto run = [shared, call, handler] {
        {
            const std::lock_guard lock(shared->mutex);
            if (shared->now != stage::queued) return;
            shared->now = stage::running;
        }
        const scope_exit finish([&] { shared->move(stage::running, stage::returned); });
        call(handler);
    };
    const std::stop_callback give_up(pool.lifecycle().handlers_end_token(),
                                     [&] { shared->move(stage::queued, stage::given_up); });
    post_handler(pool, [&](work& into) { into.emplace<std::decay_t<decltype(run)>>(run); });

    std::unique_lock lock(shared->mutex);
    shared->changed.wait(lock, [&] { return shared->now >= stage::returned; });
    if (shared->now == stage::given_up) throw rejected_execution(errc::shut_down, "bellows: blocking.always");
}

bool works_for(const scheduler& pool) noexcept { return this_thread_role().runs_handlers_of(pool); }

inline_mode ask_to_run_inline(const scheduler& pool) noexcept {
    const thread_role& here = this_thread_role();
    if (here.runs_handlers_of(pool)) return here.runs_inline;
    worker_loop* const poller = here.serving == &pool ? here.self->takes_completion : nullptr;
    return poller && poller->begin_completion() ? here.runs_inline : inline_mode::never;
}

void report_handler_exception(scheduler& pool) noexcept { pool.faults().report(std::current_exception()); }

void work_started(scheduler& pool) noexcept { pool.outstanding().started(); }
void work_finished(scheduler& pool) noexcept { pool.outstanding().finished(); }
void reactor_wanted(scheduler& pool) noexcept { pool.use_reactor(); }

std::size_t occupancy(scheduler& pool) noexcept {
    return ready_threads(pool.placement_limits()) + pool.roster().attached_threads();
}

bool run_after_this_task(errand& item) noexcept {
    worker* const self = this_thread_role().self;
    if (!self || !self->publishing || self->next_errand) return false;
    self->next_errand = &item;
    return true;
}

bool post_errand_to_own_pool(errand& item) noexcept {
    scheduler* const home = this_thread_role().home;
    return home && home->try_post(item);
}

} // namespace detail

blocking_scope::blocking_scope() noexcept {
    const detail::thread_role& here = detail::this_thread_role();
    if (!here.serving || std::exchange(here.self->declared_blocked, true)) return;
    declared_to_ = here.serving;
    declared_to_->crew().declare_blocked();
}

blocking_scope::~blocking_scope() {
    if (!declared_to_) return;
    if (detail::worker* const self = detail::this_thread_role().self) self->declared_blocked = false;
    declared_to_->crew().declare_unblocked();
}

} // namespace bellows
