#pragma once

#include <bellows/detail/config.hpp>
#include <bellows/detail/platform/block_cache.hpp>
#include <bellows/detail/platform/sync.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <cstdint>

namespace bellows::detail {

/// Where a task with an identity is. Whoever moves it out of a phase owns what that phase held: its place in
/// the queue and its callable. That is why a task ends exactly once.
enum class phase : std::uint8_t {
    outside,     ///< Not offered yet, or scheduled and not yet due.
    waiting,     ///< Suspended at a door for room.
    queued,      ///< Holds a place in a queue.
    assigned,    ///< Given to a thread that is starting for it.
    handed_back, ///< Returned by `shutdown_now`; it has no pool any more.
    running,
    done,
};

/// The part of a task that a queue needs. A task that is cancelled or run out of turn leaves a dead cell
/// behind, which the queue recognises by the phase.
class BELLOWS_DECL task_node : public block_allocated {
public:
    task_node(const task_node&) = delete;
    task_node& operator=(const task_node&) = delete;

    // acquire, paired with advance(): whoever sees a phase sees what was done to the task before it.
    phase current_phase() const noexcept { return phase_of(state_.load(std::memory_order_acquire)); }

    /// Fails if the task is not in `from`.
    bool advance(phase from, phase to) noexcept {
        std::uint32_t state = state_.load(std::memory_order_relaxed);
        while (phase_of(state) == from) {
            // acq_rel, paired with every other change of state_: the callable passes from each owner to the
            // next.
            if (state_.compare_exchange_weak(state, with_phase(state, to), std::memory_order_acq_rel,
                                             std::memory_order_relaxed))
                return true;
        }
        return false;
    }

    int priority() const noexcept { return priority_; }

    friend void intrusive_ptr_add_ref(task_node* node) noexcept {
        node->references_.fetch_add(1, std::memory_order_relaxed);
    }

    friend void intrusive_ptr_release(task_node* node) noexcept {
        // acq_rel, paired with the other releases: every use precedes the deletion.
        if (node->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete node;
    }

protected:
    static constexpr std::uint32_t phase_mask = 7;

    explicit task_node(int priority) noexcept : priority_(priority) {}
    virtual ~task_node() = default;

    static constexpr phase phase_of(std::uint32_t state) noexcept {
        return static_cast<phase>(state & phase_mask);
    }

    static constexpr std::uint32_t with_phase(std::uint32_t state, phase to) noexcept {
        return (state & ~phase_mask) | static_cast<std::uint32_t>(to);
    }

    /// The phase in the low bits; the others are the subclass's.
    platform::atomic<std::uint32_t> state_{0};

private:
    platform::atomic<std::uint32_t> references_{0};
    int priority_;
};

} // namespace bellows::detail
