#pragma once

#include <bellows/detail/config.hpp>

#include <cstddef>

namespace bellows::detail {

/// Work that the library itself owes to a task it has accepted, such as running it for a lane or resuming its
/// waiter. Unlike a handler, an errand is queued without allocating and runs even after a stop.
class BELLOWS_DECL errand {
public:
    /// May destroy the errand or post it again.
    virtual void run_errand() = 0;

    /// How many threads it could keep busy.
    virtual std::size_t width() const noexcept { return 1; }

protected:
    errand() = default;
    ~errand() = default;

private:
    friend class errand_queue;
    errand* next_errand_ = nullptr;
};

/// If the calling thread is a worker that is publishing its task's result, has it run `item` next.
BELLOWS_DECL bool run_after_this_task(errand& item) noexcept;

/// Posts to the pool whose worker or supervisor is calling, if there is one and it is still serving.
BELLOWS_DECL bool post_errand_to_own_pool(errand& item) noexcept;

} // namespace bellows::detail
