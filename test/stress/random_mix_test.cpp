// Random rounds for a fixed time: a few seconds, or BELLOWS_SOAK_SECONDS.
//
// A seed fixes a round's options and its drivers' choices, but not how the threads interleave. So
// BELLOWS_SEED plays that one round again and again for the whole time.

#include "stress/round.hpp"
#include "stress/settings.hpp"
#include "stress/watchdog.hpp"

#include <boost/test/unit_test.hpp>

#include <sched.h>

#include <iostream>
#include <random>

namespace bellows::test {
namespace {

constexpr std::uint64_t default_seconds = 5;

/// The part of the time that each shape gets.
constexpr std::array<double, shape_count> shares{0.55, 0.25, 0.1, 0.1};

/// Keeps this thread, and so those that it starts, on the CPU where it is.
class confinement {
public:
    confinement() {
        cpu_set_t here{};
        CPU_SET(static_cast<std::size_t>(sched_getcpu()), &here);
        BOOST_REQUIRE(sched_getaffinity(0, sizeof before_, &before_) == 0);
        BOOST_REQUIRE(sched_setaffinity(0, sizeof here, &here) == 0);
    }

    ~confinement() { sched_setaffinity(0, sizeof before_, &before_); }

private:
    cpu_set_t before_{};
};

class campaign : watchdog {
public:
    /// Plays at least one round, and stops the test at the first that fails.
    void play(double share, const std::function<std::uint64_t()>& next_seed) {
        const auto deadline = clock::now() + share * time_;
        do play(plan(next_seed()));
        while (clock::now() < deadline);
    }

    ~campaign() {
        std::cout << "stress: " << items_ << " items in " << cycles_ << " construct-and-destroy cycles\n";
    }

private:
    void play(const plan& decided) {
        const std::string description = decided.describe();
        now_doing(description);
        std::optional<confinement> confined;
        if (decided.form == shape::one_cpu) confined.emplace();

        const round::result found = round(decided).play();
        BOOST_TEST_REQUIRE(found.fault.empty(), found.fault << ", in " << description);
        items_ += found.items;
        ++cycles_;
    }

    const std::chrono::duration<double> time_{soak_seconds().value_or(default_seconds)};
    std::uint64_t items_ = 0;
    std::uint64_t cycles_ = 0;
};

} // namespace

BOOST_AUTO_TEST_SUITE(random_mix)

BOOST_AUTO_TEST_CASE(every_item_ends_exactly_once_and_the_stats_agree) {
    campaign rounds;
    if (const auto seed = seed_to_replay()) return rounds.play(1, [&] { return *seed; });

    std::uint64_t serial = std::random_device()();
    for (std::size_t form = 0; form < shape_count; ++form)
        rounds.play(shares[form], [&] { return ++serial * shape_count + form; });
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace bellows::test
