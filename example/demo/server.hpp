#pragma once

#include <bellows/stats.hpp>

#include <cstdint>
#include <memory>

namespace demo {

/// A TCP server on a loopback port. To each line it answers "done " or "busy ", followed by that line.
class server {
public:
    server();
    ~server();

    std::uint16_t port() const;

    /// Of its pool, whose one lane runs the requests.
    bellows::pool_stats stats() const;

private:
    struct state;
    std::unique_ptr<state> state_;
};

} // namespace demo
