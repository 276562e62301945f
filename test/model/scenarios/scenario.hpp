#pragma once

// What every scenario needs. A scenario keeps its own counts on its stack, where they are neither checked for
// races nor order anything, so watching an execution cannot hide a fault in it.

#include "checker/simulation.hpp"

#include <array>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

namespace bellows::model {

struct scenario {
    std::string_view name;
    void (*body)();
};

inline std::vector<scenario> scenarios;

#define BELLOWS_SCENARIO(name)                                                                               \
    void name();                                                                                             \
    [[maybe_unused]] const scenario name##_entry = scenarios.emplace_back(scenario{#name, &name});           \
    void name()

template <class T>
T one_of(std::initializer_list<T> choices) {
    return choices.begin()[choose(static_cast<unsigned>(choices.size()))];
}

/// Runs each on a thread of its own, and joins them.
inline void in_parallel(std::initializer_list<std::function<void()>> bodies) {
    std::array<bool, most_threads> ended{};
    for (std::size_t index = 0; index < bodies.size(); ++index) {
        spawn([&, index] {
            bodies.begin()[index]();
            release(&ended[index]);
            ended[index] = true;
            wake_all(&ended[index]);
        });
    }
    for (std::size_t index = 0; index < bodies.size(); ++index) {
        while (!ended[index]) sleep_on(&ended[index]);
        acquire(&ended[index]);
    }
}

/// A number that threads can wait for.
class counter {
public:
    unsigned value() const { return value_; }

    void add() {
        ++value_;
        wake_all(this);
    }

    /// A wait that nothing ends is reported as a deadlock, or as a livelock if a timer keeps ticking.
    void await(unsigned least = 1) const {
        while (value_ < least) sleep_on(this);
    }

private:
    unsigned value_ = 0;
};

} // namespace bellows::model
