// A driver's choice of move, and the moves that need no executor.

#include "stress/round.hpp"

#include <array>
#include <thread>

namespace bellows::test {
namespace {

using namespace std::chrono_literals;

/// Too large for a queue cell.
struct large_body : body {
    using body::body;
    std::array<char, 100> padding{};
};

} // namespace

void driver::make_moves(std::size_t count) {
    // A move that is listed twice is made twice as often.
    static constexpr std::array moves{&driver::execute,
                                      &driver::execute,
                                      &driver::burst,
                                      &driver::burst,
                                      &driver::use_passing_lane,
                                      &driver::submit,
                                      &driver::submit,
                                      &driver::submit,
                                      &driver::schedule,
                                      &driver::schedule_periodic,
                                      &driver::cancel_future,
                                      &driver::await_future,
                                      &driver::inspect,
                                      &driver::reconfigure,
                                      &driver::pause,
                                      &driver::post_handler,
                                      &driver::post_to_strand,
                                      &driver::post_to_gate,
                                      &driver::wait_on_timer,
                                      &driver::receive_datagram,
                                      &driver::spawn_coroutine,
                                      &driver::spawn_on_lane,
                                      &driver::offload,
                                      &driver::offload,
                                      &driver::offload_with_callback,
                                      &driver::get_asynchronously,
                                      &driver::cancel_operation,
                                      &driver::poll_home};
    for (; count > 0 && !round_.is_overdue(); --count) (this->*moves[luck_.below(moves.size())])();
}

void driver::leave() {
    if (deserts_home_) home_.reset();
}

void driver::collect() {
    for (const pending& each : std::exchange(futures_, {})) report_future(each.result, *each.entry);
    for (const auto& [job, entry] : std::exchange(periodic_jobs_, {})) {
        job.wait();
        entry->report(job.error());
    }
    if (home_) {
        home_->restart();
        home_->run();
    }
    signals_.clear();
}

item& driver::new_item(account counted_in) {
    item& entry = items_.emplace_back();
    entry.counted_in = counted_in;
    if (luck_.one_in(2)) entry.does = luck_.up_to(deed::await_child);
    if (entry.does >= deed::execute_child) entry.child = &items_.emplace_back();
    return entry;
}

driver::target driver::pick_door() {
    if (luck_.one_in(2)) return {round_.pool(), account::pool};
    const account which = luck_.one_of({account::first_lane, account::second_lane});
    return {round_.lane_of(which), which};
}

task_options driver::pick_options() {
    if (luck_.one_in(2)) return {};
    return {.priority = luck_.one_of({-1, 0, 1}),
            .label = luck_.one_of<std::string_view>({"", "red", "a label too long to be stored in place"}),
            .max_wait = luck_.one_in(3) ? luck_.moment() : forever,
            .timeout = luck_.one_in(3) ? luck_.moment() : forever,
            .on_timeout = luck_.up_to(timeout_mode::abandon)};
}

std::optional<driver::pending> driver::take_pending() {
    if (futures_.empty()) return std::nullopt;
    std::swap(futures_[luck_.below(futures_.size())], futures_.back());
    pending taken = std::move(futures_.back());
    futures_.pop_back();
    return taken;
}

void driver::execute() {
    const target door = pick_door();
    item& entry = new_item(door.counted_in);
    task_options options = pick_options();
    if (!round_.rules().drops_tasks) options.max_wait = forever;
    round_.offer_plain(entry, [&] {
        switch (luck_.below(5)) {
        case 0: return door.entrance.try_execute(body(round_, entry));
        case 1: return door.entrance.try_execute(body(round_, entry), options);
        case 2: door.entrance.execute(body(round_, entry)); break;
        case 3: door.entrance.execute(body(round_, entry), options); break;
        default: door.entrance.execute(large_body(round_, entry));
        }
        return error_code();
    });
}

void driver::burst() {
    constexpr std::size_t items_between_clock_readings = 64;
    const target door = pick_door();
    const bool posts = luck_.one_in(2);
    const bool tries = !luck_.one_in(4);
    for (std::size_t left = luck_.between(1, round_.rules().largest_burst); left > 0; --left) {
        if (left % items_between_clock_readings == 0 && round_.is_overdue()) return;
        item& entry = items_.emplace_back();
        if (posts) {
            round_.expect_handler(entry);
            post(round_.pool(), body(round_, entry));
            continue;
        }
        entry.counted_in = door.counted_in;
        const auto offer = [&] {
            if (tries) return door.entrance.try_execute(body(round_, entry));
            door.entrance.execute(body(round_, entry));
            return error_code();
        };
        round_.offer_plain(entry, std::ref(offer));
    }
}

void driver::use_passing_lane() {
    const lane passing = round_.pool().make_lane(round_.rules().pick_lane(luck_));
    for (std::size_t left = luck_.between(1, 4); left > 0; --left) {
        item& entry = new_item(account::none);
        round_.offer_plain(entry, [&] { return passing.try_execute(body(round_, entry)); });
    }
}

void driver::submit() {
    const target door = pick_door();
    item& entry = new_item(door.counted_in);
    try {
        futures_.push_back({door.entrance.submit(body(round_, entry), pick_options()), &entry});
    } catch (const rejected_execution& refusal) {
        entry.report(refusal.code());
    }
}

void driver::schedule() {
    item& entry = new_item(account::pool);
    const bool is_distant = luck_.one_in(4);
    const duration delay = is_distant ? duration(1h) : luck_.one_of({duration(), luck_.moment()});
    try {
        futures_.push_back(
            {round_.pool().schedule_after(delay, body(round_, entry), pick_options()), &entry});
        if (is_distant) futures_.back().result.cancel();
    } catch (const rejected_execution& refusal) {
        entry.report(refusal.code());
    }
}

void driver::schedule_periodic() {
    item& entry = new_item(account::pool);
    entry.kind = item::sort::periodic;
    const duration first = luck_.moment();
    const periodic_options options{.on_exception = periodic_error::stop};
    const bool cancels_the_last = luck_.one_in(2);
    const bool has_fixed_rate = luck_.one_in(2);
    if (cancels_the_last && !periodic_jobs_.empty()) periodic_jobs_.back().first.cancel();
    try {
        thread_pool& pool = round_.pool();
        periodic_jobs_.emplace_back(
            has_fixed_rate ? pool.schedule_at_fixed_rate(first, 100us, body(round_, entry), options)
                           : pool.schedule_with_fixed_delay(first, 50us, body(round_, entry), options),
            &entry);
    } catch (const rejected_execution&) {
        entry.owes = item::duty::must_not_run;
    }
}

void driver::cancel_future() {
    if (futures_.empty()) return;
    const pending& latest = futures_.back();
    if (luck_.one_in(2))
        latest.result.cancel();
    else if (latest.result.cancel_if_not_started() && latest.entry->runs.load(std::memory_order_relaxed) > 0)
        round_.complain("a task that had started was cancelled as if it had not");
}

void driver::await_future() {
    if (const std::optional<pending> taken = take_pending()) {
        taken->result.wait_for(luck_.moment());
        report_future(taken->result, *taken->entry);
    }
}

void driver::inspect() {
    const doors& entrance = pick_door().entrance;
    if (round_.rules().drops_tasks && luck_.one_in(2))
        entrance.remove_if([odd_one = luck_.one_of({-1, 0, 1})](const task_info& queued) {
            return queued.priority == odd_one;
        });
    else
        entrance.queued_tasks();
    round_.pool().stats();
}

void driver::reconfigure() { round_.pool().reconfigure(round_.rules().pick_limits(luck_)); }

void driver::pause() {
    // Lets workers fall asleep and retire. Other drivers could keep the pool from ever being idle.
    if (round_.rules().drivers == 1 && luck_.one_in(2))
        round_.pool().wait_idle();
    else
        std::this_thread::sleep_for(luck_.moment());
}

} // namespace bellows::test
