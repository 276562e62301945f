#pragma once

// Descriptors for tests that talk to another process. No read waits for ever.

#include "support/waiting.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace bellows::test {

template <class Result>
Result checked(Result result, const char* call) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), call);
    return result;
}

class descriptor {
public:
    explicit descriptor(int number) noexcept : number_(number) {}
    descriptor(descriptor&& other) noexcept
        : number_(std::exchange(other.number_, -1)), unread_(std::move(other.unread_)) {}

    ~descriptor() {
        if (number_ >= 0) ::close(number_);
    }

    int number() const noexcept { return number_; }

    /// Up to and including `end`.
    std::string read_through(std::string_view end) {
        while (unread_.find(end) == std::string::npos) require_more();
        return read(unread_.find(end) + end.size());
    }

    std::string read(std::size_t size) {
        while (unread_.size() < size) require_more();
        std::string text = unread_.substr(0, size);
        unread_.erase(0, size);
        return text;
    }

    /// Until the other end closes.
    std::string read_to_end() {
        while (read_more()) {
        }
        return std::exchange(unread_, {});
    }

private:
    bool read_more() {
        pollfd wanted{.fd = number_, .events = POLLIN, .revents = 0};
        const auto limit = static_cast<int>(std::chrono::milliseconds(failure_timeout).count());
        if (checked(::poll(&wanted, 1, limit), "poll") == 0)
            throw std::runtime_error("gave up waiting for input after '" + unread_ + "'");
        std::array<char, 4096> block{};
        const ssize_t size = checked(::read(number_, block.data(), block.size()), "read");
        unread_.append(block.data(), static_cast<std::size_t>(size));
        return size > 0;
    }

    void require_more() {
        if (!read_more()) throw std::runtime_error("the input ended after '" + unread_ + "'");
    }

    int number_;
    std::string unread_;
};

} // namespace bellows::test
