// A program written for asio::thread_pool, with only the pool's type changed.

#include <bellows.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>

#include <iostream>

namespace asio = boost::asio;
using namespace std::chrono_literals;

asio::awaitable<void> add_later(int& total) {
    asio::steady_timer timer(co_await asio::this_coro::executor, 10ms);
    co_await timer.async_wait(asio::use_awaitable);
    total += 1000;
}

int main() {
    bellows::thread_pool pool(4); // Was: asio::thread_pool pool(4);

    // The strand guards the total. Nothing that arrives through Asio is ever refused.
    const auto strand = asio::make_strand(pool);
    int total = 0;
    for (int i = 1; i <= 100; ++i) asio::post(strand, [&total, i] { total += i; });
    asio::co_spawn(strand, add_later(total), asio::detached);

    pool.join();
    std::cout << "total: " << total << '\n';
    return total == 6050 ? 0 : 1;
}
