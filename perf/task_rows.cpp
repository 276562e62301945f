// Rows for the doors: bounds, queues, policies, futures, schedules, lanes and what each feature costs.

#include "peers.hpp"
#include "pools.hpp"
#include "rows.hpp"
#include "workloads.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>

#include <semaphore>
#include <utility>

namespace perf {
namespace {

constexpr flood<> task_flood{.items = 200'000};

/// The bound that a user of asio::thread_pool has to build: a semaphore with a count for each place.
struct semaphore_bounded_pool {
    std::counting_semaphore<> places;
    asio::thread_pool pool;

    semaphore_bounded_pool(std::size_t threads, std::size_t capacity)
        : places(static_cast<std::ptrdiff_t>(capacity)), pool(threads) {}

    void post(auto item) {
        places.acquire();
        asio::post(pool, [this, item] {
            places.release();
            item();
        });
    }
};

struct lane_pool {
    bellows::thread_pool pool;
    bellows::lane lane;

    explicit lane_pool(std::size_t threads) : pool(threads), lane(pool.make_lane({.max_running = threads})) {}
    void post(auto item) { lane.execute(std::move(item)); }
};

/// Items arrive through `Door`, a function of the pool and the item.
template <auto Door>
struct door_pool : task_pool {
    using task_pool::task_pool;
    void post(auto item) { Door(pool, std::move(item)); }
};

constexpr auto with_max_wait = [](auto& pool, auto item) { pool.execute(item, {.max_wait = 1min}); };
constexpr auto with_timeout = [](auto& pool, auto item) { pool.execute(item, {.timeout = 1min}); };
constexpr auto with_label = [](auto& pool, auto item) { pool.execute(item, {.label = "item"}); };
constexpr auto by_try_execute = [](auto& pool, auto item) { require(!pool.try_execute(item), "refused"); };
constexpr auto by_gate = [](auto& pool, auto item) { asio::post(pool.gate(), item); };
constexpr auto by_submit = [](auto& pool, auto item) { static_cast<void>(pool.submit(item)); };
constexpr auto by_async_submit = [](auto& pool, auto item) {
    pool.async_submit(item, [](const std::exception_ptr& error) { require(!error, "a task failed"); });
};
constexpr auto by_async_try_submit = [](auto& pool, auto item) {
    pool.async_try_submit(item, [](const std::exception_ptr& error, auto outcome) {
        require(!error && outcome, "a task failed");
    });
};

/// Counts when it is destroyed, whether it ran or the policy dropped it.
class droppable_item {
public:
    droppable_item() = default;
    droppable_item(droppable_item&& other) noexcept : owner_(std::exchange(other.owner_, false)) {}
    ~droppable_item() {
        if (owner_) count_item();
    }

    void operator()() const {}

private:
    bool owner_ = true;
};

/// Offers tasks to a pool whose workers are all blocked and whose queue is full, so that each meets the
/// policy.
struct overload {
    static constexpr std::size_t capacity = 64;
    static constexpr std::size_t items = 20'000; // A multiple of each eviction count, to end full.

    sample operator()(task_pool& adapter) const {
        sample cost;
        {
            const held_workers held(adapter, usual_threads);
            post_many<droppable_item>(adapter, capacity);
            cost = repeat(items, [&] {
                for (std::size_t i = 0; i < items; ++i) offer(adapter.pool);
                await_items(items);
            });
        }
        await_items(capacity);
        return cost;
    }

    static void offer(bellows::thread_pool& pool) {
        try {
            pool.execute(droppable_item{});
        } catch (const bellows::rejected_execution& refusal) {
            require(refusal.code() == bellows::errc::saturated, "refused for another reason than the load");
        }
    }
};

auto future_of(bellows::thread_pool& pool, std::size_t value) {
    return pool.submit([value] { return value; });
}

auto future_of(asio::thread_pool& pool, std::size_t value) {
    return asio::post(pool, asio::use_future([value] { return value; }));
}

struct futures {
    std::size_t at_once;

    sample operator()(auto& adapter) const {
        std::vector<decltype(future_of(adapter.pool, 0))> pending;
        return repeat(at_once, [&] {
            for (std::size_t i = 0; i < at_once; ++i) pending.push_back(future_of(adapter.pool, i));
            for (std::size_t i = 0; i < at_once; ++i) require(pending[i].get() == i, "a future is wrong");
            pending.clear();
        });
    }
};

/// Schedules jobs an hour ahead, out of order, then cancels them all.
struct schedule_and_cancel {
    std::size_t jobs;

    std::chrono::milliseconds delay_of(std::size_t job) const {
        return 1h + std::chrono::milliseconds(job * 7919 % jobs);
    }

    sample operator()(bellows_pool& adapter) const {
        std::vector<decltype(adapter.pool.schedule_after(1h, empty_item{}))> pending;
        return repeat(jobs, [&] {
            for (std::size_t i = 0; i < jobs; ++i)
                pending.push_back(adapter.pool.schedule_after(delay_of(i), empty_item{}));
            for (auto& job : pending) require(job.cancel(), "a job was not cancelled");
            pending.clear();
        });
    }

    sample operator()(asio_pool& adapter) const {
        std::vector<asio::steady_timer> pending;
        pending.reserve(jobs);
        return repeat(jobs, [&] {
            for (std::size_t i = 0; i < jobs; ++i)
                pending.emplace_back(adapter.executor, delay_of(i)).async_wait([](auto) { count_item(); });
            for (auto& timer : pending) require(timer.cancel() == 1, "a timer was not cancelled");
            await_items(jobs);
            pending.clear();
        });
    }
};

/// The options of a pool of the usual size, after `change`.
bellows::options usual_options(auto change) {
    bellows::options options = bellows::fixed(usual_threads);
    change(options);
    return options;
}

row against_asio(std::string name, auto work, target wanted, std::vector<rival> peers = {}) {
    return {.name = std::move(name),
            .bellows = on<bellows_pool>(usual_threads, work),
            .baselines = {{"asio", on<asio_pool>(usual_threads, work)}},
            .peers = std::move(peers),
            .wanted = wanted};
}

template <class Pool>
row against_post(std::string name, auto... settings) {
    return {.name = std::move(name),
            .bellows = on<Pool>(usual_threads, task_flood, settings...),
            .baselines = {{"asio", on<asio_pool>(usual_threads, task_flood)}},
            .wanted = {.baseline = 1}};
}

template <class Pool>
row against_plain(std::string name, auto... settings) {
    return {.name = std::move(name),
            .bellows = on<Pool>(usual_threads, task_flood, settings...),
            .baselines = {{"plain", on<task_pool>(usual_threads, task_flood)}}};
}

row bounded(std::size_t capacity, flood<> work, target wanted) {
    const auto options = usual_options([&](auto& it) {
        it.capacity = capacity;
        it.on_saturation = bellows::block_policy{};
    });
    return {.name = "execute/blocking-at:" + std::to_string(capacity),
            .bellows = on<task_pool>(usual_threads, work, options),
            .baselines = {{"asio+semaphore",
                           on<semaphore_bounded_pool>(usual_threads, work, usual_threads, capacity)}},
            .peers = bounded_peers(usual_threads, capacity, work),
            .wanted = wanted};
}

row with_queue(const std::string& name, bellows::queue_kind kind) {
    return against_post<task_pool>("queue/" + name, usual_options([&](auto& it) { it.queue = kind; }));
}

row with_growth(const std::string& name, bellows::growth_rule rule) {
    return against_post<task_pool>("growth/" + name, usual_options([&](auto& it) {
                                       it.max_threads = 64;
                                       it.capacity = task_flood.items;
                                       it.growth = rule;
                                   }));
}

row with_policy(const std::string& name, auto policy) {
    const auto options = usual_options([&](auto& it) {
        it.capacity = overload::capacity;
        it.on_saturation = policy;
    });
    return {.name = "policy/" + name,
            .bellows = on<task_pool>(usual_threads, overload{}, options),
            .baselines = {{"plain", on<task_pool>(usual_threads, task_flood)}}};
}

} // namespace

void add_task_rows(catalogue& all) {
    using bellows::growth_rule;
    using bellows::queue_kind;
    constexpr std::size_t jobs = 100'000;

    all.usual.insert(
        all.usual.end(),
        {bounded(4096, task_flood, {.best = 3}), against_asio("futures:1", futures{1}, {.baseline = 2}),
         against_asio("futures:10000", futures{10'000}, {.baseline = 2}),
         against_asio("schedule-and-cancel", schedule_and_cancel{jobs}, {.best = 1},
                      scheduling_peers(usual_threads, jobs)),
         with_queue("segmented", queue_kind::segmented), with_queue("lockfree", queue_kind::lockfree),
         with_queue("mutex", queue_kind::mutex), with_queue("priority", queue_kind::priority),
         with_policy("abort", bellows::abort_policy{}),
         with_policy("caller-runs", bellows::caller_runs_policy{}),
         with_policy("discard", bellows::discard_policy{}),
         with_policy("discard-oldest", bellows::discard_oldest_policy{}),
         with_policy("discard-oldest-8", bellows::discard_oldest_n_policy{8}),
         against_plain<lane_pool>("feature/lane"),
         against_plain<door_pool<with_max_wait>>("feature/max-wait"),
         against_plain<door_pool<with_timeout>>("feature/timeout"),
         against_plain<task_pool>("feature/histograms", usual_options([](auto& it) {
                                      it.timing = bellows::timing_mode::histograms;
                                  }))});

    all.wide.insert(
        all.wide.end(),
        {bounded(1, flood{5'000}, {.baseline = 1}), bounded(16, flood{20'000}, {.baseline = 1}),
         bounded(256, task_flood, {.baseline = 1}),
         against_post<door_pool<by_try_execute>>("door/try-execute"),
         against_post<door_pool<by_gate>>("door/gate"), against_plain<door_pool<by_submit>>("door/submit"),
         against_plain<door_pool<by_async_submit>>("door/async-submit"),
         against_plain<door_pool<by_async_try_submit>>("door/async-try-submit"),
         against_plain<door_pool<with_label>>("feature/label"),
         with_growth("when-full", growth_rule::when_full),
         with_growth("when-stalled", growth_rule::when_stalled), with_growth("eager", growth_rule::eager)});
}

} // namespace perf
