#include "stress/watchdog.hpp"

#include "stress/settings.hpp"
#include "support/waiting.hpp"

#include <boost/test/unit_test.hpp>

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#if BELLOWS_TEST_SANITIZED
#include <sanitizer/common_interface_defs.h>
#endif

namespace bellows::test {
namespace {

std::array<char, 1024> last_words{};

void say_last_words() {
    [[maybe_unused]] const auto written =
        write(STDERR_FILENO, last_words.data(), std::strlen(last_words.data()));
}

/// Takes over from Boost.Test, whose handler jumps to the test's thread from whichever one has failed.
void on_fatal_signal(int number) {
    say_last_words();
    static_cast<void>(std::signal(number, SIG_DFL));
    static_cast<void>(std::raise(number));
}

} // namespace

watchdog::watchdog() {
    now_doing(boost::unit_test::framework::current_test_case().full_name());
    static_cast<void>(std::signal(SIGABRT, on_fatal_signal));
#if BELLOWS_TEST_SANITIZED
    __sanitizer_set_death_callback(say_last_words);
#else
    static_cast<void>(std::signal(SIGSEGV, on_fatal_signal));
#endif
    thread_ = std::thread([this] { watch(); });
}

watchdog::~watchdog() {
    {
        const std::lock_guard lock(mutex_);
        dismissed_ = true;
    }
    dismissal_.notify_one();
    thread_.join();
    last_words.front() = '\0';
}

void watchdog::now_doing(const std::string& activity) {
    const std::lock_guard lock(mutex_);
    // Later than the tests' own waits, which can say where they gave up.
    deadline_ = std::chrono::steady_clock::now() + failure_timeout + std::chrono::seconds(5);
    static_cast<void>(std::snprintf(last_words.data(), last_words.size(), "died in %s\n", activity.c_str()));
}

void watchdog::watch() {
    std::unique_lock lock(mutex_);
    while (!dismissed_) {
        const auto deadline = deadline_;
        if (std::chrono::steady_clock::now() >= deadline) hung(std::source_location::current());
        dismissal_.wait_until(lock, deadline);
    }
}

} // namespace bellows::test
