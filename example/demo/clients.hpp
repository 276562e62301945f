#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

namespace demo {

struct tally {
    int asked = 0;
    int served = 0;
    int refused = 0;

    int unanswered() const { return asked - served - refused; }
};

/// Clients of the server, each with a connection of its own and one request at a time. They act only during
/// `run_for` and `finish`, on the calling thread.
class clients {
public:
    explicit clients(std::uint16_t port);
    ~clients();

    /// Adds clients, or lets some leave once they have their answer.
    void set_count(int count);

    void run_for(std::chrono::milliseconds time);

    /// Stops asking, and waits for at most `patience` for the answers still due.
    void finish(std::chrono::milliseconds patience);

    tally total() const;

private:
    struct state;
    std::unique_ptr<state> state_;
};

} // namespace demo
