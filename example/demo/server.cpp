// The sockets, the coroutines and the blocking work all share one elastic pool.

#include "server.hpp"

#include <bellows.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include <string>
#include <thread>

namespace demo {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

constexpr std::size_t longest_line = 100;

/// Stands for a database driver, or any other library that blocks.
void blocking_call() { std::this_thread::sleep_for(20ms); }

/// Ends with an exception when the client leaves.
asio::awaitable<void> converse(tcp::socket client, bellows::lane requests) {
    for (std::string input;;) {
        const std::size_t length = co_await asio::async_read_until(
            client, asio::dynamic_buffer(input, longest_line), '\n', asio::use_awaitable);

        const auto result = co_await requests.async_try_submit([] { blocking_call(); });

        const std::string answer = (result ? "done " : "busy ") + input.substr(0, length);
        input.erase(0, length);
        co_await asio::async_write(client, asio::buffer(answer), asio::use_awaitable);
    }
}

asio::awaitable<void> accept_clients(tcp::acceptor acceptor, bellows::lane requests) {
    for (;;) {
        tcp::socket client = co_await acceptor.async_accept(asio::use_awaitable);
        asio::co_spawn(acceptor.get_executor(), converse(std::move(client), requests), asio::detached);
    }
}

} // namespace

struct server::state {
    bellows::thread_pool pool{bellows::options{.core_threads = 2, .max_threads = 18, .keep_alive = 700ms}};

    // Two threads fewer than the pool, so that the sockets are served while every request blocks.
    bellows::lane requests = pool.make_lane({.max_running = 16, .capacity = 32, .name = "requests"});

    std::uint16_t port = 0;
};

server::server() : state_(std::make_unique<state>()) {
    tcp::acceptor acceptor(state_->pool, {asio::ip::address_v4::loopback(), 0});
    state_->port = acceptor.local_endpoint().port();
    asio::co_spawn(state_->pool, accept_clients(std::move(acceptor), state_->requests), asio::detached);
}

// The pool's destructor ends the coroutines, which closes their sockets.
server::~server() = default;

std::uint16_t server::port() const { return state_->port; }

bellows::pool_stats server::stats() const { return state_->pool.stats(); }

} // namespace demo
