#include "scheduler/scheduler.hpp"

namespace bellows::detail {

section::section(scheduler& pool) noexcept : lock(pool.mutex()), pool_(pool) {}

void section::end() noexcept {
    if (!lock.owns_lock()) return;
    pool_.lifecycle().publish();
    pool_.lifecycle().settle(*this);
    pool_.watch().keep_reactor_served(*this);
    pool_.publish();
    lock.unlock();

    if (to_unpark) to_unpark->parker.unpark();
    if (needs_supervisor) pool_.crew().start_supervisor();
    if (terminates) pool_.lifecycle().terminate();
}

scheduler::scheduler(scheduler_owner& owner, const options& settings, const limits& initial, std::size_t cpus,
                     std::unique_ptr<reactor> source)
    : owner_(owner),
      cpus_(cpus),
      faults_(settings),
      queues_(faults_, cpus),
      reactor_(std::move(source), faults_, queues_.handlers().shard_count()),
      roster_(initial, queues_.handlers()),
      lifecycle_(*this, settings.on_terminated),
      crew_(*this, settings) {
    publish();
}

void scheduler::publish() noexcept {
    wake_state::flags flags = sleepers_.empty() ? 0 : wake_state::sleepers;
    for (const demand kind : {demand::tasks, demand::handlers})
        if (crew_.may_start_for(kind) || (crew_.may_grow_for(kind) && !watch_.is_on()))
            flags |= wake_state::wanted_by(kind);
    if (sleepers_.awake() >= cpus_) flags |= wake_state::crowded;
    wake_.set_flags(flags);

    using platform::store_if_changed;
    const limits& current = roster_.current_limits();
    const std::size_t threads = roster_.threads();
    store_if_changed(has_surplus_,
                     lifecycle_.is_exiting() || threads > std::max<std::size_t>(current.max, 1));
    store_if_changed(starts_first_, threads < start_ceiling(current, demand::tasks));
    store_if_changed(order_, roster_.members() > 1 ? handler_order::any : handler_order::as_posted);
    lifecycle_.publish();
}

claimed_cell scheduler::claim_handler_cell(pin& owes_notice) {
    const thread_role& here = this_thread_role();
    const bool is_own = here.serving == this;
    if (is_own) here.self->feeds_itself = true;
    const claimed_cell next =
        (is_own && order() == handler_order::any ? here.self->shard : queues_.handlers().common()).push({});
    // A poller gives notice of all that it has queued when its poll ends.
    if (needs_notice(demand::handlers) && !(is_own && here.polling)) [[unlikely]]
        take_pin(owes_notice);
    return next;
}

void scheduler::post(errand& item) noexcept {
    queues_.errands().push(item);
    if (needs_notice(demand::handlers)) notify(demand::handlers);
    // The pool may have ended since the caller last looked. The queue's mutex orders this against the last
    // drain.
    if (lifecycle_.state() >= pool_state::tidying) queues_.run_errands();
}

bool scheduler::try_post(errand& item) noexcept {
    {
        const section locked(*this);
        if (lifecycle_.is_exiting()) return false;
        queues_.errands().push(item);
    }
    notify(demand::handlers);
    return true;
}

void scheduler::notify(demand kind) noexcept {
    section locked(*this);
    if (lifecycle_.is_exiting() || wake_.has_searcher()) return;
    if (!sleepers_.empty()) return sleepers_.wake_for_work(locked);

    // A task may already have the seat of a worker that is starting.
    if (crew_.may_start_for(kind) && (kind == demand::handlers || tasks().places().excess() > 0))
        crew_.start_idle_worker(locked);
    else if (crew_.may_grow_for(kind))
        watch_.begin(locked, platform::now());
}

void scheduler::notify_if_work() noexcept {
    if (needs_notice(demand::handlers) && queues_.has_handlers()) notify(demand::handlers);
    if (needs_notice(demand::tasks) && !tasks().empty()) notify(demand::tasks);
}

void scheduler::lend_seat_if_idle(worker& self) noexcept {
    // With handlers waiting, a task admitted on the seat would overtake them, perhaps for ever.
    if (self.has_seat || self.status != membership::serving || !tasks().seems_empty() ||
        queues_.has_handlers())
        return;
    self.has_seat = true;
    tasks().lend_seats();
}

void scheduler::use_reactor() noexcept {
    if (reactor_.is_used()) return;
    const section locked(*this);
    reactor_.mark_used();
}

void scheduler::rest() noexcept {
    if (supervisor_.started()) supervisor_.settle();
    queues_.store().trim();
}

void scheduler::set_limits(const limits& wanted) noexcept {
    const std::lock_guard lock(mutex_);
    roster_.set_limits(wanted);
    publish();
}

void scheduler::heed_limits() noexcept {
    section locked(*this);
    sleepers_.wake_all(locked);
    locked.end();
    notify_if_work();
}

void scheduler::describe(pool_stats& stats) {
    stats.queued_handlers = queues_.handlers().size();
    const std::lock_guard lock(mutex_);
    stats.state = lifecycle_.state();
    stats.core_threads = roster_.current_limits().core;
    stats.max_threads = roster_.current_limits().max;
    stats.threads = roster_.members();
    stats.idle_threads = std::min<std::size_t>(tasks().places().seats(), stats.threads);
    stats.active = stats.threads - stats.idle_threads;
    // A thread that is starting counts already, but sets a record only once it exists.
    stats.largest_threads = std::max(roster_.largest(), stats.threads);
    for (const auto& each : roster_.records())
        stats.completed_handlers += each->handlers_run.load(std::memory_order_relaxed);
}

void scheduler::for_each_worker(const std::function<void(const worker&)>& visit) {
    const std::lock_guard lock(mutex_);
    for (const auto& each : roster_.records()) visit(*each);
}

} // namespace bellows::detail
