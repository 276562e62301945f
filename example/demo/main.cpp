// Drives a server through calm, a burst, overload and calm again, and shows what its pool does.

#include "clients.hpp"
#include "server.hpp"

#include <array>
#include <exception>
#include <iomanip>
#include <iostream>
#include <string>
#include <string_view>

namespace {

using namespace std::chrono_literals;

constexpr auto row_time = 400ms;

struct phase {
    std::string_view name;
    int clients;
    int rows;
};

constexpr std::array<phase, 4> phases{
    {{"calm", 2, 3}, {"burst", 50, 4}, {"overload", 150, 5}, {"calm", 2, 6}}};

/// The number, and a bar of fixed width that is full at `limit`.
std::string gauge(std::size_t value, std::size_t limit) {
    constexpr std::size_t width = 18;
    std::string bar((value * width + limit - 1) / limit, '#');
    bar.resize(width, '.');
    return (value < 10 ? " " : "") + std::to_string(value) + ' ' + bar;
}

void print_heading(const demo::server& server) {
    const bellows::pool_stats pool = server.stats();
    const bellows::lane_stats& requests = pool.lanes.front();
    std::cout << "A coroutine TCP server on 127.0.0.1:" << server.port() << ", on a pool of "
              << pool.core_threads << " to " << pool.max_threads << " threads.\n"
              << "Each request blocks a thread: " << requests.max_running << " may run, " << requests.capacity
              << " may wait, and the rest are refused.\n"
              << "Each row covers " << row_time.count() << " ms.\n\n"
              << "phase    clients  threads                queued                 served  refused\n";
}

void print_row(const phase& now, const bellows::pool_stats& pool, const demo::tally& before,
               const demo::tally& after) {
    const bellows::lane_stats& requests = pool.lanes.front();
    std::cout << std::left << std::setw(9) << now.name << std::right << std::setw(7) << now.clients << "  "
              << gauge(pool.threads, pool.max_threads) << "  " << gauge(requests.queued, requests.capacity)
              << std::setw(8) << after.served - before.served << std::setw(9)
              << after.refused - before.refused << std::endl;
}

bool every_request_is_answered() {
    const demo::server server;
    demo::clients clients(server.port());
    print_heading(server);

    for (const phase& now : phases) {
        clients.set_count(now.clients);
        for (int row = 0; row < now.rows; ++row) {
            const demo::tally before = clients.total();
            clients.run_for(row_time);
            print_row(now, server.stats(), before, clients.total());
        }
    }

    // Only a lost request uses up this time.
    clients.finish(15s);
    const demo::tally total = clients.total();
    std::cout << '\n'
              << total.asked << " requests: " << total.served << " served, " << total.refused << " refused, "
              << total.unanswered() << " unanswered.\n";
    return total.unanswered() == 0;
}

} // namespace

int main() {
    try {
        return every_request_is_answered() ? 0 : 1;
    } catch (const std::exception& error) {
        std::cerr << "demo: " << error.what() << '\n';
        return 1;
    }
}
