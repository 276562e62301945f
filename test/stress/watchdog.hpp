#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace bellows::test {

/// Ends the process when a test makes no progress. However the process dies meanwhile, it first prints what
/// was going on. One may exist at a time.
class watchdog {
public:
    watchdog();
    ~watchdog();

    /// Starts the time limit again.
    void now_doing(const std::string& activity);

private:
    void watch();

    std::mutex mutex_;
    std::condition_variable dismissal_;
    std::chrono::steady_clock::time_point deadline_;
    bool dismissed_ = false;
    std::thread thread_;
};

} // namespace bellows::test
