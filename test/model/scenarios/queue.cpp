// The segmented queue and the bound, without a pool.

#include "queue/backlog.hpp"
#include "scenarios/scenario.hpp"

#include <climits>

namespace bellows::model {
namespace {

using detail::bound;

/// Numbered items, each of which must leave once, and in its producer's order.
class numbered_queue {
public:
    static constexpr unsigned per_producer = 4;

    void produce(unsigned producer) {
        for (unsigned index = 0; index < per_producer; ++index) {
            if (choose(8) == 0) queue_.push({}).fill([](detail::work&) {});
            const unsigned number = producer * per_producer + index;
            const auto build = [&](detail::work& into) {
                step();
                into.emplace<item>(number);
            };
            queue_.push(stamp_of(number)).fill(build);
        }
    }

    void consume_until(unsigned total) {
        std::array<unsigned, 2> lowest_expected{};
        detail::cell_releaser releaser(store_);
        while (left_ < total) {
            const detail::segmented_queue::claim next = queue_.pop(releaser);
            if (!next) {
                releaser.flush();
                if (choose(4) == 0) store_.trim(0);
                give_way();
                continue;
            }
            step();
            const unsigned number = leave(*next.item, next.stamp);
            check(std::exchange(lowest_expected[number / per_producer], number + 1) <= number,
                  "items leave in order");
            releaser.finished_with_cell_of(*next.home);
        }
        check(!queue_.pop(releaser), "nothing leaves but what was pushed");
    }

    void remove_some() {
        queue_.first_stamp();
        queue_.sweep([&](detail::work& visited, clock::time_point stamp) {
            using enum detail::sweep_step;
            step();
            check(stamp == stamp_of(visited.target<item>()->number), "a sweep sees whole items");
            const detail::sweep_step decided = one_of({keep, keep, removed, removed, stop});
            if (decided == removed) leave(visited, stamp);
            return decided;
        });
    }

private:
    struct item {
        void operator()() const {}
        unsigned number;
    };

    static clock::time_point stamp_of(unsigned number) { return clock::time_point(clock::duration(number)); }

    unsigned leave(detail::work& taken, clock::time_point stamp) {
        // A write, as moving from a real callable or destroying it would be.
        const unsigned number = std::exchange(taken.target<item>()->number, UINT_MAX);
        check(stamp == stamp_of(number), "an item keeps its stamp");
        check(!std::exchange(has_left_.at(number), true), "an item leaves once");
        ++left_;
        return number;
    }

    // On the heap, where accesses are checked.
    const std::unique_ptr<detail::segment_store> owned_store_ = std::make_unique<detail::segment_store>();
    detail::segment_store& store_ = *owned_store_;
    const std::unique_ptr<detail::segmented_queue> owned_queue_ =
        std::make_unique<detail::segmented_queue>(store_);
    detail::segmented_queue& queue_ = *owned_queue_;

    std::array<bool, std::size_t{2} * per_producer> has_left_{};
    unsigned left_ = 0;
};

BELLOWS_SCENARIO(queue_delivers_each_item_once_and_in_order) {
    numbered_queue queue;
    const auto consume = [&] { queue.consume_until(2 * numbered_queue::per_producer); };
    in_parallel({[&] { queue.produce(0); }, [&] { queue.produce(1); }, consume, consume});
}

BELLOWS_SCENARIO(sweep_neither_loses_nor_repeats_an_item) {
    numbered_queue queue;
    const auto produce = [&] {
        queue.produce(0);
        queue.produce(1);
    };
    const auto consume = [&] { queue.consume_until(2 * numbered_queue::per_producer); };
    const auto sweep_twice = [&] {
        queue.remove_some();
        give_way();
        queue.remove_some();
    };
    in_parallel({produce, consume, consume, sweep_twice});
}

BELLOWS_SCENARIO(bound_admits_no_more_than_capacity_and_seats) {
    bound places;
    const std::int64_t capacity = choose(3);
    std::int64_t tasks = 0;
    std::int64_t seats = 0;
    const auto check_bound = [&] { check(tasks <= capacity + seats, "the capacity holds"); };
    const auto enter = [&] {
        for (int i = 0; i < 2; ++i) {
            if (places.try_enter(capacity) == bound::entry::admitted) ++tasks;
            check_bound();
        }
    };
    const auto consume = [&] {
        for (int i = 0; i < 2; ++i) {
            ++seats;
            places.lend_seats(1);
            if (!places.try_reclaim_seat(capacity)) {
                while (tasks == 0) give_way();
                --tasks;
            }
            --seats;
            check_bound();
        }
    };
    in_parallel({enter, enter, consume});
}

BELLOWS_SCENARIO(bound_refuses_only_when_full) {
    bound places;
    const auto come_and_go = [&] {
        for (int i = 0; i < 3; ++i) {
            check(places.try_enter(2) == bound::entry::admitted, "two places are enough for two threads");
            check(places.occupied() >= 1, "the count of tasks never errs low");
            places.leave();
        }
    };
    in_parallel({come_and_go, come_and_go});
    check(places.occupied() == 0 && places.entries() == 6, "the counts are exact at rest");
}

BELLOWS_SCENARIO(whoever_wants_room_finds_it_or_is_told) {
    struct listener final : detail::room_listener {
        void on_room() noexcept override { told = true; }
        bool told = false;
    } waiter;
    detail::segment_store store;
    detail::backlog tasks(queue_kind::segmented, 1, store, waiter);
    tasks.try_enter();

    bool admitted = false;
    const auto ask = [&] {
        tasks.want_room();
        admitted = tasks.try_enter() == bound::entry::admitted;
    };
    in_parallel({ask, [&] { choose(2) == 0 ? tasks.free_place() : tasks.lend_seats(); }});
    check(admitted || waiter.told, "room does not come unnoticed");
}

} // namespace
} // namespace bellows::model
