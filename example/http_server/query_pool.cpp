#include "query_pool.hpp"

#include <bellows.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/thread_pool.hpp>

#include <iostream>
#include <sstream>

namespace http_server {
namespace {

namespace asio = boost::asio;

class on_bellows final : public query_pool {
public:
    on_bellows(const settings& chosen, catalogue& products)
        : products_(products),
          grace_(chosen.grace),
          pool_({.max_threads = chosen.threads, .name = "queries"}),
          database_(pool_.make_lane({.max_running = chosen.threads,
                                     .capacity = chosen.capacity,
                                     .name = "database",
                                     .max_wait = chosen.max_wait,
                                     .timeout = chosen.timeout,
                                     .timing = bellows::timing_mode::histograms})) {}

    asio::awaitable<outcome> search(std::string word) override {
        // A reference is safe: even after a time-out, the coroutine resumes only when the body has returned.
        const auto query = [this, &word] { return products_.search(word); };
        try {
            co_return co_await database_.async_try_submit(query, {.label = "search"});
        } catch (const std::runtime_error&) {
            // A query that the pool's stop cut short fails with SQLite's own error.
            if (pool_.state() < bellows::pool_state::stop) throw;
        }
        co_return make_error_code(bellows::errc::interrupted);
    }

    std::string metrics() const override {
        std::ostringstream page;
        bellows::write_prometheus(page, pool_.stats());
        return page.str();
    }

    void begin_shutdown(const asio::any_io_executor& loop) override {
        const auto name_the_stuck = [](bellows::error_code, const bellows::shutdown_report& report) {
            for (const bellows::running_task& each : report.stuck)
                std::cerr << "http_server: a " << each.label << " ignores the request to stop\n";
        };
        // The last quarter is left for telling the clients.
        pool_.async_shutdown(grace_ / 2, grace_ / 4, asio::bind_executor(loop, name_the_stuck));
    }

private:
    catalogue& products_;
    std::chrono::milliseconds grace_;
    bellows::thread_pool pool_;
    bellows::lane database_;
};

class on_asio final : public query_pool {
public:
    on_asio(const settings& chosen, catalogue& products)
        : products_(products), max_wait_(chosen.max_wait), pool_(chosen.threads) {}

    asio::awaitable<outcome> search(std::string word) override {
        return asio::co_spawn(pool_, search_before(bellows::clock::now() + max_wait_, std::move(word)),
                              asio::use_awaitable);
    }

    std::string metrics() const override { return {}; }

    // Each query in flight already keeps the loop running, and none can be stopped.
    void begin_shutdown(const asio::any_io_executor&) override {}

private:
    asio::awaitable<outcome> search_before(bellows::clock::time_point deadline, std::string word) {
        if (bellows::clock::now() > deadline) co_return make_error_code(bellows::errc::expired);
        co_return products_.search(word);
    }

    catalogue& products_;
    std::chrono::milliseconds max_wait_;
    asio::thread_pool pool_;
};

} // namespace

std::unique_ptr<query_pool> make_query_pool(const settings& chosen, catalogue& products) {
    if (chosen.pool == pool_kind::asio) return std::make_unique<on_asio>(chosen, products);
    return std::make_unique<on_bellows>(chosen, products);
}

} // namespace http_server
