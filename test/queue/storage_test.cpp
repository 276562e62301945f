// The parts below a door, with no pool: the bound, the segmented queue and the backlog.

#include "queue/backlog.hpp"
#include "queue/bound.hpp"
#include "queue/segmented_queue.hpp"
#include "support/observing.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <random>
#include <set>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

using namespace detail;

BOOST_FIXTURE_TEST_SUITE(the_bound, bound)

/// Enters until it is refused, and says how many times that worked.
int fill(bound& places, std::int64_t capacity) {
    int admitted = 0;
    while (places.try_enter(capacity) == bound::entry::admitted) ++admitted;
    return admitted;
}

BOOST_AUTO_TEST_CASE(admits_exactly_the_capacity_and_one_more_for_each_that_leaves) {
    BOOST_TEST(fill(*this, 3) == 3);
    BOOST_CHECK(try_enter(3) == entry::full);
    leave();
    BOOST_TEST(fill(*this, 3) == 1);
    BOOST_TEST(occupied() == 3U);
    BOOST_TEST(entries() == 4U);
}

BOOST_AUTO_TEST_CASE(capacity_zero_admits_one_task_for_each_seat) {
    BOOST_TEST(fill(*this, 0) == 0);
    lend_seats(2);
    BOOST_TEST(excess() == -2);
    BOOST_TEST(fill(*this, 0) == 2);
    use_seat();
    BOOST_TEST(occupied() == 1U);
    BOOST_TEST(fill(*this, 0) == 0);
}

BOOST_AUTO_TEST_CASE(a_seat_cannot_be_taken_back_from_a_task_that_relies_on_it) {
    lend_seats(2);
    BOOST_CHECK(try_enter(0) == entry::admitted);
    BOOST_TEST(try_reclaim_seat(0));
    BOOST_TEST(!try_reclaim_seat(0));
    BOOST_TEST(seats() == 1U);
    BOOST_TEST(entries() == 1U);
}

BOOST_AUTO_TEST_CASE(a_lowered_capacity_admits_nothing_until_the_excess_has_left) {
    fill(*this, 10);
    for (int i = 0; i < 5; ++i) leave();
    BOOST_TEST(fill(*this, 5) == 0);
    leave();
    BOOST_TEST(fill(*this, 5) == 1);
}

BOOST_AUTO_TEST_CASE(closing_bars_tasks_but_not_forced_entries_or_reclaimed_seats) {
    lend_seats(1);
    close();
    BOOST_CHECK(try_enter(10) == entry::closed);
    BOOST_TEST(try_reclaim_seat(0));
    force_entry();
    BOOST_TEST(occupied() == 1U);
    BOOST_TEST(closed());
}

BOOST_AUTO_TEST_CASE(racing_producers_share_exactly_the_capacity) {
    std::atomic<int> admitted{0};
    {
        std::vector<std::jthread> producers;
        for (int i = 0; i < 4; ++i) producers.emplace_back([&] { admitted += fill(*this, 100'003); });
    }
    BOOST_TEST(admitted.load() == 100'003);
}

BOOST_AUTO_TEST_SUITE_END()

/// An item that leaks or is freed twice if the queue moves it wrongly.
struct numbered {
    void operator()() const {}
    std::unique_ptr<int> number;
};

int number_in(work& item) { return *item.target<numbered>()->number; }

clock::time_point stamp_for(int number) { return clock::time_point(clock::duration(number + 1)); }

constexpr int per_segment = segment_slots - 1;
constexpr int none = -1;

std::vector<int> range(int first, int end, int step = 1) {
    std::vector<int> numbers;
    for (int each = first; each < end; each += step) numbers.push_back(each);
    return numbers;
}

/// A queue of numbers, each stamped after itself.
struct number_queue {
    ~number_queue() { drain(); }

    void push(int number) {
        queue.push(stamp_for(number)).fill([number](work& into) {
            into.emplace<numbered>(std::make_unique<int>(number));
        });
    }

    void push_all(const std::vector<int>& numbers) {
        for (const int each : numbers) push(each);
    }

    void push_hole() {
        queue.push({}).fill([](work&) {});
    }

    int pop() {
        cell_releaser releaser(store);
        const segmented_queue::claim next = queue.pop(releaser);
        if (!next) return none;
        const int number = number_in(*next.item);
        if (next.stamp != stamp_for(number)) ++wrong_stamps;
        next.item->destroy();
        releaser.finished_with_cell_of(*next.home);
        return number;
    }

    std::vector<int> drain() {
        std::vector<int> numbers;
        for (int next = pop(); next != none; next = pop()) numbers.push_back(next);
        return numbers;
    }

    void sweep(const std::function<sweep_step(int)>& decide) {
        queue.sweep([&](work& item, clock::time_point) {
            const sweep_step step = decide(number_in(item));
            if (step == sweep_step::removed) item.destroy();
            return step;
        });
    }

    void remove_if(const std::function<bool(int)>& doomed) {
        sweep([&](int number) { return doomed(number) ? sweep_step::removed : sweep_step::keep; });
    }

    segment_store store;
    segmented_queue queue{store};
    std::atomic<int> wrong_stamps{0};
};

BOOST_FIXTURE_TEST_SUITE(the_segmented_queue, number_queue)

BOOST_AUTO_TEST_CASE(a_new_queue_has_nothing_to_pop_or_sweep) {
    int visited = 0;
    remove_if([&](int) { return ++visited > 0; });
    BOOST_TEST(visited == 0);
    BOOST_TEST(pop() == none);
    BOOST_TEST(queue.empty());
    BOOST_TEST(!queue.first_stamp().has_value());
}

BOOST_AUTO_TEST_CASE(order_size_and_stamps_hold_on_each_side_of_a_segment_boundary) {
    for (const int count : {per_segment, per_segment - 1, 1, per_segment + 1, 3 * per_segment + 7}) {
        push_all(range(0, count));
        BOOST_TEST(queue.size() == static_cast<std::size_t>(count));
        BOOST_CHECK(queue.first_stamp() == stamp_for(0));
        BOOST_CHECK(drain() == range(0, count));
        BOOST_TEST(queue.empty());
        BOOST_TEST(queue.seems_empty());
    }
    BOOST_TEST(wrong_stamps.load() == 0);
}

BOOST_AUTO_TEST_CASE(a_steady_flow_recycles_two_segments) {
    std::set<segment*> used;
    cell_releaser releaser(store);
    for (int i = 0; i < 10 * per_segment; ++i) {
        push(i);
        const segmented_queue::claim next = queue.pop(releaser);
        used.insert(next.home);
        next.item->destroy();
        releaser.finished_with_cell_of(*next.home);
    }
    BOOST_TEST(used.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_claimed_item_stays_intact_while_the_queue_moves_on) {
    push(7);
    cell_releaser releaser(store);
    const segmented_queue::claim slow = queue.pop(releaser);
    for (int round = 0; round < 4; ++round) {
        push_all(range(100, 100 + per_segment));
        drain();
    }
    BOOST_TEST(number_in(*slow.item) == 7);
    slow.item->destroy();
    releaser.finished_with_cell_of(*slow.home);
}

BOOST_AUTO_TEST_CASE(an_item_that_fails_to_build_leaves_a_hole_that_is_skipped) {
    push(0);
    BOOST_CHECK_THROW(queue.push({}).fill([](work&) { throw std::runtime_error("copy"); }),
                      std::runtime_error);
    for (int i = 0; i < 2 * per_segment; ++i) push_hole();
    push(1);
    push_hole();
    BOOST_CHECK(drain() == range(0, 2));
    BOOST_TEST(queue.empty());
}

BOOST_AUTO_TEST_CASE(a_sweep_closes_its_gaps_across_segments) {
    push_all(range(0, 3 * per_segment));
    remove_if([](int number) { return number % 3 != 0; });
    BOOST_TEST(queue.size() == static_cast<std::size_t>(per_segment));
    BOOST_CHECK(drain() == range(0, 3 * per_segment, 3));
    BOOST_TEST(wrong_stamps.load() == 0);
}

BOOST_AUTO_TEST_CASE(a_sweep_may_empty_the_queue_exactly_at_a_boundary) {
    push_all(range(0, 2 * per_segment));
    remove_if([](int) { return true; });
    BOOST_TEST(queue.empty());
    push(5);
    BOOST_TEST(pop() == 5);
}

BOOST_AUTO_TEST_CASE(a_sweep_that_stops_or_throws_keeps_the_rest) {
    push_all(range(0, 10));
    sweep([](int number) { return number == 2 ? sweep_step::stop : sweep_step::removed; });
    BOOST_CHECK_THROW(
        remove_if([](int number) { return number != 4 ? true : throw std::runtime_error("visit"); }),
        std::runtime_error);
    BOOST_CHECK(drain() == range(4, 10));
}

BOOST_AUTO_TEST_CASE(a_seal_hides_later_items_until_it_is_lifted) {
    push_all(range(0, per_segment));
    queue.seal();
    push(per_segment);
    BOOST_CHECK(drain() == range(0, per_segment));
    BOOST_TEST(queue.empty());
    queue.unseal();
    BOOST_TEST(pop() == per_segment);
}

BOOST_AUTO_TEST_CASE(any_mix_of_operations_agrees_with_a_deque) {
    std::mt19937 random(1);
    std::deque<int> model;
    int next = 0;
    int disagreements = 0;
    for (int step = 0; step < 400; ++step) {
        const auto amount = static_cast<int>(random() % 700);
        const auto is_doomed = [&](int number) { return number % (amount % 4 + 1) == 0; };
        switch (random() % 5) {
        case 0:
            for (int i = 0; i < amount; ++i) {
                disagreements += pop() != (model.empty() ? none : model.front());
                if (!model.empty()) model.pop_front();
            }
            break;
        case 1:
            remove_if(is_doomed);
            std::erase_if(model, is_doomed);
            disagreements += queue.size() != model.size();
            break;
        case 2:
            for (int i = 0; i < amount; ++i) push_hole();
            break;
        default:
            for (int i = 0; i < amount; ++i) push(model.emplace_back(next++));
        }
    }
    BOOST_TEST(disagreements == 0);
    BOOST_CHECK(std::ranges::equal(drain(), model));
    BOOST_TEST(wrong_stamps.load() == 0);
}

BOOST_AUTO_TEST_CASE(each_item_leaves_once_and_in_its_producers_order_while_sweeps_race_with_consumers) {
    constexpr int total = 40'000;
    std::atomic<int> gone{0};
    std::array<std::vector<int>, 2> popped;
    std::vector<int> all;
    {
        std::vector<std::jthread> threads;
        for (int parity = 0; parity < 2; ++parity)
            threads.emplace_back([this, parity] { push_all(range(parity, total, 2)); });
        for (std::vector<int>& own : popped)
            threads.emplace_back([&] {
                for (; gone < total; std::this_thread::yield())
                    for (int next = pop(); next != none; next = pop(), ++gone) own.push_back(next);
            });
        for (; gone < total; std::this_thread::yield())
            remove_if([&](int number) {
                if (number % 5 != 0) return false;
                all.push_back(number);
                ++gone;
                return true;
            });
    }
    for (const std::vector<int>& own : popped) {
        std::array<std::vector<int>, 2> by_producer;
        for (const int each : own) by_producer.at(each % 2 == 0 ? 0 : 1).push_back(each);
        for (const std::vector<int>& each : by_producer) BOOST_TEST(std::is_sorted(each.begin(), each.end()));
        all.insert(all.end(), own.begin(), own.end());
    }
    std::sort(all.begin(), all.end());
    BOOST_CHECK(all == range(0, total));
}

BOOST_AUTO_TEST_SUITE_END()

struct deaf final : room_listener {
    void on_room() noexcept override {}
};

BOOST_AUTO_TEST_CASE(a_priority_backlog_agrees_with_a_sorted_set_however_pushes_and_pops_mix) {
    deaf listener;
    segment_store store;
    cell_releaser releaser(store);
    backlog tasks(queue_kind::priority, unbounded, store, listener);
    std::set<std::pair<int, int>> expected; // Negated priority, then number.
    std::mt19937 random(1);

    const auto pop = [&](queue_end end) {
        const auto wanted = end == queue_end::next_to_run
                                ? expected.begin()
                                : expected.lower_bound({expected.rbegin()->first, 0});
        queued_task next;
        BOOST_REQUIRE(!tasks.seems_empty() && tasks.pop(end, phase::running, next, releaser));
        BOOST_REQUIRE(next.stamp() == stamp_for(wanted->second));
        expected.erase(wanted);
    };
    for (int number = 0; number < 20'000;) {
        const std::size_t longest_run = random() % 2 == 0 ? 3 : 3 * intake_size;
        for (std::size_t pushes = random() % longest_run; pushes > 0; --pushes, ++number) {
            const int priority = static_cast<int>(random() % 5) - 2;
            tasks.push([](work& into) { into.emplace<void (*)()>([] {}); }, priority, stamp_for(number),
                       [] {});
            expected.emplace(-priority, number);
        }
        for (std::size_t pops = std::min(random() % longest_run, expected.size()); pops > 0; --pops)
            pop(random() % 8 == 0 ? queue_end::first_to_evict : queue_end::next_to_run);
    }
    while (!expected.empty()) pop(queue_end::next_to_run);
    BOOST_TEST(tasks.empty());
}

BOOST_AUTO_TEST_CASE(the_dead_cells_of_cancelled_tasks_do_not_pile_up_behind_a_live_head) {
    struct counted_node final : task_node {
        explicit counted_node(std::shared_ptr<int> token) : task_node(0), counted(std::move(token)) {}
        std::shared_ptr<int> counted;
    };
    deaf listener;

    for (const queue_kind kind :
         {queue_kind::segmented, queue_kind::lockfree, queue_kind::mutex, queue_kind::priority}) {
        const auto token = std::make_shared<int>();
        segment_store store;
        backlog tasks(kind, unbounded, store, listener);
        long most_alive = 0;
        for (int i = 0; i < 10'000; ++i) {
            const boost::intrusive_ptr<task_node> node(new counted_node(token));
            node->advance(phase::outside, phase::queued);
            tasks.try_enter();
            tasks.push([&](work& into) { into.emplace<node_reference>(node); }, 0, {}, [] {});
            if (i == 0) continue;
            node->advance(phase::queued, phase::done);
            tasks.note_dead_cell();
            tasks.free_place();
            most_alive = std::max(most_alive, token.use_count());
        }
        BOOST_TEST(most_alive < 1000);

        cell_releaser releaser(store);
        int live = 0;
        for (queued_task next; tasks.pop(queue_end::next_to_run, phase::running, next, releaser);
             next.reset())
            ++live;
        BOOST_TEST(live == 1);
    }
}

} // namespace
} // namespace bellows::test
