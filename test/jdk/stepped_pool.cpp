#include "stepped_pool.hpp"

#include "support/waiting.hpp"

#include <algorithm>
#include <chrono>
#include <sstream>
#include <thread>

namespace bellows::test::jdk {
namespace {

using namespace std::chrono_literals;

constexpr auto long_keep_alive = 1h;
constexpr auto short_keep_alive = 1us;

options as_in_java(options settings) {
    settings.growth = growth_rule::when_full;
    settings.keep_alive = long_keep_alive;
    return settings;
}

std::string text_of(bool value) { return value ? "true" : "false"; }

std::string id_of(int id) { return std::to_string(id); }
std::string id_of(const task_info& queued) { return queued.label; }
std::string id_of(const task& returned) { return returned.info().label; }

template <class Task>
std::string id_list(const std::vector<Task>& tasks) {
    std::string list;
    for (const Task& each : tasks) list += (list.empty() ? "" : ",") + id_of(each);
    return list.empty() ? "-" : list;
}

} // namespace

stepped_pool::stepped_pool(options settings) : pool_(as_in_java(std::move(settings))) {}

stepped_pool::~stepped_pool() { tasks_.release_all(); }

observation stepped_pool::perform(const action& input) {
    observation seen{.dropped = "-", .returned = "-"};
    seen.outcome = apply(input, seen);
    settle();

    const pool_stats stats = pool_.stats();
    const held_tasks::census tasks = tasks_.count();
    seen.state = (std::ostringstream() << stats.state).str();
    seen.pool = std::to_string(stats.threads);
    seen.largest = std::to_string(stats.largest_threads);
    seen.completed = std::to_string(stats.completed);
    seen.running = id_list(tasks.running);
    seen.queued = id_list(pool_.queued_tasks());
    seen.interrupted = id_list(tasks.interrupted);
    return seen;
}

std::string stepped_pool::apply(const action& input, observation& seen) {
    // Java's -1 becomes a size beyond `thread_limit`, which is as invalid.
    const auto size = static_cast<std::size_t>(input.arg);
    const auto is_named = [&](const task_info& each) { return each.label == id_of(input.arg); };

    switch (input.op) {
    case operation::submit: return submit(input, seen);
    case operation::finish: return tasks_.release(input.arg) ? "ok" : "not_running";
    case operation::prestart_one: return text_of(pool_.prestart_core_thread());
    case operation::prestart_all: return std::to_string(pool_.prestart_core_threads());
    case operation::set_core: return resize({.core_threads = size});
    case operation::set_max: return resize({.max_threads = size});
    case operation::remove: return text_of(pool_.remove_if(is_named) == 1);
    case operation::expire: expire_idle_workers(); break;
    case operation::shutdown: pool_.shutdown(); break;
    case operation::shutdown_now: seen.returned = id_list(pool_.shutdown_now()); break;
    }
    return "ok";
}

std::string stepped_pool::submit(const action& input, observation& seen) {
    // Forget the tasks that earlier steps removed or handed back: the policy did not drop those.
    tasks_.take_dropped();
    bool rejected = false;
    try {
        const std::string label = id_of(input.arg);
        pool_.execute(tasks_.make(input.arg), {.priority = input.priority, .label = label});
    } catch (const rejected_execution&) {
        rejected = true;
    }

    std::vector<int> dropped = tasks_.take_dropped();
    if (rejected) std::erase(dropped, input.arg);
    seen.dropped = id_list(dropped);
    if (tasks_.take_caller_ran()) return "caller_ran";
    if (rejected) return "rejected";
    return std::ranges::count(dropped, input.arg) > 0 ? "discarded" : "accepted";
}

std::string stepped_pool::resize(const changes& wanted) {
    try {
        pool_.reconfigure(wanted);
        return "ok";
    } catch (const std::invalid_argument&) {
        return "invalid";
    }
}

void stepped_pool::expire_idle_workers() {
    pool_.reconfigure({.keep_alive = short_keep_alive});
    settle();
    pool_.reconfigure({.keep_alive = long_keep_alive});
}

void stepped_pool::settle() {
    const auto deadline = clock::now() + failure_timeout;
    while (!is_at_rest()) {
        if (clock::now() > deadline) throw unsettled((std::ostringstream() << pool_.stats()).str());
        std::this_thread::sleep_for(10us);
    }
}

/// Rules out each thing that could still happen without another step.
bool stepped_pool::is_at_rest() {
    // The tasks are counted first. One that starts between the two readings is then unstarted but not queued.
    const held_tasks::census tasks = tasks_.count();
    const pool_stats pool = pool_.stats();

    const bool task_is_in_transit = tasks.unstarted != pool.queued;
    const bool worker_is_in_transit = pool.threads != tasks.running.size() + pool.idle_threads;
    if (task_is_in_transit || worker_is_in_transit) return false;

    const bool is_open = pool.state == pool_state::running;
    if (pool.threads == 0) return pool.queued == 0 && (is_open || pool.state == pool_state::terminated);
    if (pool.idle_threads == 0) return true;

    // An idle worker is about to take any queued task, and to leave if the pool is closed or too large.
    const options limits = pool_.configuration();
    const std::size_t kept = limits.keep_alive == long_keep_alive ? pool.max_threads
                             : limits.core_timeout                ? 0
                                                                  : pool.core_threads;
    return pool.queued == 0 && is_open && pool.threads <= kept;
}

} // namespace bellows::test::jdk
