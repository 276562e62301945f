// A driver's moves with executors, I/O objects and completion tokens.

#include "stress/round.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/steady_timer.hpp>

namespace bellows::test {
namespace {

namespace asio = boost::asio;

/// The completion handler of an item.
struct reporter {
    void operator()(const std::exception_ptr& failure, int value) const {
        if (!failure && value != body::value) entry->got_foreign_error = true;
        entry->report(failure);
    }

    item* entry;
};

asio::awaitable<int> run_then_sleep(body first, duration time) {
    const int value = first();
    asio::steady_timer timer(co_await asio::this_coro::executor, time);
    co_await timer.async_wait(asio::use_awaitable);
    co_return value;
}

asio::awaitable<int> offload_then_run(round& owner, item& offloaded, task_options options, body last) {
    offloaded.awaited = owner.rules().runs_all_handlers();
    body task(owner, offloaded);
    try {
        const auto outcome = co_await owner.pool().async_try_submit(take(task), options);
        offloaded.report(outcome.error());
    } catch (const planned_failure&) {
        offloaded.report(errc::threw);
    }
    co_return last();
}

} // namespace

auto driver::home_token(item& entry) {
    entry.awaited = !deserts_home_;
    return asio::bind_executor(
        *home_, asio::bind_cancellation_slot(signals_.emplace_back().slot(), reporter{&entry}));
}

void driver::post_handler() {
    item& entry = new_item(account::none);
    round_.expect_handler(entry);
    // The destructor runs the handlers that were queued before it.
    if (round_.rules().ends_by_destructor()) entry.owes = item::duty::must_run;
    if (luck_.one_in(2))
        asio::dispatch(round_.pool(), body(round_, entry));
    else
        asio::defer(round_.pool(), body(round_, entry));
}

void driver::post_to_strand() {
    for (std::size_t left = luck_.between(1, 4); left > 0; --left) {
        item& entry = new_item(account::none);
        round_.expect_handler(entry);
        asio::post(round_.strand(),
                   [&owner = round_, handler = body(round_, entry)] { owner.run_exclusively(handler); });
    }
}

void driver::post_to_gate() {
    const target door = pick_door();
    item& entry = new_item(door.counted_in);
    round_.offer_plain(entry, [&] {
        if (luck_.one_in(2))
            asio::post(door.entrance.gate(), body(round_, entry));
        else
            asio::dispatch(door.entrance.gate(), body(round_, entry));
        return error_code();
    });
}

void driver::wait_on_timer() {
    item& entry = new_item(account::none);
    round_.expect_handler(entry);
    const auto timer = std::make_shared<asio::steady_timer>(round_.pool(), luck_.moment());
    timer->async_wait([timer, handler = body(round_, entry)](error_code) { handler(); });
    if (luck_.one_in(4)) timer->cancel();
}

void driver::receive_datagram() {
    using asio::ip::udp;
    struct station {
        udp::socket socket;
        char received = 0;
    };

    // Datagrams, since connections would use up the ports in a long run.
    const auto own =
        std::make_shared<station>(station{{round_.pool(), {asio::ip::address_v4::loopback(), 0}}});
    own->socket.connect(own->socket.local_endpoint());
    item& entry = new_item(account::none);
    round_.expect_handler(entry);
    own->socket.async_receive(
        asio::buffer(&own->received, 1),
        [own, &owner = round_, handler = body(round_, entry)](error_code error, std::size_t) {
            if (error || own->received != '!') owner.complain("a datagram went astray");
            handler();
        });
    own->socket.send(asio::buffer("!", 1));
}

void driver::spawn_coroutine() {
    item& entry = new_item(account::none);
    item& offloaded = new_item(account::pool);
    round_.expect_handler(entry);
    asio::co_spawn(round_.strand(), offload_then_run(round_, offloaded, pick_options(), body(round_, entry)),
                   asio::detached);
}

void driver::spawn_on_lane() {
    item& entry = new_item(luck_.one_of({account::first_lane, account::second_lane}));
    entry.kind = item::sort::coroutine;
    const duration time = luck_.moment();
    round_.lane_of(entry.counted_in)
        .async_spawn(run_then_sleep(body(round_, entry), time), pick_options(), home_token(entry));
}

void driver::offload() {
    const target door = pick_door();
    item& entry = new_item(door.counted_in);
    door.entrance.async_submit(body(round_, entry), pick_options(), home_token(entry));
}

void driver::offload_with_callback() {
    const target door = pick_door();
    item& entry = new_item(door.counted_in);
    entry.awaited = true;
    door.entrance.async_submit(body(round_, entry), pick_options(), reporter{&entry});
}

void driver::get_asynchronously() {
    const std::optional<pending> taken = take_pending();
    if (!taken) return;
    taken->entry->awaited = !deserts_home_;
    taken->result.async_get(asio::bind_executor(*home_, reporter{taken->entry}));
}

void driver::cancel_operation() {
    const auto type = luck_.one_of({asio::cancellation_type::terminal, asio::cancellation_type::total});
    if (!signals_.empty()) signals_.back().emit(type);
}

void driver::poll_home() {
    home_->restart();
    home_->poll();
}

} // namespace bellows::test
