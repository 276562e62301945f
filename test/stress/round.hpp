#pragma once

// One round: drivers make random moves on a pool, the pool ends, and the ledger is audited.

#include "stress/ledger.hpp"
#include "stress/plan.hpp"
#include "support/waiting.hpp"

#include <bellows/lane.hpp>
#include <bellows/thread_pool.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace bellows::test {

class round;

/// The callable of an item, which records its run and its destruction.
class body {
public:
    body(round& owner, item& entry) noexcept : round_(&owner), item_(&entry) { entry.issued = true; }
    body(body&& other) noexcept : round_(other.round_), item_(std::exchange(other.item_, nullptr)) {}
    body& operator=(body&&) = delete;

    ~body() {
        if (item_) item_->releases.fetch_add(1, std::memory_order_relaxed);
    }

    int operator()() const;

    /// What the call returns.
    static constexpr int value = 42;

private:
    void do_deed() const;

    round* round_;
    item* item_;
};

/// One submitting thread, with an event loop of its own. Its moves are in task_moves.cpp and asio_moves.cpp.
class driver {
public:
    driver(round& owner, std::uint64_t seed) : round_(owner), luck_(seed) {}

    void make_moves(std::size_t count);

    /// After the last move: may destroy the event loop under its operations.
    void leave();

    /// Once the pool is gone: hears from every future and operation.
    void collect();

    const std::deque<item>& items() const noexcept { return items_; }

private:
    struct target {
        const doors& entrance;
        account counted_in;
    };

    struct pending {
        future<int> result;
        item* entry;
    };

    // task_moves.cpp

    item& new_item(account counted_in);
    target pick_door();
    task_options pick_options();
    std::optional<pending> take_pending();

    void execute();
    void burst();
    void use_passing_lane();
    void submit();
    void schedule();
    void schedule_periodic();
    void cancel_future();
    void await_future();
    void inspect();
    void reconfigure();
    void pause();

    // asio_moves.cpp

    auto home_token(item& entry);

    void post_handler();
    void post_to_strand();
    void post_to_gate();
    void wait_on_timer();
    void receive_datagram();
    void spawn_coroutine();
    void spawn_on_lane();
    void offload();
    void offload_with_callback();
    void get_asynchronously();
    void cancel_operation();
    void poll_home();

    round& round_;
    dice luck_;
    const bool deserts_home_ = luck_.one_in(4);
    std::deque<item> items_;
    std::vector<pending> futures_;
    std::vector<std::pair<periodic_job, item*>> periodic_jobs_;
    std::deque<boost::asio::cancellation_signal> signals_;
    std::optional<boost::asio::io_context> home_{std::in_place};
};

class round {
public:
    struct result {
        std::uint64_t items = 0;
        std::string fault; ///< The first, if any.
    };

    explicit round(const plan& decided);

    result play();

    /// These are for moves and bodies, on any thread.
    const plan& rules() const noexcept { return plan_; }
    thread_pool& pool() const noexcept { return *pool_; }
    const lane& lane_of(account which) const { return lanes_[which == account::first_lane ? 0 : 1]; }
    const auto& strand() const noexcept { return *strand_; }
    bool is_overdue() const noexcept { return clock::now() > last_move_by_; }
    void complain(const std::string& fault);

    /// Calls `handler` on the strand's behalf, and complains if another is in there.
    void run_exclusively(const body& handler);

    /// Calls `offer`, which hands over a task that has no waiter, and records what that obliges the pool to.
    void offer_plain(item& entry, const std::function<error_code()>& offer) const;

    /// For a handler that is about to be posted.
    void expect_handler(item& entry) const noexcept;

private:
    options hooked_options();
    void drive();
    void end_pool();
    void destroy_pool();
    result audit();

    const plan plan_;
    dice luck_;
    const clock::time_point last_move_by_;

    std::mutex mutex_;
    std::string fault_;
    std::atomic<std::uint64_t> thread_starts_{0};
    std::atomic<int> terminations_{0};
    std::atomic<bool> in_strand_{false};
    latch destructor_returned_;
    latch core_freed_;

    std::deque<driver> drivers_;
    std::array<std::optional<task_stats>, 3> final_stats_; ///< By `account`.

    thread_pool* pool_;
    std::vector<lane> lanes_;
    std::optional<boost::asio::strand<thread_pool::executor_type>> strand_;
};

/// Waits for a future, and tells its item.
void report_future(const future<int>& result, item& entry);

} // namespace bellows::test
