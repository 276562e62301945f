// Who runs next, and what time it is.
//
// Relacy's own random scheduler switches at every step, so it next to never holds a thread between two
// instructions while another does a hundred. Here the runnable thread of the highest rank runs, and now and
// then drops to the lowest. How often that happens varies between executions.

#include "checker/relacy.hpp"

#include <cxxabi.h>

#include <array>
#include <cinttypes>
#include <random>
#include <thread>

namespace bellows::model {
namespace {

using namespace std::chrono_literals;

/// An execution longer than this is a livelock.
constexpr unsigned most_steps = 300'000;

struct slot {
    std::function<void()> body;
    std::uint64_t id = 0; ///< 0 while the slot is free.
    std::int64_t rank = 0;
    const void* sleeps_on = nullptr;
    clock::time_point deadline = detail::never;
};

struct execution {
    std::array<slot, most_threads> slots;
    std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0> random;
    std::uint64_t seed = 0;
    unsigned steps = 0;
    unsigned steps_per_turn = 1;
    std::int64_t lowest_rank = 0;
    std::size_t next_slot = 0;
    clock::time_point time{1s};
};

exploration plan;
void (*scenario_body)() = nullptr;
execution current;
std::uint64_t last_id = 0;

slot& own_slot() { return current.slots[thread_slot()]; }

/// The C++ runtime keeps the exceptions in flight for each real thread, and all simulated ones share one.
class exceptions_set_aside {
public:
    exceptions_set_aside() : saved_(std::exchange(in_flight(), {})) {}
    exceptions_set_aside(const exceptions_set_aside&) = delete;
    exceptions_set_aside& operator=(const exceptions_set_aside&) = delete;
    ~exceptions_set_aside() { in_flight() = saved_; }

private:
    /// `__cxa_eh_globals` of the Itanium C++ ABI.
    struct exceptions {
        void* caught = nullptr;
        unsigned uncaught = 0;
    };

    static exceptions& in_flight() { return *reinterpret_cast<exceptions*>(abi::__cxa_get_globals()); }

    exceptions saved_;
};

template <class Predicate>
void wake_if(Predicate is_due) {
    for (rl::thread_id_t index = 0; slot & each : current.slots) {
        if (each.sleeps_on && is_due(each)) {
            each.sleeps_on = nullptr;
            each.deadline = detail::never;
            rl::ctx().unpark_thread(index, false, info_of());
        }
        ++index;
    }
}

void move_clock_to(clock::time_point time) {
    current.time = std::max(current.time, time);
    wake_if([](const slot& each) { return each.deadline <= current.time; });
}

clock::time_point first_deadline() {
    return std::ranges::min_element(current.slots, {}, &slot::deadline)->deadline;
}

bool is_free(const slot& each) { return each.id == 0; }

class ranked_scheduler : public rl::scheduler<ranked_scheduler, rl::scheduler_thread_info, relacy_threads> {
public:
    struct task_t {};

    using scheduler::scheduler;

    rl::thread_id_t iteration_begin_impl() {
        current = {};
        current.seed = plan.first_seed + iter_ - 1;
        current.random.seed(current.seed * 0x9E3779B97F4A7C15U);
        current.steps_per_turn = std::array{3U, 8U, 20U, 50U, 120U, 300U}[choose(6)];
        return 0;
    }

    rl::thread_id_t schedule_impl(rl::unpark_reason& reason, unsigned /*yield*/) {
        reason = rl::unpark_reason_normal;
        return *std::ranges::max_element(running_threads, {}, [](rl::thread_id_t index) {
            return current.slots[static_cast<std::size_t>(index)].rank;
        });
    }

    bool iteration_end_impl() const { return iter_ == plan.executions; }
    static rl::iteration_t iteration_count_impl() { return plan.executions; }
    static unsigned rand_impl(unsigned limit, rl::sched_type) { return choose(limit); }
    static void get_state_impl(std::ostream&) {}
    static void set_state_impl(std::istream&) {}
    static void on_thread_block(rl::thread_id_t, bool) {}
};

/// Each of Relacy's threads is a slot, which runs the threads that are spawned in it one after another.
struct suite : rl::test_suite<suite, relacy_threads> {
    static void before() {
        begin_tracking_memory();
        starts_to_refuse = 0;
        spawn(scenario_body);
    }

    static void after() { end_tracking_memory(); }

    static void thread(unsigned index) {
        slot& self = current.slots[index];
        while (!std::ranges::all_of(current.slots, is_free)) {
            if (is_free(self)) {
                sleep_on(&self);
                continue;
            }
            acquire(&self);
            std::exchange(self.body, nullptr)();
            self.id = 0;
        }
        wake_if([](const slot&) { return true; });
    }
};

/// Wherever Relacy's operator new is inlined, it must reach the same heap as the program's.
struct context final : rl::context_impl<suite, ranked_scheduler> {
    using context_impl::alloc;
    using context_impl::context_impl;
    using context_impl::free;

    void* alloc(std::size_t size) override { return allocate(size, alignof(std::max_align_t)); }
    void free(void* block) override { deallocate(block, __builtin_return_address(0)); }
};

} // namespace

void explore(void (*body)(), const exploration& wanted) {
    // Until a process has had a second thread, shared_ptr counts without atomics, which would look like
    // races.
    std::thread([] {}).join();

    plan = wanted;
    scenario_body = body;
    std::ostream discarded(nullptr);
    rl::test_params settings;
    settings.output_stream = settings.progress_stream = &discarded;
    settings.execution_depth_limit = UINT_MAX;
    ranked_scheduler::shared_context_t shared;
    std::istringstream no_state;
    const rl::test_result_e result = context(settings, shared).simulate(discarded, no_state, false);
    check(result == rl::test_result_success, rl::test_result_str(result));
}

void fail(const char* what, place where) {
    std::printf("seed %" PRIu64 ": %s (%s:%u)\n", current.seed, what, where.file_name(), where.line());
    static_cast<void>(std::fflush(stdout));
    std::_Exit(EXIT_FAILURE);
}

void trace(const char* what, const void* object, std::uint64_t value, place where) {
    if (!plan.traced) return;
    std::printf("thread %zu: %s %p %#" PRIx64 " (%s:%u)\n", thread_slot(), what, object, value,
                where.file_name(), where.line());
}

unsigned choose(unsigned count) { return static_cast<unsigned>((current.random() >> 32) * count >> 32); }

void spawn(std::function<void()> body) {
    // Unused slots first: a thread in a used one is ordered after its predecessor, which could hide a race.
    check(std::ranges::any_of(current.slots, is_free), "too many threads at once");
    while (!is_free(current.slots[current.next_slot % most_threads])) ++current.next_slot;
    slot& chosen = current.slots[current.next_slot++ % most_threads];
    chosen.body = std::move(body);
    chosen.id = ++last_id;
    chosen.rank = choose(2) == 0 ? --current.lowest_rank : 1 + std::int64_t{choose(100)};
    release(&chosen);
    wake_all(&chosen);
}

std::size_t thread_slot() { return rl::thread_index(); }
std::uint64_t thread_id() { return own_slot().id; }

void step() {
    check(++current.steps < most_steps, "livelock");
    if (choose(current.steps_per_turn) == 0) {
        own_slot().rank = --current.lowest_rank;
        // A pre-emption can last until any deadline.
        if (choose(8) == 0 && first_deadline() != detail::never) move_clock_to(first_deadline());
    }
    const exceptions_set_aside aside;
    rl::ctx().sched();
}

void give_way() {
    own_slot().rank = --current.lowest_rank;
    step();
}

void sleep_on(const void* key, clock::time_point deadline) {
    slot& self = own_slot();
    const auto is_awake = [&](const slot& each) { return &each != &self && !each.sleeps_on; };
    if (std::ranges::none_of(current.slots, is_awake)) {
        const clock::time_point first = std::min(first_deadline(), deadline);
        check(first != detail::never, "every thread sleeps for ever");
        move_clock_to(first);
    }
    if (deadline <= current.time) return;

    if (!is_free(self)) trace("sleeps on", key, deadline != detail::never, place::current());
    self.sleeps_on = key;
    self.deadline = deadline;
    const exceptions_set_aside aside;
    rl::ctx().park_current_thread(false, false, false, info_of());
}

void wake_all(const void* key) {
    wake_if([key](const slot& each) { return each.sleeps_on == key; });
}

clock::time_point now() {
    // Mostly long strides, so that a spin of tens of microseconds is a few rounds.
    move_clock_to(current.time + (choose(4) == 0 ? 1us : 30us));
    return current.time;
}

} // namespace bellows::model
