#include "scheduler/watch.hpp"

#include "scheduler/scheduler.hpp"

namespace bellows::detail {
namespace {

constexpr std::chrono::milliseconds tick_period{1};

/// How long, after the reactor was found neglected, an idle worker sleeps in it although others are busy.
/// Otherwise they leave it to the busy ones, which saves a wake-up for each event.
constexpr std::chrono::milliseconds neglect_memory{100};

} // namespace

void pool_watch::begin(section& locked, clock::time_point from) noexcept {
    locked.needs_supervisor = true;
    if (!std::exchange(on_, true)) pool_.timers().arm(tick_, from + tick_period);
}

void pool_watch::end() noexcept {
    if (on_ && pool_.timers().disarm(tick_)) on_ = false;
}

bool pool_watch::reactor_needs_watching() const noexcept {
    return pool_.io().is_used() && !pool_.sleepers().serves_reactor() && pool_.roster().members() > 0 &&
           !pool_.lifecycle().is_exiting();
}

void pool_watch::keep_reactor_served(section& locked) noexcept {
    if (!reactor_needs_watching()) return;
    if (pool_.sleepers().has_everybody()) pool_.sleepers().wake_one(locked);
    if (!on_) begin(locked, platform::now());
}

void pool_watch::tick() noexcept {
    relieve_reactor(platform::now());
    try {
        grow_if_stalled();
    } catch (const std::bad_alloc&) {
        stalls_.reset();
    }

    section locked(pool_);
    const clock::time_point now = platform::now();
    on_ = false;
    if (reactor_needs_watching()) {
        // A millisecond after the last poll, but not at once if that is long past.
        begin(locked, std::max(pool_.io().last_served(), now - std::chrono::microseconds(tick_period) / 2));
        return;
    }
    // Ask producers for notice, and then look again: see `wake_state`.
    pool_.publish();
    if (stallable_backlog() > 0) begin(locked, now);
}

void pool_watch::relieve_reactor(clock::time_point now) noexcept {
    shared_reactor& io = pool_.io();
    if (!io.is_used() || now - io.last_served() < tick_period) return;
    section locked(pool_);
    if (!reactor_needs_watching()) return;
    pool_.sleepers().favour_reactor_until(now + neglect_memory);
    if (!pool_.sleepers().empty()) return pool_.sleepers().wake_one(locked);
    locked.end();
    // One batch a tick could fall behind, but polling without end would starve the timers.
    while (io.poll_batch(pool_.order(), 0, now) && platform::now() - now < tick_period) {
    }
}

std::size_t pool_watch::stallable_backlog() noexcept {
    work_queues& queues = pool_.queues();
    std::size_t waiting = 0;
    if (pool_.crew().may_grow_for(demand::handlers))
        waiting += queues.handlers().size() + queues.errands().width(pool_.roster().current_limits().max);
    if (pool_.crew().may_grow_for(demand::tasks) && !queues.tasks().empty())
        waiting += queues.tasks().places().occupied();
    return waiting;
}

void pool_watch::grow_if_stalled() {
    worker_crew& crew = pool_.crew();
    section locked(pool_);
    const std::size_t waiting = stallable_backlog();
    if (waiting == 0 || !pool_.sleepers().empty() || pool_.wake().has_searcher()) return stalls_.reset();
    if (pool_.roster().has_starting() || crew.is_pausing()) return;

    std::vector<platform::thread_probe> workers;
    for (const auto& each : pool_.roster().records())
        if (each->status == membership::serving && each->kind != worker_kind::attached)
            workers.push_back(each->probe);
    const limits current = pool_.roster().current_limits();
    locked.end();

    for (std::size_t wanted = stalls_.sample(current, workers, waiting, pool_.cpus()); wanted > 0; --wanted) {
        section growing(pool_);
        if (!crew.may_grow_for(demand::handlers) || !pool_.sleepers().empty() ||
            !crew.start_idle_worker(growing))
            return;
    }
}

} // namespace bellows::detail
