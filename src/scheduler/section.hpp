#pragma once

#include "scheduler/worker.hpp"

namespace bellows::detail {

/// A stretch under the scheduler's mutex. Its end draws the consequences of whatever changed, and then does,
/// unlocked, what must not be done under the mutex.
class section {
public:
    explicit section(scheduler& pool) noexcept;
    section(const section&) = delete;
    section& operator=(const section&) = delete;
    ~section() { end(); }

    /// Does nothing the second time.
    void end() noexcept;

    std::unique_lock<platform::mutex> lock;
    worker* to_unpark = nullptr;
    bool needs_supervisor = false;
    bool terminates = false;

private:
    scheduler& pool_;
};

} // namespace bellows::detail
