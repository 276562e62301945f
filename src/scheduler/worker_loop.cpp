// Running work. Each round takes one item from each source, so that no kind starves another.

#include "scheduler/worker_loop.hpp"

namespace bellows::detail {
namespace {

/// How often a busy worker polls the reactor and looks at a neighbour's shard.
constexpr std::chrono::microseconds chore_period{50};

/// How often a worker that keeps up with the reactor alone finds out whether it should have help.
constexpr std::chrono::milliseconds help_probe_period{1};

/// The most handlers that one look takes from a neighbour that is making progress.
constexpr std::size_t balance_batch = 16;

} // namespace

worker_loop::worker_loop(scheduler& pool, worker& self) noexcept
    : pool_(pool),
      self_(self),
      tasks_(pool.tasks()),
      common_(pool.queues().handlers().common()),
      task_cells_(pool.queues().store()),
      common_cells_(pool.queues().store()),
      own_cells_(pool.queues().store()),
      stolen_cells_(pool.queues().store()) {}

void worker_loop::run() {
    queued_task first(std::move(self_.first_task));
    if (!first.empty() && (!first.node() || first.node()->advance(phase::assigned, phase::running))) {
        pool_.owner().run_task(self_, first);
        run_follow_up();
    } else if (self_.status == membership::serving) {
        // It was started for queued work, and takes on the duty to pass on what it leaves.
        self_.searching = true;
        pool_.wake().begin_search();
        tasks_.announce_room();
    }
    first.reset();

    for (unsigned empty_rounds = 0; may_take_work();) {
        if (run_round()) {
            empty_rounds = 0;
            if (!std::exchange(caught_up_, false) || std::exchange(self_.feeds_itself, false) ||
                !self_.shard.seems_empty())
                continue;
        }
        // Work that is announced and cannot be taken is waiting for a thread that may need this CPU.
        if (++empty_rounds > 2) platform::yield();
        if (may_take_work() && find_work() == search::slept) empty_rounds = 0;
    }
}

[[gnu::always_inline]] inline bool worker_loop::may_take_work() {
    if (self_.status == membership::serving && pool_.wants_a_worker_to_leave()) [[unlikely]]
        pool_.crew().leave_if_told(self_);
    return self_.status == membership::serving;
}

[[gnu::always_inline]] inline bool worker_loop::run_round() {
    bool ran = !pool_.queues().errands().empty() && run_errand();
    if (!tasks_.seems_empty() && run_task()) {
        ran = true;
        took_task_ = true;
        caught_up_ = runs_short_items() && tasks_.is_caught_up();
    }
    if (!common_.seems_empty() && run_handler(common_, common_cells_)) {
        ran = true;
        caught_up_ = runs_short_items() && common_.is_caught_up();
    }
    ran |= run_handler(self_.shard, own_cells_);
    if (io_is_ready_) ran |= may_take_work() && poll_one(last_clock_);
    if (victim_ && (steal_quota_ > 0 || !ran)) ran |= run_stolen_handler();
    return ran;
}

bool worker_loop::run_errand() {
    if (!may_take_work() || !give_up_seat()) return false;
    errand* const next = pool_.queues().errands().pop();
    if (!next) return false;
    stop_searching();
    pool_.faults().guard([next] { next->run_errand(); });
    run_follow_up();
    count_item();
    return true;
}

bool worker_loop::run_task() {
    queued_task task;
    if (!may_take_work() || !tasks_.pop(queue_end::next_to_run, phase::running, task, task_cells_))
        return false;
    if (std::exchange(self_.has_seat, false))
        tasks_.places().use_seat();
    else
        tasks_.free_place();
    stop_searching();
    pool_.owner().run_task(self_, task);
    run_follow_up();
    count_item();
    return true;
}

[[gnu::always_inline]] inline bool worker_loop::run_handler(segmented_queue& queue, cell_releaser& releaser) {
    if (!may_take_work() || (self_.has_seat && (queue.seems_empty() || !give_up_seat()))) return false;
    const segmented_queue::claim next = queue.pop(releaser);
    if (!next) return false;
    stop_searching();
    pool_.faults().guard([&next] { next.item->run(); });
    releaser.finished_with_cell_of(*next.home);
    count_handler();
    count_item();
    return true;
}

bool worker_loop::run_stolen_handler() {
    // Beyond the quota, leave the owner its last item: it is about to take that itself.
    const bool may_steal = steal_quota_ > 0 || victim_->size() > 1;
    if (steal_quota_ > 0) --steal_quota_;
    if (may_steal && run_handler(*victim_, stolen_cells_)) return true;
    victim_ = nullptr;
    steal_quota_ = 0;
    return false;
}

bool worker_loop::poll_one(clock::time_point now) {
    // Once the destructor has sealed the queues, no new handler may run, here either.
    if (!pool_.io().is_used() || common_.is_sealed()) return io_is_ready_ = false;
    shared_reactor::turn own(pool_.io(), pool_.order(), self_.shard_index);
    this_thread_role().polling = true;
    self_.takes_completion = this;
    turn_ = &own;
    const bool completed = pool_.io().poll_one(own, now);
    self_.takes_completion = nullptr;
    own.end();
    const bool ran_handler = !std::exchange(this_thread_role().polling, false);
    io_is_ready_ = completed;
    if (!completed) return false;

    // Asio queues the continuations of a handler without waking anybody, trusting this thread to poll again.
    // It cannot if a sleeper has come meanwhile.
    if (ran_handler && pool_.io().has_sleeper()) pool_.sleepers().wake_reactor_sleeper();
    if (!ran_handler && !self_.searching) pool_.notify_if_work();
    count_item();
    return true;
}

bool worker_loop::begin_completion() noexcept {
    self_.takes_completion = nullptr;
    const bool would_overtake =
        pool_.order() == handler_order::as_posted && !(common_.seems_empty() && self_.shard.seems_empty());
    if (would_overtake || pool_.wants_a_worker_to_leave() || !give_up_seat()) return false;
    this_thread_role().polling = false;
    turn_->end();
    stop_spinning();
    // What this poll has queued so far has woken nobody.
    if (!self_.searching && !self_.shard.seems_empty()) pool_.notify_if_work();
    stop_searching();
    count_handler();
    return true;
}

void worker_loop::share_out_io(clock::time_point now) {
    // Completions taken one at a time are invisible to sleeping workers. Queueing a batch wakes them, which
    // is worth it at once if handlers are slow, and otherwise now and then in case there are many.
    const bool may_be_many = pool_.cpus() > 1 && now - last_batch_ > help_probe_period;
    const bool wants_help = pool_.needs_notice(demand::handlers) && (clock_stride_ == 1 || may_be_many);
    if (!pool_.io().is_used() || (io_is_ready_ && !wants_help)) return;
    last_batch_ = now;
    this_thread_role().polling = true;
    io_is_ready_ = pool_.io().poll_batch(pool_.order(), self_.shard_index, now);
    this_thread_role().polling = false;
    if (io_is_ready_) pool_.notify_if_work();
}

void worker_loop::run_follow_up() {
    if (errand* const next = std::exchange(self_.next_errand, nullptr)) [[unlikely]]
        pool_.faults().guard([next] { next->run_errand(); });
}

[[gnu::always_inline]] inline bool worker_loop::give_up_seat() noexcept {
    if (self_.has_seat && tasks_.try_reclaim_seat()) self_.has_seat = false;
    return !self_.has_seat;
}

[[gnu::always_inline]] inline void worker_loop::stop_searching() noexcept {
    // Producers have relied on this worker. If it was the last searcher, it finds one for what it leaves.
    if (!self_.searching) [[likely]]
        return;
    self_.searching = false;
    if (pool_.wake().end_search()) pool_.notify_if_work();
}

inline void worker_loop::count_handler() noexcept {
    self_.handlers_run.store(self_.handlers_run.load(std::memory_order_relaxed) + 1,
                             std::memory_order_relaxed);
}

[[gnu::always_inline]] inline void worker_loop::count_item() {
    ++items_since_idle_;
    if (--items_until_clock_ == 0) do_chores();
}

void worker_loop::do_chores() {
    // Read the clock a few times in each period, however long the items are.
    const clock::time_point now = platform::now();
    const clock::duration elapsed = now - std::exchange(last_clock_, now);
    if (elapsed < chore_period / 4)
        clock_stride_ = std::min(2 * clock_stride_, longest_stride);
    else if (elapsed > chore_period)
        clock_stride_ = 1;
    items_until_clock_ = clock_stride_;

    if (now - last_chores_ < chore_period || self_.status != membership::serving) return;
    last_chores_ = now;
    share_out_io(now);
    balance();
}

void worker_loop::balance() noexcept {
    neighbour_ = (neighbour_ + 1) % pool_.queues().handlers().shard_count();
    if (&pool_.queues().handlers().shard(neighbour_) == &self_.shard)
        neighbour_ = (neighbour_ + 1) % pool_.queues().handlers().shard_count();
    segmented_queue& other = pool_.queues().handlers().shard(neighbour_);

    const std::uint64_t head = other.head_position();
    const bool is_stuck = std::exchange(heads_seen_[neighbour_], head) == head;
    const std::size_t theirs = other.size();
    const std::size_t ours = self_.shard.size();
    const std::size_t share = is_stuck                ? theirs
                              : theirs > 2 * ours + 2 ? std::min((theirs - ours) / 2, balance_batch)
                                                      : 0;
    if (share == 0 || steal_quota_ > 0) return;
    victim_ = &other;
    steal_quota_ = share;
}

} // namespace bellows::detail
