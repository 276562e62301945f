#pragma once

#include <bellows/options.hpp>
#include <bellows/prometheus.hpp>

#include <sstream>
#include <string>

namespace bellows::test {

using namespace std::chrono_literals;

/// A snapshot in which every number differs, so that none can be written in another's place.
struct sample : pool_stats {
    sample() {
        std::size_t next = 1000;
        for (std::size_t* field : {&threads, &active, &idle_threads, &core_threads, &max_threads,
                                   &largest_threads, &queued_handlers, &scheduled, &queued, &waiters})
            *field = next++;
        for (std::uint64_t* field :
             {&completed_handlers, &submitted, &completed, &caller_ran, &failed, &timed_out, &rejected,
              &rejected_saturated, &rejected_shut_down, &rejected_no_thread, &discarded, &evicted, &expired,
              &cancelled, &stopped})
            *field = next++;
        name = "db";
        capacity = unbounded;
        oldest_queued = 1500ms;
        longest_running = {{"report", 12s, true}, {"report", 2s}, {"", 250us}};
        wait_time = histogram{.buckets = {2, 0, 1}, .count = 3, .sum = 5us};

        lane_stats& lane = lanes.emplace_back();
        lane.name = "slow";
        lane.active = 3;
        lane.max_running = 8;
        lane.capacity = 100;
    }

    std::string printed() const { return (std::ostringstream() << *this).str(); }

    std::string metrics() const {
        std::ostringstream out;
        write_prometheus(out, *this);
        return out.str();
    }
};

} // namespace bellows::test
