// Shutting down by a deadline: drain, then ask to stop, then name whatever is still running.

#include <bellows/thread_pool.hpp>

#include <boost/asio/use_future.hpp>

#include <iostream>
#include <latch>

using namespace std::chrono_literals;

int main() {
    std::latch started(2);
    std::latch driver_returns(1);
    bellows::thread_pool pool(2);

    const auto cooperative = [&] {
        started.count_down();
        bellows::this_task::sleep_for(1h);
    };
    const auto stubborn = [&] {
        started.count_down();
        driver_returns.wait();
    };
    pool.execute(cooperative, {.label = "export"});
    pool.execute(stubborn, {.label = "old driver"});
    const bellows::future<void> queued = pool.submit([] {});
    started.wait();

    // 20 ms to drain, and 200 ms more after the request to stop. A coroutine would co_await this.
    const bellows::shutdown_report report = pool.async_shutdown(20ms, 200ms, boost::asio::use_future).get();

    std::cout << "the queued task: " << queued.error().message() << '\n';
    bool driver_is_named = false;
    for (const bellows::running_task& each : report.stuck) {
        std::cout << "still running: " << each.label << '\n';
        driver_is_named |= each.label == "old driver";
    }

    // The destructor waits for it. A server that cannot unblock such a task calls std::_Exit instead.
    driver_returns.count_down();
    return driver_is_named && queued.error() == bellows::errc::shut_down ? 0 : 1;
}
