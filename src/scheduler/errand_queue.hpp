#pragma once

#include "platform/waiting.hpp"

#include <bellows/detail/scheduler/errand.hpp>

#include <utility>

namespace bellows::detail {

/// Errands, first in, first out.
class errand_queue {
public:
    void push(errand& item) noexcept {
        const std::unique_lock lock = platform::lock_briefly(mutex_);
        item.next_errand_ = nullptr;
        (first_ ? last_->next_errand_ : first_) = &item;
        last_ = &item;
        // seq_cst, paired with empty(): see `wake_state`.
        size_.fetch_add(1, std::memory_order_seq_cst);
    }

    errand* pop() noexcept {
        const std::unique_lock lock = platform::lock_briefly(mutex_);
        if (!first_) return nullptr;
        size_.fetch_sub(1, std::memory_order_relaxed);
        return std::exchange(first_, first_->next_errand_);
    }

    // seq_cst, paired with push().
    bool empty() const noexcept { return size_.load(std::memory_order_seq_cst) == 0; }

    /// How many threads the errands could keep busy, counted up to `enough`.
    std::size_t width(std::size_t enough) noexcept {
        const std::lock_guard lock(mutex_);
        std::size_t total = 0;
        for (const errand* each = first_; each && total < enough; each = each->next_errand_)
            total += each->width();
        return total;
    }

private:
    alignas(platform::cache_line) platform::atomic<std::size_t> size_{0};
    platform::mutex mutex_;
    errand* first_ = nullptr;
    errand* last_ = nullptr;
};

} // namespace bellows::detail
