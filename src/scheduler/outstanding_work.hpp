#pragma once

#include "scheduler/worker.hpp"

#include <cstdint>

namespace bellows::detail {

/// Asio's count of work guards and pending operations. Each worker keeps a share of its own and hands it in
/// before it sleeps, so the total is exact while every worker sleeps, which is the only time that it matters.
/// Every change of the total is seq_cst: see `bound`. Thread-safe.
class alignas(platform::cache_line) outstanding_work {
public:
    explicit outstanding_work(scheduler& pool) noexcept : pool_(pool) {}

    void started() noexcept;
    void finished() noexcept;

    void hand_in_share(worker& self) noexcept;

    // seq_cst, paired with started() and finished().
    bool exists() const noexcept { return total_.load(std::memory_order_seq_cst) > 0; }

    /// Whether some of it may need a worker at the reactor.
    bool may_be_io() const noexcept;

private:
    scheduler& pool_;
    alignas(platform::cache_line) platform::atomic<std::int64_t> total_{0};
};

} // namespace bellows::detail
