#include "trace.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <initializer_list>
#include <istream>

namespace bellows::test::jdk {
namespace {

/// Reads a trace line by line and field by field. Nothing may be missing, out of order or left over.
class reader {
public:
    explicit reader(std::istream& in) : in_(in) {}

    std::size_t line() const { return line_; }

    [[noreturn]] void fail(const std::string& fault) const { throw bad_trace(line_, fault); }

    void begin_record(const std::string& type) {
        ++line_;
        if (!std::getline(in_, text_))
            fail(line_ == 1 ? "the trace is empty" : "the trace is truncated: expected another " + type);
        rest_ = text_;
        if (in_.eof()) fail("the trace is truncated: the line has no end");
        if (next_word() != type) fail("expected a line that begins with '" + type + "'");
    }

    void end_record() const {
        if (!rest_.empty()) fail("unexpected text after the last field");
    }

    void end_trace() {
        ++line_;
        if (std::getline(in_, text_)) fail("unexpected text after the last scenario");
    }

    std::string text(std::string_view key) {
        const std::string prefix = std::string(key) + '=';
        const std::string_view word = next_word();
        if (!word.starts_with(prefix) || word == prefix) fail("expected '" + prefix + "' and a value");
        return std::string(word.substr(prefix.size()));
    }

    int number(std::string_view key, int lowest, int highest = INT_MAX) {
        const std::string digits = text(key);
        int value = 0;
        const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
        if (error != std::errc() || *end != '\0' || value < lowest || value > highest)
            fail(std::string(key) + " must be a number from " + std::to_string(lowest) + " to " +
                 std::to_string(highest) + ", not '" + digits + "'");
        return value;
    }

    std::size_t size(std::string_view key, int lowest, int highest = INT_MAX) {
        return static_cast<std::size_t>(number(key, lowest, highest));
    }

    /// The enumerator at the position of the value in `names`.
    template <class Enum>
    Enum choice(std::string_view key, std::initializer_list<std::string_view> names) {
        const std::string name = text(key);
        const auto* const found = std::ranges::find(names, name);
        if (found == names.end()) fail("unknown " + std::string(key) + " '" + name + "'");
        return static_cast<Enum>(found - names.begin());
    }

private:
    std::string_view next_word() {
        const std::string_view word = rest_.substr(0, rest_.find(' '));
        rest_.remove_prefix(std::min(word.size() + 1, rest_.size()));
        return word;
    }

    std::istream& in_;
    std::size_t line_ = 0;
    std::string text_;
    std::string_view rest_;
};

void read_queue(reader& in, options& settings) {
    enum class kind : std::uint8_t { unbounded, bounded, handoff, priority };
    const auto queue = in.choice<kind>("queue", {"unbounded", "bounded", "handoff", "priority"});
    const std::size_t capacity = queue == kind::bounded ? in.size("capacity", 1) : in.size("capacity", 0, 0);
    settings.capacity = queue == kind::bounded || queue == kind::handoff ? capacity : unbounded;
    settings.queue = queue == kind::priority ? queue_kind::priority : queue_kind::segmented;
}

saturation_policy read_policy(reader& in) {
    const auto index = in.choice<std::size_t>(
        "policy", {"abort", "caller_runs", "discard", "discard_oldest", "discard_oldest_n"});
    const std::array<saturation_policy, 5> policies{abort_policy{}, caller_runs_policy{}, discard_policy{},
                                                    discard_oldest_policy{},
                                                    discard_oldest_n_policy{in.size("n", 0)}};
    return policies.at(index);
}

step read_step(reader& in) {
    in.begin_record("step");
    step result{.line = in.line()};
    result.input.op =
        in.choice<operation>("op", {"submit", "finish", "prestart_one", "prestart_all", "set_core", "set_max",
                                    "remove", "expire", "shutdown", "shutdown_now"});
    result.input.arg = in.number("arg", -1);
    result.input.priority = in.number("priority", 0);
    for (const observed_field& field : observed_fields) result.expected.*field.value = in.text(field.name);
    in.end_record();
    return result;
}

scenario read_scenario(reader& in) {
    constexpr int most_threads = thread_limit;
    in.begin_record("scenario");
    scenario result{.id = in.number("id", 1)};
    const int core = in.number("core", 0, most_threads);
    result.settings.core_threads = core;
    result.settings.max_threads = in.size("max", std::max(core, 1), most_threads);
    read_queue(in, result.settings);
    result.settings.on_saturation = read_policy(in);
    result.settings.core_timeout = in.number("core_timeout", 0, 1) == 1;
    const std::size_t steps = in.size("steps", 1);
    in.end_record();

    while (result.steps.size() < steps) result.steps.push_back(read_step(in));
    return result;
}

} // namespace

std::vector<scenario> read_trace(std::istream& text) {
    reader in(text);
    in.begin_record("trace");
    if (in.text("version") != "1") in.fail("only version 1 of the format is known");
    in.text("seed");
    const std::size_t count = in.size("scenarios", 0);
    if (count == 0) in.fail("the trace is empty: it has no scenario");
    in.end_record();

    std::vector<scenario> scenarios;
    while (scenarios.size() < count) scenarios.push_back(read_scenario(in));
    in.end_trace();
    return scenarios;
}

} // namespace bellows::test::jdk
