#pragma once

#include "platform/system.hpp"
#include "queue/sizes.hpp"

#include <bellows/detail/queue/cell.hpp>

#include <array>
#include <cstdint>

namespace bellows::detail {

struct segment {
    /// Cells not yet released, plus one until the queue's head has moved on to `next`.
    platform::atomic<std::uint64_t> holds{0};
    std::uint64_t parity = 0;
    segment* next = nullptr;
    std::array<cell, segment_slots - 1> cells;
};

/// The spare segments of one pool. It must outlive its queues.
class segment_store {
public:
    segment_store() = default;
    segment_store(const segment_store&) = delete;
    segment_store& operator=(const segment_store&) = delete;
    ~segment_store() { trim(0); }

    /// Throws `std::bad_alloc`.
    segment& acquire();

    /// Drops `count` holds on `used`, and takes it back if they were the last.
    void release(segment& used, std::uint64_t count) noexcept;

    /// Gives the spares beyond `keep` back to the system.
    void trim(std::size_t keep = idle_reserve) noexcept;

    /// For a segment that its queue never released.
    static void destroy(segment& unused) noexcept;

private:
    /// What an idle pool keeps, so that ordinary bursts allocate nothing: 1 MiB.
    static constexpr std::size_t idle_reserve = 16;

    segment* take_spare() noexcept;

    platform::mutex mutex_;
    segment* spares_ = nullptr;
    platform::atomic<std::size_t> spare_count_{0};
};

/// One consumer's finished cells. It releases them a segment at a time, so that taking an item writes no
/// shared counter but the queue's head.
class cell_releaser {
public:
    explicit cell_releaser(segment_store& store) noexcept : store_(store) {}
    cell_releaser(const cell_releaser&) = delete;
    cell_releaser& operator=(const cell_releaser&) = delete;
    ~cell_releaser() { flush(); }

    void finished_with_cell_of(segment& home) noexcept {
        if (&home != segment_) [[unlikely]] {
            flush();
            segment_ = &home;
        }
        ++count_;
    }

    void flush() noexcept {
        if (segment_) store_.release(*segment_, count_);
        segment_ = nullptr;
        count_ = 0;
    }

private:
    segment_store& store_;
    segment* segment_ = nullptr;
    std::uint64_t count_ = 0;
};

} // namespace bellows::detail
