#pragma once

#include "scheduler/scheduler.hpp"

#include <array>

namespace bellows::detail {

/// One worker's life: take turns among the sources of work, and search, spin and sleep when there is none.
class worker_loop {
public:
    worker_loop(scheduler& pool, worker& self) noexcept;

    /// Returns when the worker has left the pool.
    void run();

    /// Called from inside a poll that has come to one of the pool's handlers. If it agrees, the worker has
    /// left the reactor and may run the handler there and then, which saves it a trip through a queue.
    bool begin_completion() noexcept;

private:
    /// What a look at the other workers' shards found.
    enum class survey : std::uint8_t { quiet, brisk, victim };

    enum class search : std::uint8_t { found_work, slept };

    /// The most items between two readings of the clock.
    static constexpr unsigned longest_stride = 64;

    // worker_loop.cpp

    bool run_round();
    bool run_errand();
    bool run_task();
    bool run_handler(segmented_queue& queue, cell_releaser& releaser);
    bool run_stolen_handler();
    void run_follow_up();

    bool runs_short_items() const noexcept { return clock_stride_ == longest_stride; }
    bool may_take_work();
    bool give_up_seat() noexcept;
    void stop_searching() noexcept;
    void count_handler() noexcept;
    void count_item();
    void do_chores();
    void balance() noexcept;
    bool poll_one(clock::time_point now);
    void share_out_io(clock::time_point now);

    // worker_search.cpp

    search find_work();
    void stop_spinning() noexcept;
    bool has_own_work() noexcept;

    /// These two return whether they found work.
    bool spin(clock::time_point start, std::uint64_t batch);
    bool doze();

    /// One step of a spin. Returns the time after it.
    clock::time_point pass_time(clock::time_point now) noexcept;

    survey survey_shards() noexcept;

    scheduler& pool_;
    worker& self_;
    backlog& tasks_;
    segmented_queue& common_;
    cell_releaser task_cells_;
    cell_releaser common_cells_;
    cell_releaser own_cells_;
    cell_releaser stolen_cells_;

    segmented_queue* victim_ = nullptr;
    std::size_t steal_quota_ = 0;
    std::size_t neighbour_ = 0;
    std::array<std::uint64_t, handler_queues::most_shards> heads_seen_{};

    shared_reactor::turn* turn_ = nullptr;
    bool io_is_ready_ = false; ///< The last poll found something, so the reactor is a source in each round.
    bool is_spinner_ = false;
    bool took_task_ = false; ///< Since it last spun.
    bool caught_up_ = false; ///< With a producer, which it then lets get ahead again.
    unsigned items_until_clock_ = 1;
    unsigned clock_stride_ = 1;
    std::uint64_t items_since_idle_ = 1;
    clock::time_point last_clock_{};
    clock::time_point last_chores_{};
    clock::time_point last_batch_{};
    clock::time_point last_survey_{};
    clock::time_point idle_since_{};
    clock::time_point keeps_cpu_until_{};
    platform::spin_habit habit_;
};

} // namespace bellows::detail
