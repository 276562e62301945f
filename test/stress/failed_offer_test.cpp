// An offer that fails half-way, at each point in turn, through each way in, to a pool in each state.

#include "stress/failing_allocation.hpp"
#include "stress/offers.hpp"
#include "stress/settings.hpp"
#include "stress/watchdog.hpp"
#include "support/busy_pool.hpp"

#include <boost/test/unit_test.hpp>

namespace bellows::test {
namespace {

struct situation {
    const char* name;
    queue_kind queue;
    bool is_busy; ///< The only worker is held, and one task waits at each door. Otherwise there is no thread.
    std::size_t capacity = unbounded;
    saturation_policy policy = abort_policy{};
};

const std::vector<situation> situations{
    {"no thread yet", queue_kind::segmented, false},
    {"a segmented backlog", queue_kind::segmented, true},
    {"a lock-free backlog", queue_kind::lockfree, true},
    {"a priority backlog", queue_kind::priority, true},
    {"refusal", queue_kind::segmented, true, 1},
    {"eviction", queue_kind::mutex, true, 1, discard_oldest_policy{}},
    {"running here or waiting in line", queue_kind::segmented, true, 1, caller_runs_policy{}},
};

/// Makes the offer with a fault at the numbered point, and says whether the offer got that far.
using sabotage = std::function<bool(int point, task_history&, const std::function<void()>& offer)>;

bool check_offer(const situation& state, const way_in& way, const sabotage& inject, int point) {
    task_history history;
    latch held;
    venue at(one_thread({.capacity = state.capacity,
                         .queue = state.queue,
                         .on_saturation = state.policy,
                         .on_error = [](const std::exception_ptr&) {}}));
    if (state.is_busy) {
        occupy(at.side, held);
        at.side.execute(nothing);
        at.pool.try_execute(nothing);
    }

    bool threw = false;
    const bool was_reached = inject(point, history, [&] {
        try {
            way.offer(at, fragile_task(history));
        } catch (const std::exception&) {
            threw = true;
        }
    });
    held.open();
    const bool succeeded = at.conclude() && !threw;

    BOOST_TEST(history.runs == (succeeded ? 1 : 0));
    BOOST_TEST(history.alive == 0);
    BOOST_TEST(at.completions <= (threw ? 0 : 1));
    BOOST_TEST(is_balanced(at.pool.stats()));
    BOOST_TEST(is_balanced(at.side.stats()));

    task_history next;
    at.home.restart();
    way.offer(at, fragile_task(next));
    BOOST_TEST(at.conclude());
    BOOST_TEST(next.runs == 1);
    at.pool.join();
    return was_reached;
}

void check_every_point(const sabotage& inject) {
    watchdog dog;
    int faults = 0;
    for (const situation& state : situations) {
        for (const way_in& way : ways_in()) {
            for (int point = 1;; ++point, ++faults) {
                const std::string where =
                    std::string(way.name) + " with " + state.name + ", at point " + std::to_string(point);
                dog.now_doing(where);
                BOOST_TEST_INFO_SCOPE(where);
                if (!check_offer(state, way, inject, point)) break;
            }
        }
    }
    BOOST_TEST(faults >= std::ssize(situations) * std::ssize(ways_in()) / 2);
}

} // namespace

BOOST_AUTO_TEST_SUITE(failed_offer)

BOOST_AUTO_TEST_CASE(a_copy_or_move_that_throws_loses_nothing_and_leaves_the_pool_usable) {
    check_every_point([](int point, task_history& history, const std::function<void()>& offer) {
        history.failing_transfer = point;
        offer();
        return history.failing_transfer.exchange(0) == 0;
    });
}

#if !BELLOWS_TEST_TSAN
BOOST_AUTO_TEST_CASE(a_failed_allocation_loses_nothing_and_leaves_the_pool_usable) {
    check_every_point([](int point, task_history&, const std::function<void()>& offer) {
        return with_failing_allocation(static_cast<std::size_t>(point), offer);
    });
}
#endif

BOOST_AUTO_TEST_SUITE_END()

} // namespace bellows::test
