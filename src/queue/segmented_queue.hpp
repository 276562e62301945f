#pragma once

#include "platform/waiting.hpp"
#include "queue/segment.hpp"

#include <cstdint>
#include <functional>
#include <optional>

namespace bellows::detail {

/// What a sweep over a queue does with an item.
enum class sweep_step : std::uint8_t {
    keep,
    removed, ///< The visitor has moved the item out.
    stop,    ///< Keep it and all behind it.
};

using sweep_visitor = std::function<sweep_step(work& item, clock::time_point stamp)>;

/// An unbounded first-in-first-out queue for any number of producers and consumers.
///
/// Head and tail count positions. A thread claims a position by compare-and-swap, and only then touches its
/// segment, so a segment can be recycled as soon as its cells are released. The first position of each
/// segment stands for its header: a thread that arrives there takes a mutex and moves that end to the next
/// segment.
///
/// An item is in the queue from the moment its position is claimed, and its consumer waits for it to be
/// published. So the one sequentially consistent swap of the tail also orders the push against a worker that
/// is going to sleep, and publishing is the last that a producer does to the queue.
class segmented_queue {
public:
    /// A claimed item, still in its cell. The consumer ends its life, then releases the cell.
    struct claim {
        segment* home = nullptr;
        work* item = nullptr;
        clock::time_point stamp{};

        explicit operator bool() const noexcept { return item != nullptr; }
    };

    explicit segmented_queue(segment_store& store) noexcept : store_(store) {}
    segmented_queue(const segmented_queue&) = delete;
    segmented_queue& operator=(const segmented_queue&) = delete;

    /// It must hold no item, and every cell must have been released.
    ~segmented_queue();

    /// The caller must `fill` the cell without delay. Throws `std::bad_alloc`.
    [[gnu::always_inline]] claimed_cell push(clock::time_point stamp) {
        claimed_cell claimed{};
        return try_push(claimed, stamp) ? claimed : push_again(stamp);
    }

    /// Returns nothing if the queue is empty.
    [[gnu::always_inline]] claim pop(cell_releaser& releaser) noexcept {
        claim taken;
        const attempt first = try_pop(taken, releaser);
        return first == attempt::done ? taken : pop_again(first, releaser);
    }

    /// A hint that does not read the producers' cache line while there is a backlog.
    [[gnu::always_inline]] bool seems_empty() noexcept { return !is_visible(head_position()); }

    /// Whether consumers have taken all that they know of, so that the next look reads the producers' cache
    /// line.
    bool is_caught_up() const noexcept { return head_position() >= visible_.load(std::memory_order_relaxed); }

    /// Exact for a worker that has just announced that it will sleep: see `wake_state`.
    bool empty() const noexcept { return size() == 0; }

    /// Holes count until they are skipped.
    std::size_t size() const noexcept {
        const std::uint64_t head = cells_before(head_position());
        const std::uint64_t end = cells_before(end_position());
        return end > head ? end - head : 0;
    }

    /// Grows as items are taken.
    std::uint64_t head_position() const noexcept {
        return head_.load(std::memory_order_relaxed) & ~paused_bit;
    }

    /// Hides all later items from consumers, until `unseal`.
    void seal() noexcept { limit_.store(tail_.load(std::memory_order_relaxed), std::memory_order_relaxed); }
    bool is_sealed() const noexcept { return limit_.load(std::memory_order_relaxed) != no_limit; }
    void unseal() noexcept { limit_.store(no_limit, std::memory_order_relaxed); }

    /// Visits the items in order while consumers wait, and closes the gaps that the visitor leaves. Items
    /// must be movable. If the visitor throws, the sweep ends as for `stop`.
    void sweep(const sweep_visitor& visit);

    /// The stamp of the first item, without pausing the consumers.
    std::optional<clock::time_point> first_stamp() noexcept;

private:
    enum class attempt : std::uint8_t { done, at_header, lost_race, hole };

    static constexpr std::uint64_t prefetch_distance = 8;
    static constexpr std::uint64_t paused_bit = std::uint64_t{1} << 63;
    static constexpr std::uint64_t no_limit = paused_bit - 1;

    static constexpr std::uint64_t cells_before(std::uint64_t position) noexcept {
        return position - (position + segment_slots - 1) / segment_slots;
    }

    static cell& cell_at(segment& home, std::uint64_t position) noexcept {
        return home.cells[position % segment_slots - 1];
    }

    static clock::time_point stamp_in(std::uint64_t word) noexcept {
        return clock::time_point(clock::duration(word >> 1));
    }

    [[gnu::always_inline]] static clock::time_point wait_for_publication(const cell& source,
                                                                         const segment& home) noexcept {
        // acquire, paired with claimed_cell::fill().
        const auto read = [&source] { return source.published.load(std::memory_order_acquire); };
        std::uint64_t word = read();
        if ((word & 1) != home.parity) [[unlikely]] {
            platform::spin_until([=, parity = home.parity] { return (read() & 1) == parity; });
            word = read();
        }
        return stamp_in(word);
    }

    [[gnu::always_inline]] attempt try_pop(claim& taken, cell_releaser& releaser) noexcept {
        // acquire, paired with the stores in leave_header() and sweep(): head_segment_ belongs to this head.
        std::uint64_t head = head_.load(std::memory_order_acquire);
        if (!is_visible(head & ~paused_bit)) return attempt::done;
        if (head % segment_slots == 0 || (head & paused_bit) != 0) [[unlikely]]
            return attempt::at_header;

        // acquire, paired with advance_head_segment(): reading a later segment makes the swap below fail.
        segment& home = *head_segment_.load(std::memory_order_acquire);
        // acquire, paired with the last store of sweep(), which may have read this item and kept the head.
        if (!head_.compare_exchange_strong(head, head + 1, std::memory_order_acquire,
                                           std::memory_order_relaxed)) [[unlikely]]
            return attempt::lost_race;

        cell& source = cell_at(home, head);
        const clock::time_point stamp = wait_for_publication(source, home);
        if (source.item.empty()) [[unlikely]] {
            releaser.finished_with_cell_of(home);
            return attempt::hole;
        }
        taken = {&home, &source.item, stamp};
        return attempt::done;
    }

    [[gnu::always_inline]] bool try_push(claimed_cell& claimed, clock::time_point stamp) noexcept {
        // acquire, paired with the store in extend(): tail_segment_ belongs to this tail.
        std::uint64_t tail = tail_.load(std::memory_order_acquire);
        if (tail % segment_slots == 0) [[unlikely]]
            return false;
        // acquire, paired with extend(): reading a later segment makes the swap below fail.
        segment& home = *tail_segment_.load(std::memory_order_acquire);
        // seq_cst, paired with end_position() in a worker going to sleep. Either that worker sees this item,
        // or this producer's next look at the wake_state sees that worker.
        if (!tail_.compare_exchange_strong(tail, tail + 1, std::memory_order_seq_cst,
                                           std::memory_order_relaxed)) [[unlikely]]
            return false;

        cell& target = cell_at(home, tail);
        target.item.clear();
        // The next swap of the tail waits for this cell's write, and each cell's line was last a consumer's.
        if (tail % segment_slots + prefetch_distance < segment_slots) [[likely]]
            platform::prefetch_for_write(&target + prefetch_distance);
        claimed = {&target, static_cast<std::uint64_t>(stamp.time_since_epoch().count()) << 1 | home.parity};
        return true;
    }

    [[gnu::always_inline]] std::uint64_t end_position() const noexcept {
        // seq_cst, paired with try_push(). It also acquires the links between segments from extend().
        return std::min(tail_.load(std::memory_order_seq_cst), limit_.load(std::memory_order_relaxed));
    }

    [[gnu::always_inline]] bool is_visible(std::uint64_t position) noexcept {
        // acquire and release, paired with each other: they pass on what end_position() acquired.
        if (position < visible_.load(std::memory_order_acquire)) return true;
        const std::uint64_t end = end_position();
        if (position >= end) return false;
        visible_.store(end, std::memory_order_release);
        return true;
    }

    [[gnu::noinline]] claimed_cell push_again(clock::time_point stamp);
    [[gnu::noinline]] claim pop_again(attempt failed, cell_releaser& releaser) noexcept;
    void extend();
    void leave_header() noexcept;
    void leave_header_locked() noexcept;
    void advance_head_segment() noexcept;

    alignas(platform::cache_line) platform::atomic<std::uint64_t> tail_{0};
    platform::atomic<segment*> tail_segment_{nullptr};

    alignas(platform::cache_line) platform::atomic<std::uint64_t> head_{0};
    platform::atomic<segment*> head_segment_{nullptr};
    platform::atomic<std::uint64_t> visible_{0}; ///< A value that the tail has had.
    platform::atomic<std::uint64_t> limit_{no_limit};

    alignas(platform::cache_line) segment_store& store_;
    segment* first_segment_ = nullptr;
    platform::mutex tail_mutex_;
    platform::mutex head_mutex_;
};

} // namespace bellows::detail
