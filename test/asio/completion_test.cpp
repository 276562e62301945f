// Completions, which a worker may run from inside the reactor: none is lost or out of order, whatever its
// handler does there.

#include "support/asio_harness.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <list>
#include <memory>
#include <string>
#include <vector>

namespace bellows::test {
namespace {

using asio::ip::tcp;
using action = std::function<void()>;

constexpr std::size_t message_size = 48;

/// Whether a completion runs inside the reactor depends on timing, so cases that want it there try often.
constexpr int attempts = 20;

/// A loopback connection: one end echoes whole messages on the pool, and the other blocks the test's thread.
class connection {
public:
    /// The server reads at most `piece` bytes at a time, and calls `after_reply` once a reply is on its way.
    connection(
        thread_pool& pool, asio::io_context& clients, std::size_t piece, action after_reply = [] {})
        : server_(pool), client_(clients), piece_(piece), after_reply_(std::move(after_reply)) {
        tcp::acceptor acceptor(clients, {asio::ip::address_v4::loopback(), 0});
        client_.connect(acceptor.local_endpoint());
        acceptor.accept(server_);
        client_.set_option(tcp::no_delay(true));
        read();
    }

    connection(const connection&) = delete;
    connection& operator=(const connection&) = delete;

    ~connection() {
        error_code ignored;
        client_.close(ignored);
        ended_.await_arrivals(1);
    }

    void send(const std::string& bytes) { asio::write(client_, asio::buffer(bytes)); }

    std::string receive() {
        await([this] { return client_.available() >= message_size; });
        std::string reply(message_size, '\0');
        asio::read(client_, asio::buffer(reply));
        return reply;
    }

private:
    void read() {
        const auto next_piece = [this](error_code error, std::size_t) { return error ? 0 : piece_; };
        asio::async_read(server_, asio::buffer(message_), next_piece, handler(&connection::reply));
    }

    void reply() { asio::async_write(server_, asio::buffer(message_), handler(&connection::replied)); }

    void replied() {
        after_reply_();
        read();
    }

    std::function<void(error_code, std::size_t)> handler(void (connection::*next)()) {
        return [this, next](error_code error, std::size_t) { error ? ended_.arrive() : (this->*next)(); };
    }

    tcp::socket server_;
    tcp::socket client_;
    std::size_t piece_;
    action after_reply_;
    std::string message_ = std::string(message_size, '\0');
    latch ended_;
};

std::string message(int number) {
    std::string text = std::to_string(number);
    text.resize(message_size, static_cast<char>('a' + number % 26));
    return text;
}

/// Each round has a message in flight on every connection, sent in two parts.
void check_echoes(std::list<connection>& connections, int rounds) {
    for (int round = 0; round < rounds; ++round) {
        const std::size_t cut = 1 + static_cast<std::size_t>(round) % (message_size - 1);
        int number = round;
        for (connection& each : connections) each.send(message(number++).substr(0, cut));
        number = round;
        for (connection& each : connections) each.send(message(number++).substr(cut));
        number = round;
        for (connection& each : connections) BOOST_REQUIRE_EQUAL(each.receive(), message(number++));
    }
}

void check_echoes_on_a_fresh_pool(std::size_t threads, int count, std::size_t piece) {
    asio::io_context clients;
    thread_pool pool(threads);
    std::list<connection> connections;
    for (int i = 0; i < count; ++i) connections.emplace_back(pool, clients, piece);
    check_echoes(connections, 50);
}

/// Puts a completion into the reactor, ready at once: that of a wait whose timer is destroyed.
void complete(thread_pool& pool, action handler) {
    asio::steady_timer timer(pool, 1h);
    timer.async_wait([handler = std::move(handler)](error_code) { handler(); });
}

/// The same from a worker, which is then awake and comes to it by polling.
void complete_in_a_poll(thread_pool& pool, const action& handler) {
    complete(pool, [&pool, handler] { complete(pool, handler); });
}

BOOST_AUTO_TEST_SUITE(completions)

BOOST_AUTO_TEST_CASE(many_connections_on_many_threads_get_every_reply) {
    for (int pools = 0; pools < 4; ++pools) check_echoes_on_a_fresh_pool(16, 32, message_size);
}

BOOST_AUTO_TEST_CASE(a_composed_read_gets_all_its_pieces) {
    // With one connection, no other event comes to rescue a continuation that was left behind.
    for (const std::size_t threads : {1U, 2U, 16U}) check_echoes_on_a_fresh_pool(threads, 1, 5);
}

BOOST_AUTO_TEST_CASE(other_sockets_are_served_while_completions_block) {
    latch held;
    asio::io_context clients;
    thread_pool pool(4);
    std::list<connection> blocked;
    std::list<connection> served;
    for (int i = 0; i < 3; ++i) {
        blocked.emplace_back(pool, clients, 5, held.holder());
        served.emplace_back(pool, clients, 5);
    }
    check_echoes(blocked, 1);
    held.await_arrivals(blocked.size());
    check_echoes(served, 20);
    held.open();
    check_echoes(blocked, 1);
}

BOOST_AUTO_TEST_CASE(what_a_completion_throws_is_reported_and_the_next_one_runs) {
    std::atomic<int> reported{0};
    options settings = fixed(1);
    settings.on_error = [&](const std::exception_ptr& thrown) { reported += holds<body_error>(thrown); };
    thread_pool pool(settings);
    for (int thrown = 1; thrown <= attempts; ++thrown) {
        complete_in_a_poll(pool, throwing());
        await([&] { return reported >= thrown; });
    }
    pool.join();
    BOOST_TEST(reported == attempts);
}

BOOST_AUTO_TEST_CASE(a_completion_may_destroy_the_pool) {
    for (int attempt = 0; attempt < attempts; ++attempt) {
        latch sent;
        std::atomic<bool> task_ran{false};
        std::atomic<bool> destroyed{false};
        auto pool = std::make_unique<thread_pool>(attempt % 2 == 0 ? 1U : 4U);
        asio::post(*pool, [&] {
            sent.arrive_and_wait();
            complete_in_a_poll(*pool, [&] {
                pool->execute([&] { task_ran = true; });
                pool.reset();
                destroyed = true;
            });
        });
        sent.open();
        await([&] { return destroyed.load(); });
        BOOST_TEST(task_ran);
    }
}

BOOST_AUTO_TEST_CASE(on_one_thread_completions_and_posts_keep_their_order) {
    constexpr std::size_t count = 300;
    std::vector<std::size_t> order;
    thread_pool pool(1);
    complete_in_a_poll(pool, [&] {
        for (std::size_t number = 0; number < count; ++number) {
            const action note = [&order, number] { order.push_back(number); };
            if (number < count / 3)
                asio::post(pool, note);
            else
                complete(pool, note);
        }
    });
    pool.join();
    BOOST_TEST(order.size() == count);
    BOOST_TEST(std::ranges::is_sorted(order));
}

BOOST_AUTO_TEST_CASE(the_destructor_does_not_wait_for_an_endless_chain_of_completions) {
    for (int attempt = 0; attempt < attempts; ++attempt) {
        std::atomic<int> links{0};
        const clock::time_point give_up = clock::now() + failure_timeout;
        action link;
        {
            thread_pool pool(1);
            link = [&] {
                ++links;
                if (clock::now() < give_up) complete(pool, link);
            };
            link();
            await([&] { return links > 100; });
        }
        BOOST_REQUIRE(clock::now() < give_up);
    }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
