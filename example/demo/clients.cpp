#include "clients.hpp"

#include <utility> // Boost 1.81's awaitable.hpp needs it first.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <iostream>
#include <string>

namespace demo {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

struct clients::state {
    /// Asks until there are more clients than wanted. A wrong answer counts as none.
    asio::awaitable<void> ask_repeatedly() {
        tcp::socket socket(io);
        asio::steady_timer pause(io);
        while (present <= wanted) {
            const std::string request = std::to_string(++total.asked) + '\n';
            std::string answer;
            if (!socket.is_open()) co_await socket.async_connect(address, asio::use_awaitable);
            co_await asio::async_write(socket, asio::buffer(request), asio::use_awaitable);
            co_await asio::async_read_until(socket, asio::dynamic_buffer(answer), '\n', asio::use_awaitable);
            if (answer == "done " + request) ++total.served;
            if (answer == "busy " + request) ++total.refused;

            pause.expires_after(20ms);
            co_await pause.async_wait(asio::use_awaitable);
        }
    }

    asio::awaitable<void> be_a_client() {
        try {
            co_await ask_repeatedly();
        } catch (const boost::system::system_error& error) {
            std::cerr << "a client failed: " << error.code().message() << '\n';
        }
        --present;
    }

    tcp::endpoint address{};
    int wanted = 0;
    int present = 0;
    tally total{};
    asio::io_context io{};
};

clients::clients(std::uint16_t port) : state_(std::make_unique<state>()) {
    state_->address = {asio::ip::address_v4::loopback(), port};
}

clients::~clients() = default;

void clients::set_count(int count) {
    for (state_->wanted = count; state_->present < count; ++state_->present)
        asio::co_spawn(state_->io, state_->be_a_client(), asio::detached);
}

void clients::run_for(std::chrono::milliseconds time) {
    state_->io.restart();
    state_->io.run_for(time);
}

void clients::finish(std::chrono::milliseconds patience) {
    set_count(0);
    run_for(patience);
}

tally clients::total() const { return state_->total; }

} // namespace demo
