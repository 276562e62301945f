#pragma once

// A trace of the JDK's ThreadPoolExecutor, as trace-format.md describes it.

#include <bellows/options.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bellows::test::jdk {

enum class operation : std::uint8_t {
    submit,
    finish,
    prestart_one,
    prestart_all,
    set_core,
    set_max,
    remove,
    expire,
    shutdown,
    shutdown_now,
};

struct action {
    operation op = operation::submit;
    int arg = 0;
    int priority = 0;
};

/// What a step led to, in the words of the trace.
struct observation {
    std::string outcome{}, state{}, pool{}, largest{}, completed{};
    std::string running{}, queued{}, dropped{}, returned{}, interrupted{};
};

struct observed_field {
    std::string_view name;
    std::string observation::* value;
};

/// In the order of a step's line.
inline constexpr std::array<observed_field, 10> observed_fields{{
    {"outcome", &observation::outcome},
    {"state", &observation::state},
    {"pool", &observation::pool},
    {"largest", &observation::largest},
    {"completed", &observation::completed},
    {"running", &observation::running},
    {"queued", &observation::queued},
    {"dropped", &observation::dropped},
    {"returned", &observation::returned},
    {"interrupted", &observation::interrupted},
}};

struct step {
    std::size_t line = 0;
    action input{};
    observation expected{};
};

struct scenario {
    int id = 0;

    /// The sizes, capacity and policy. The queue is `priority`, or else `segmented` for any FIFO.
    options settings{};

    std::vector<step> steps{};
};

class bad_trace : public std::runtime_error {
public:
    bad_trace(std::size_t line, const std::string& fault)
        : runtime_error("line " + std::to_string(line) + ": " + fault) {}
};

/// Throws `bad_trace` unless the text is a whole trace with something to compare.
std::vector<scenario> read_trace(std::istream& in);

} // namespace bellows::test::jdk
