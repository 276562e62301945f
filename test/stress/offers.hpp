#pragma once

// Every way to hand a callable to a pool, behind one signature, so that a fault can be tried on each.

#include <bellows/lane.hpp>
#include <bellows/thread_pool.hpp>

#include <boost/asio/io_context.hpp>

#include <atomic>
#include <cstddef>
#include <vector>

namespace bellows::test {

/// What has happened to all the copies of one `fragile_task`.
struct task_history {
    std::atomic<int> alive{0};
    std::atomic<int> runs{0};

    /// The copy or move that throws `std::runtime_error`, counting from 1; none if 0.
    std::atomic<int> failing_transfer{0};
};

class fragile_task {
public:
    explicit fragile_task(task_history& history) noexcept : history_(&history) { ++history_->alive; }

    /// It has no move constructor, so moves come here too.
    fragile_task(const fragile_task& other);

    fragile_task& operator=(const fragile_task&) = delete;
    ~fragile_task() { --history_->alive; }

    void operator()() const noexcept { ++history_->runs; }

private:
    task_history* history_;
};

/// A pool, a lane of it, and a caller's event loop.
struct venue {
    explicit venue(const options& settings)
        : pool(settings),
          side(pool.make_lane({.max_running = 1,
                               .capacity = settings.capacity,
                               .queue = settings.queue,
                               .on_saturation = settings.on_saturation})) {}

    boost::asio::io_context home;
    thread_pool pool;
    lane side;

    /// What `offer` leaves for `conclude`.
    future<void> result;
    int completions = 0;
    std::exception_ptr failure;

    /// Lets the offer end, and says whether its waiter, if it has one, was told of success.
    bool conclude();
};

struct way_in {
    const char* name;

    /// Throws unless the task was accepted or its waiter will be told. It allocates only in the library.
    void (*offer)(venue&, const fragile_task&);
};

const std::vector<way_in>& ways_in();

} // namespace bellows::test
