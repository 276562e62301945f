#pragma once

// Seeing what the library did: the order of events, what a call threw, and how long it took at least.

#include <bellows/duration.hpp>
#include <bellows/error.hpp>

#include <boost/test/unit_test.hpp>

#include <array>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace bellows {

inline std::ostream& boost_test_print_type(std::ostream& out, errc code) {
    return out << make_error_code(code).message();
}

namespace test {

using namespace std::chrono_literals;

/// Limits that have passed before they begin.
inline const std::array<duration, 4> no_time{0s, -1ns, std::chrono::nanoseconds::min(),
                                             std::chrono::hours::min()};

/// Events from any thread, as words in the order in which they happened.
class journal {
public:
    void add(std::string_view word) {
        const std::lock_guard lock(mutex_);
        text_.append(text_.empty() ? "" : " ").append(word);
    }

    /// A task that adds `word`.
    std::function<void()> entry(std::string word) {
        return [this, word = std::move(word)] { add(word); };
    }

    /// An `on_error` that adds each exception's message.
    std::function<void(std::exception_ptr)> errors() {
        return [this](const std::exception_ptr& thrown) {
            try {
                std::rethrow_exception(thrown);
            } catch (const std::exception& error) {
                add(error.what());
            }
        };
    }

    std::string text() {
        const std::lock_guard lock(mutex_);
        return text_;
    }

private:
    std::mutex mutex_;
    std::string text_;
};

inline const std::function<void()> nothing = [] {};

/// A task that does `first` and then returns `value`.
inline std::function<int()> returning(int value, std::function<void()> first = nothing) {
    return [value, first = std::move(first)] { return first(), value; };
}

/// A task that throws `std::runtime_error`.
inline std::function<void()> throwing(const char* message) {
    return [message] { throw std::runtime_error(message); };
}

/// A task that does nothing, and calls `farewell` when its last copy is destroyed.
inline std::function<void()> on_destruction(std::function<void()> farewell) {
    return [capture = std::shared_ptr<void>(nullptr, [farewell](void*) { farewell(); })] {};
}

/// The code of the `system_error` that `call` throws; empty if it returns.
inline error_code error_from(const std::function<void()>& call) {
    try {
        call();
    } catch (const boost::system::system_error& error) {
        return error.code();
    }
    return {};
}

/// The message of the `Exception` that `call` throws; empty if it returns.
template <class Exception = std::runtime_error>
std::string message_from(const std::function<void()>& call) {
    try {
        call();
    } catch (const Exception& error) {
        return error.what();
    }
    return {};
}

inline boost::test_tools::predicate_result contains(std::string_view text, std::string_view part) {
    boost::test_tools::predicate_result found(text.find(part) != std::string_view::npos);
    found.message() << "looked for <" << part << "> in <" << text << '>';
    return found;
}

inline clock::duration time_of(const std::function<void()>& call) {
    const clock::time_point start = clock::now();
    call();
    return clock::now() - start;
}

} // namespace test
} // namespace bellows
