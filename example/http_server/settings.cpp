#include "settings.hpp"

#include <charconv>
#include <stdexcept>

namespace http_server {
namespace {

struct option {
    std::string name;
    std::string value;

    std::size_t number(std::size_t lowest, std::size_t highest) const {
        std::size_t result = 0;
        const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), result);
        if (error != std::errc() || *end != '\0' || result < lowest || result > highest)
            throw std::invalid_argument(name + " takes a number from " + std::to_string(lowest) + " to " +
                                        std::to_string(highest));
        return result;
    }

    std::chrono::milliseconds time() const {
        constexpr std::size_t one_day = 86'400'000;
        return std::chrono::milliseconds(number(1, one_day));
    }

    pool_kind pool() const {
        if (value == "bellows") return pool_kind::bellows;
        if (value == "asio") return pool_kind::asio;
        throw std::invalid_argument(name + " takes bellows or asio");
    }
};

void apply(const option& given, settings& to) {
    // clang-format off
    if      (given.name == "--address")  to.address = given.value;
    else if (given.name == "--port")     to.port = static_cast<std::uint16_t>(given.number(0, 65535));
    else if (given.name == "--database") to.database = given.value;
    else if (given.name == "--pool")     to.pool = given.pool();
    else if (given.name == "--threads")  to.threads = given.number(1, 1024);
    else if (given.name == "--capacity") to.capacity = given.number(0, 1'000'000);
    else if (given.name == "--max-wait") to.max_wait = given.time();
    else if (given.name == "--timeout")  to.timeout = given.time();
    else if (given.name == "--grace")    to.grace = given.time();
    else throw std::invalid_argument("unknown option " + given.name);
    // clang-format on
}

} // namespace

settings parse_settings(std::span<char* const> arguments) {
    settings result;
    for (; !arguments.empty(); arguments = arguments.subspan(2)) {
        if (arguments.size() == 1 || *arguments[1] == '\0')
            throw std::invalid_argument(std::string(arguments[0]) + " needs a value");
        apply({arguments[0], arguments[1]}, result);
    }
    return result;
}

} // namespace http_server
