// A user's first program: a server on the pool answers one request, with the help of a blocking task.

#include <bellows.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include <cstdlib>
#include <iostream>

namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

asio::awaitable<void> serve(tcp::acceptor& acceptor, bellows::thread_pool& pool) {
    tcp::socket client = co_await acceptor.async_accept(asio::use_awaitable);
    int number = 0;
    co_await asio::async_read(client, asio::buffer(&number, sizeof number), asio::use_awaitable);
    const int square = co_await pool.async_submit([number] { return number * number; });
    co_await asio::async_write(client, asio::buffer(&square, sizeof square), asio::use_awaitable);
}

int ask(const tcp::endpoint& server, int number) {
    asio::io_context context;
    tcp::socket socket(context);
    socket.connect(server);
    asio::write(socket, asio::buffer(&number, sizeof number));
    asio::read(socket, asio::buffer(&number, sizeof number));
    return number;
}

// An exception and an error category must keep their identity across a shared library's boundary.
bool refuses_after_shutdown(bellows::thread_pool& pool) {
    pool.shutdown();
    try {
        pool.execute([] {});
        return false;
    } catch (const bellows::rejected_execution& refusal) {
        return refusal.code() == bellows::errc::shut_down;
    }
}

} // namespace

int main() {
    bellows::thread_pool pool(bellows::options{.core_threads = 1, .max_threads = 4});
    tcp::acceptor acceptor(pool, {asio::ip::address_v4::loopback(), 0});
    const tcp::endpoint address = acceptor.local_endpoint();
    auto served = asio::co_spawn(pool, serve(acceptor, pool), asio::use_future);

    const int square = ask(address, 12);
    served.get();
    std::cout << "12 squared is " << square << '\n';
    return square == 144 && refuses_after_shutdown(pool) ? EXIT_SUCCESS : EXIT_FAILURE;
}
