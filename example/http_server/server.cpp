// The connections live on one io_context, which never waits for the database.

#include "server.hpp"

#include "query_pool.hpp"

#include <bellows/error.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <unordered_set>

namespace http_server {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

using request = http::request<http::empty_body>;
using response = http::response<http::string_body>;

/// How long a client may take to send a request, or to read an answer.
constexpr auto client_time_limit = 30s;

response reply(http::status status, std::string body, const char* type = "text/plain") {
    response answer(status, 11, std::move(body));
    answer.set(http::field::content_type, type);
    return answer;
}

response reply_without_result(error_code why) {
    if (why == bellows::errc::expired || why == bellows::errc::timed_out)
        return reply(http::status::gateway_timeout, why.message() + '\n');
    response refusal = reply(http::status::service_unavailable, why.message() + '\n');
    refusal.set(http::field::retry_after, "1");
    return refusal;
}

asio::awaitable<response> search(query_pool& queries, std::string word) {
    if (word.empty() || !std::ranges::all_of(word, [](char each) { return each >= 'a' && each <= 'z'; }))
        co_return reply(http::status::bad_request, "search for one word, in letters from a to z\n");
    try {
        const query_pool::outcome found = co_await queries.search(std::move(word));
        if (!found) co_return reply_without_result(found.error());
        co_return reply(http::status::ok,
                        "{\"matches\":" + std::to_string(found->matches) +
                            ",\"lowest_price\":" + std::to_string(found->lowest_price) + "}\n",
                        "application/json");
    } catch (const std::exception& error) {
        co_return reply(http::status::internal_server_error, error.what() + std::string("\n"));
    }
}

asio::awaitable<response> route(query_pool& queries, const request& asked) {
    constexpr std::string_view search_path = "/search/";
    const std::string path(asked.target());
    if (asked.method() != http::verb::get) {
        response refusal = reply(http::status::method_not_allowed, "");
        refusal.set(http::field::allow, "GET");
        co_return refusal;
    }
    if (path == "/health") co_return reply(http::status::ok, "ok\n");
    if (path == "/metrics") co_return reply(http::status::ok, queries.metrics(), "text/plain; version=0.0.4");
    if (path.starts_with(search_path)) co_return co_await search(queries, path.substr(search_path.size()));
    co_return reply(http::status::not_found, "try /search/oak, /health or /metrics\n");
}

bool is_malformed_request(error_code error) {
    return error.category() == make_error_code(http::error::bad_method).category() &&
           error != http::error::end_of_stream;
}

/// Accepts connections and answers their requests. Used from the loop's one thread only.
class listener {
public:
    listener(asio::io_context& loop, const tcp::endpoint& address, query_pool& queries)
        : acceptor_(loop, address), queries_(queries) {
        asio::co_spawn(loop, accept_clients(), asio::detached);
    }

    tcp::endpoint address() const { return acceptor_.local_endpoint(); }

    bool is_open() const { return acceptor_.is_open(); }

    /// Takes no more requests. Connections that are owed an answer close once they have it.
    void close() {
        acceptor_.close();
        for (beast::tcp_stream* each : awaiting_request_) each->close();
    }

private:
    asio::awaitable<void> accept_clients() {
        asio::steady_timer pause(acceptor_.get_executor());
        while (is_open()) {
            error_code error;
            tcp::socket client =
                co_await acceptor_.async_accept(asio::redirect_error(asio::use_awaitable, error));
            if (!error) {
                asio::co_spawn(acceptor_.get_executor(), converse(beast::tcp_stream(std::move(client))),
                               asio::detached);
            } else if (is_open()) {
                // Most likely out of descriptors, until some connection ends.
                pause.expires_after(50ms);
                co_await pause.async_wait(asio::use_awaitable);
            }
        }
    }

    asio::awaitable<void> converse(beast::tcp_stream client) {
        beast::flat_buffer input;
        error_code error;
        auto noting_error = asio::redirect_error(asio::use_awaitable, error);

        for (bool keep_alive = true; keep_alive && !error && is_open();) {
            request asked;
            client.expires_after(client_time_limit);
            awaiting_request_.insert(&client);
            co_await http::async_read(client, input, asked, noting_error);
            awaiting_request_.erase(&client);
            if (error && !is_malformed_request(error)) break;

            response answer = reply(http::status::bad_request, "");
            if (!error) answer = co_await route(queries_, asked);

            keep_alive = !error && asked.keep_alive() && is_open();
            answer.version(asked.version());
            answer.keep_alive(keep_alive);
            // Lets a client, such as the load script, tell which request an answer is for.
            if (const auto id = asked["X-Request-Id"]; !id.empty()) answer.set("X-Request-Id", id);
            answer.prepare_payload();
            client.expires_after(client_time_limit);
            co_await http::async_write(client, answer, noting_error);
        }
    }

    tcp::acceptor acceptor_;
    query_pool& queries_;
    std::unordered_set<beast::tcp_stream*> awaiting_request_;
};

tcp::endpoint endpoint_of(const settings& chosen) {
    error_code error;
    const asio::ip::address address = asio::ip::make_address(chosen.address, error);
    if (error) throw std::invalid_argument("--address takes an IP address");
    return {address, chosen.port};
}

} // namespace

void serve(const settings& chosen) {
    const tcp::endpoint address = endpoint_of(chosen);
    catalogue products(chosen.database);
    asio::io_context loop(1);
    const std::unique_ptr<query_pool> queries = make_query_pool(chosen, products);
    listener clients(loop, address, *queries);

    asio::signal_set signals(loop, SIGTERM, SIGINT);
    signals.async_wait([&](error_code, int) { clients.close(); });
    std::cout << "listening on http://" << clients.address() << std::endl;
    while (clients.is_open()) loop.run_one();

    queries->begin_shutdown(loop.get_executor());
    loop.run_for(chosen.grace);
    if (loop.stopped()) return;

    // Either pool's destructor would wait for a stuck query.
    std::cerr << "http_server: the grace period ended with requests unanswered\n";
    std::_Exit(EXIT_FAILURE);
}

} // namespace http_server
