#include <bellows/error.hpp>

#include <string>
#include <utility>

namespace bellows {
namespace {

// The identifiers let categories compare equal across copies of the library. Like Boost's own categories,
// these are never destroyed through their base.

class errors final : public boost::system::error_category {
public:
    constexpr errors() noexcept : error_category(0x6b1d'94e2'03c7'5fa8) {}

    const char* name() const noexcept override { return "bellows"; }

    std::string message(int value) const override {
        switch (std::in_range<std::uint8_t>(value) ? static_cast<errc>(value) : errc{}) {
        case errc::saturated: return "saturated: there is no room for the task";
        case errc::shut_down: return "shut down before the task could start";
        case errc::evicted: return "evicted from the queue to make room for a newer task";
        case errc::expired: return "expired: the task waited too long to start";
        case errc::cancelled: return "cancelled before the task started";
        case errc::timed_out: return "timed out while the task was running";
        case errc::no_thread: return "no thread could be started for the task";
        case errc::interrupted: return "interrupted while the task was running";
        case errc::threw: return "the task threw an exception";
        }
        return "unknown bellows error " + std::to_string(value);
    }
};

class conditions final : public boost::system::error_category {
public:
    constexpr conditions() noexcept : error_category(0xd27a'5c08'be41'9763) {}

    const char* name() const noexcept override { return "bellows.condition"; }

    std::string message(int) const override { return "the task never started"; }

    using error_category::equivalent;

    bool equivalent(const error_code& code, int group) const noexcept override {
        return group == static_cast<int>(condition::not_started) &&
               (code == errc::saturated || code == errc::shut_down || code == errc::evicted ||
                code == errc::expired || code == errc::cancelled || code == errc::no_thread);
    }
};

} // namespace

const boost::system::error_category& error_category() noexcept {
    static const errors category;
    return category;
}

const boost::system::error_category& condition_category() noexcept {
    static const conditions category;
    return category;
}

} // namespace bellows
