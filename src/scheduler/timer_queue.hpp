#pragma once

#include <bellows/duration.hpp>

#include <boost/intrusive/list.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace bellows::detail {

/// Something to do at a time.
class timer : public boost::intrusive::list_base_hook<> {
public:
    /// Called under no lock, by whoever has taken it from its queue.
    virtual void fire() noexcept = 0;

    /// For whoever guards the queue that it is in. A time that had passed may read a little later.
    clock::time_point due() const noexcept { return clock::time_point(clock::duration(due_)); }

protected:
    timer() = default;
    ~timer() = default;

private:
    friend class timer_queue;
    std::uint64_t due_ = 0;
};

/// Timers in order of time, as a radix heap. Most deadlines are cancelled long before they come, so adding
/// and removing take constant time, touch no other timer's memory but a neighbour's, and never allocate.
/// Timers are sorted only as their time draws near.
///
/// A timer lies in the bucket numbered for the highest bit in which its time differs from `base_`.
class timer_queue {
public:
    using timer_list = boost::intrusive::list<timer, boost::intrusive::constant_time_size<false>>;

    void insert(timer& entry, clock::time_point due) noexcept {
        entry.due_ = std::max(ticks(due), base_);
        file(entry);
    }

    void erase(timer& entry) noexcept {
        const unsigned index = bucket_of(entry);
        timer_list& timers = buckets_[index].timers;
        timers.erase(timers.iterator_to(entry));
        if (timers.empty()) occupied_ &= ~(std::uint64_t{1} << index);
    }

    /// When to call `pop_due`. It may be the time of a timer that has been erased.
    clock::time_point next_look() const noexcept {
        if (occupied_ == 0) return never;
        return clock::time_point(clock::duration(buckets_[first_bucket()].earliest));
    }

    /// Removes the earliest timer, if it is due. Equal times keep their order.
    timer* pop_due(clock::time_point now) noexcept {
        while (next_look() <= now) {
            const unsigned index = first_bucket();
            if (index == 0) {
                timer& due = buckets_[0].timers.front();
                erase(due);
                return &due;
            }
            // The other buckets keep their numbers, and this one's timers all move to lower ones.
            base_ = buckets_[index].earliest;
            occupied_ &= ~(std::uint64_t{1} << index);
            buckets_[index].timers.clear_and_dispose([this](timer* each) { file(*each); });
        }
        return nullptr;
    }

    /// Removes the timers that satisfy `is_chosen`, and returns them in order of time.
    template <class Predicate>
    timer_list extract_if(Predicate is_chosen) noexcept {
        timer_list chosen;
        for (bucket& each : buckets_) {
            for (auto next = each.timers.begin(); next != each.timers.end();) {
                timer& entry = *next++;
                if (!is_chosen(entry)) continue;
                erase(entry);
                chosen.push_back(entry);
            }
        }
        chosen.sort([](const timer& a, const timer& b) { return a.due_ < b.due_; });
        return chosen;
    }

private:
    struct bucket {
        timer_list timers;
        std::uint64_t earliest = 0; ///< Of those it has held since it was last empty.
    };

    static std::uint64_t ticks(clock::time_point time) noexcept {
        return static_cast<std::uint64_t>(std::max<clock::rep>(time.time_since_epoch().count(), 0));
    }

    unsigned bucket_of(const timer& entry) const noexcept {
        return static_cast<unsigned>(std::bit_width(entry.due_ ^ base_));
    }

    unsigned first_bucket() const noexcept { return static_cast<unsigned>(std::countr_zero(occupied_)); }

    void file(timer& entry) noexcept {
        const unsigned index = bucket_of(entry);
        bucket& home = buckets_[index];
        home.earliest = home.timers.empty() ? entry.due_ : std::min(home.earliest, entry.due_);
        home.timers.push_back(entry);
        occupied_ |= std::uint64_t{1} << index;
    }

    std::uint64_t base_ = 0; ///< No timer is earlier, and it has passed.
    std::uint64_t occupied_ = 0;
    std::array<bucket, 64> buckets_;
};

} // namespace bellows::detail
