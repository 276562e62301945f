// The example server as a client and an operator see it: a process, a port and a database file.

#include "http_client.hpp"
#include "process.hpp"

#include <boost/test/unit_test.hpp>

#include <fcntl.h>

#include <csignal>
#include <fstream>
#include <map>

namespace bellows::test {
namespace {

using flags = std::map<std::string, std::string>;

const std::string an_hour = "3600000";
const std::string oak_result = "{\"matches\":10000,";

/// No deadline passes unless the test sets one.
std::vector<std::string> command(const scratch_directory& directory, flags given) {
    given.insert({{"--port", "0"},
                  {"--database", directory / "products.db"},
                  {"--max-wait", an_hour},
                  {"--timeout", an_hour},
                  {"--grace", an_hour}});
    std::vector<std::string> words{BELLOWS_HTTP_SERVER};
    for (const auto& [name, value] : given) words.insert(words.end(), {name, value});
    return words;
}

class running_server {
public:
    explicit running_server(const flags& given = {})
        : process_(command(directory_, given)), greeting_(process_.output().read_through("\n")) {}

    const std::string& greeting() const { return greeting_; }
    std::string port() const { return std::to_string(std::stoi(greeting_.substr(greeting_.rfind(':') + 1))); }
    std::filesystem::path database() const { return directory_ / "products.db"; }

    http_client connect() const { return http_client(static_cast<std::uint16_t>(std::stoi(port()))); }

    /// Takes the lock that a writer would, so that every query blocks until `unlock_database`.
    void lock_database() {
        lock_.emplace(checked(::open(database().c_str(), O_RDWR | O_CLOEXEC), "open"));
        checked(::lockf(lock_->number(), F_LOCK, 0), "lockf");
    }

    void unlock_database() { lock_.reset(); }

    /// Sends a search, and returns its connection once the server has read it. The loop serves sockets in the
    /// order in which they became readable, so an answer to a later request shows that.
    http_client begin_search() const {
        http_client client = connect();
        client.get("/health");
        client.ask("/search/oak");
        connect().get("/health");
        return client;
    }

    void await_metric(const std::string& sample) const {
        http_client client = connect();
        await([&] { return client.get("/metrics").body.find('\n' + sample + '\n') != std::string::npos; });
    }

    void await_load(int running, int queued) const {
        const std::string lane = R"({pool="queries",lane="database"} )";
        await_metric("bellows_lane_active_tasks" + lane + std::to_string(running));
        await_metric(R"(bellows_active_threads{pool="queries"} )" + std::to_string(running));
        await_metric("bellows_queued_tasks" + lane + std::to_string(queued));
    }

    /// Returns once the server has acted on the signal, which closes the connections that are idle.
    void send_sigterm() const {
        http_client idle = connect();
        idle.get("/health");
        process_.send_signal(SIGTERM);
        BOOST_TEST(idle.is_closed_in_silence());
    }

    process::ending wait() { return process_.wait(); }

    /// A sanitizer's report would show here too.
    void check_clean_exit() {
        const auto [status, output] = wait();
        BOOST_TEST(status == 0);
        BOOST_TEST(output == "");
    }

    void stop() {
        send_sigterm();
        check_clean_exit();
    }

private:
    scratch_directory directory_;
    process process_;
    std::string greeting_;
    std::optional<descriptor> lock_;
};

void check_found_oak(const http_response& response) {
    BOOST_TEST(response.status == 200);
    BOOST_TEST(response.body.substr(0, oak_result.size()) == oak_result);
}

void check_refused(const http_response& response) {
    BOOST_TEST(response.status == 503);
    BOOST_TEST(response.header("Retry-After") == "1");
}

void check_start_fails(const flags& given, int expected_status, const std::string& reason) {
    const scratch_directory directory;
    const auto [status, output] = process(command(directory, given)).wait();
    BOOST_TEST(status == expected_status);
    BOOST_TEST(output.find(reason) != std::string::npos, "'" << reason << "' is in: " << output);
}

} // namespace

BOOST_AUTO_TEST_SUITE(http_server)

BOOST_AUTO_TEST_CASE(it_listens_on_loopback_by_default) {
    running_server server;
    BOOST_TEST(server.greeting() == "listening on http://127.0.0.1:" + server.port() + '\n');
    server.stop();
}

BOOST_AUTO_TEST_CASE(either_pool_answers_searches_on_one_connection) {
    for (const char* pool : {"bellows", "asio"}) {
        running_server server(flags{{"--pool", pool}});
        http_client client = server.connect();
        check_found_oak(client.get("/search/oak"));
        BOOST_TEST(client.get("/search/teak").body == "{\"matches\":0,\"lowest_price\":0}\n");
        BOOST_TEST(client.ask("/search/oak", "X-Request-Id: 17\r\n").answer().header("X-Request-Id") == "17");
        server.stop();
    }
}

BOOST_AUTO_TEST_CASE(a_database_that_exists_is_not_filled_again) {
    running_server first;
    first.stop();
    running_server second(flags{{"--database", first.database()}});
    check_found_oak(second.connect().get("/search/oak"));
    second.stop();
}

BOOST_AUTO_TEST_CASE(a_bad_request_gets_the_status_that_says_why) {
    running_server server;
    BOOST_TEST(server.connect().get("/nothing").status == 404);
    BOOST_TEST(server.connect().get("/search/").status == 400);
    BOOST_TEST(server.connect().get("/search/o'ak").status == 400);
    BOOST_TEST(server.connect().send("DELETE /health HTTP/1.1\r\n\r\n").answer().status == 405);
    BOOST_TEST(server.connect().send("not http\r\n\r\n").answer().status == 400);
    server.stop();
}

BOOST_AUTO_TEST_CASE(a_query_that_fails_gets_500) {
    running_server server;
    std::filesystem::remove(server.database());
    BOOST_TEST(server.connect().get("/search/oak").status == 500);
    server.stop();
}

BOOST_AUTO_TEST_CASE(with_every_worker_blocked_health_answers_and_a_search_beyond_capacity_gets_503) {
    running_server server({{"--threads", "3"}, {"--capacity", "2"}});
    server.lock_database();
    std::vector<http_client> accepted;
    while (accepted.size() < 5) accepted.push_back(server.begin_search());
    server.await_load(3, 2);

    check_refused(server.connect().get("/search/oak"));
    BOOST_TEST(server.connect().get("/health").status == 200);

    server.unlock_database();
    for (http_client& each : accepted) check_found_oak(each.answer());
    server.stop();
}

BOOST_AUTO_TEST_CASE(a_search_that_waits_too_long_gets_504_while_the_worker_is_still_blocked) {
    running_server server({{"--threads", "1"}, {"--max-wait", "200"}});
    server.lock_database();

    // On a slow machine a search that is to hold the worker may itself expire first.
    await([&] {
        server.begin_search();
        return server.connect().get("/metrics").body.find(R"(task="search")") != std::string::npos;
    });

    BOOST_TEST(server.connect().get("/search/oak").status == 504);
    server.unlock_database();
    server.stop();
}

BOOST_AUTO_TEST_CASE(a_search_that_runs_too_long_gets_504_and_frees_its_worker) {
    running_server server({{"--threads", "1"}, {"--timeout", "50"}});
    server.lock_database();
    BOOST_TEST(server.connect().get("/search/oak").status == 504);
    server.await_load(0, 0);
    server.stop();
}

BOOST_AUTO_TEST_CASE(a_client_that_leaves_early_does_no_harm) {
    running_server server(flags{{"--threads", "1"}});
    server.lock_database();
    server.begin_search();
    server.unlock_database();
    check_found_oak(server.connect().get("/search/oak"));
    server.stop();
}

BOOST_AUTO_TEST_CASE(promtool_accepts_the_metrics_of_a_busy_server) {
    running_server server(flags{{"--threads", "1"}});
    check_found_oak(server.connect().get("/search/oak"));
    server.await_load(0, 0);
    server.lock_database();
    const http_client running = server.begin_search();
    const http_client queued = server.begin_search();
    server.await_load(1, 1);

    const http_response metrics = server.connect().get("/metrics");
    BOOST_TEST(metrics.header("Content-Type") == "text/plain; version=0.0.4");
    BOOST_TEST(metrics.body.find("bellows_task_run_seconds_bucket{") != std::string::npos);
    BOOST_TEST(promtool_complaints(metrics.body) == "");
    server.unlock_database();
    server.stop();
}

BOOST_AUTO_TEST_CASE(on_sigterm_either_pool_finishes_the_accepted_requests) {
    for (const char* pool : {"bellows", "asio"}) {
        running_server server({{"--pool", pool}, {"--threads", "1"}});
        server.lock_database();
        std::array accepted{server.begin_search(), server.begin_search()};
        server.send_sigterm();

        server.unlock_database();
        for (http_client& each : accepted) {
            const http_response response = each.answer();
            check_found_oak(response);
            BOOST_TEST(response.header("Connection") == "close");
        }
        server.check_clean_exit();
    }
}

BOOST_AUTO_TEST_CASE(on_sigterm_requests_that_cannot_finish_in_time_get_503) {
    // Half of the grace period passes before the stop; the other half must suffice for the answers.
    running_server server({{"--threads", "1"}, {"--grace", "4000"}});
    server.lock_database();
    std::array accepted{server.begin_search(), server.begin_search()};
    server.await_load(1, 1);
    server.send_sigterm();

    for (http_client& each : accepted) check_refused(each.answer());
    server.check_clean_exit();
}

BOOST_AUTO_TEST_CASE(on_sigterm_a_query_that_cannot_be_stopped_does_not_outlast_the_grace_period) {
    running_server server({{"--pool", "asio"}, {"--grace", "100"}});
    server.lock_database();
    const http_client stuck = server.begin_search();
    server.send_sigterm();

    const auto [status, output] = server.wait();
    BOOST_TEST(status == 1);
    BOOST_TEST(output == "http_server: the grace period ended with requests unanswered\n");
}

BOOST_AUTO_TEST_CASE(a_bad_option_is_named) {
    check_start_fails({{"--threads", "0"}}, 2, "--threads takes a number from 1");
    check_start_fails({{"--port", "65536"}}, 2, "--port takes a number");
    check_start_fails({{"--timeout", "1s"}}, 2, "--timeout takes a number");
    check_start_fails({{"--pool", "other"}}, 2, "--pool takes bellows or asio");
    check_start_fails({{"--address", "1.2.3"}}, 2, "--address takes an IP address");
    check_start_fails({{"--database", ""}}, 2, "--database needs a value");
    check_start_fails({{"--colour", "red"}}, 2, "unknown option --colour");
}

BOOST_AUTO_TEST_CASE(it_does_not_start_on_a_port_in_use_or_a_file_that_is_no_database) {
    running_server first;
    check_start_fails({{"--port", first.port()}}, 1, "bind");
    first.stop();

    std::ofstream(first.database()) << "This is not a database.\n";
    check_start_fails({{"--database", first.database()}}, 1, "not a database");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace bellows::test
