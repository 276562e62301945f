#pragma once

#include "posix.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <string>

namespace bellows::test {

struct http_response {
    int status = 0;
    std::string head{};
    std::string body{};

    /// Empty if absent. The name's case must match.
    std::string header(const std::string& name) const {
        const std::size_t found = head.find("\r\n" + name + ": ");
        if (found == std::string::npos) return {};
        const std::size_t start = head.find(' ', found) + 1;
        return head.substr(start, head.find('\r', start) - start);
    }
};

/// One connection to a port on loopback, with just enough HTTP for the example server.
class http_client {
public:
    explicit http_client(std::uint16_t port)
        : socket_(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")) {
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_port = htons(port);
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        checked(::connect(socket_.number(), reinterpret_cast<sockaddr*>(&address), sizeof address),
                "connect");
    }

    http_client& send(const std::string& bytes) {
        checked(::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL), "send");
        return *this;
    }

    http_client& ask(const std::string& path, const std::string& headers = {}) {
        return send("GET " + path + " HTTP/1.1\r\nHost: localhost\r\n" + headers + "\r\n");
    }

    http_response answer() {
        http_response response{.head = socket_.read_through("\r\n\r\n")};
        response.status = std::stoi(response.head.substr(response.head.find(' ')));
        response.body = socket_.read(std::stoul(response.header("Content-Length")));
        return response;
    }

    http_response get(const std::string& path) { return ask(path).answer(); }

    /// Waits for the server to close, and says whether it sent nothing more.
    bool is_closed_in_silence() { return socket_.read_to_end().empty(); }

private:
    descriptor socket_;
};

} // namespace bellows::test
