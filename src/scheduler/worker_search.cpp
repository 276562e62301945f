// What a worker does between running out of work and going to sleep.

#include "scheduler/worker_loop.hpp"

#include "platform/scope_exit.hpp"

namespace bellows::detail {
namespace {

using namespace std::chrono_literals;

/// Each look at a queue takes a cache line from its producer. After a batch of this many items, more are
/// probably on their way, and waiting for another batch is faster for both than taking them one by one.
constexpr std::uint64_t flood_batch = 3;
constexpr clock::duration flood_wait = 3us;

/// A producer fills a smaller queue sooner than that, and then it is the one who waits.
constexpr std::size_t least_flood_capacity = 64;

/// How often a spinner looks at the other workers' shards. A handler still there after this long is not about
/// to be taken by its owner.
constexpr clock::duration survey_period = 2us;

/// While another worker keeps feeding itself, each of its posts would wake a sleeper for nothing. A searcher
/// that dozes instead keeps it from doing so, and costs next to no CPU.
constexpr clock::duration doze_time = 50us;

/// A yield to a thread that computes lasts a time slice, during which producers rely on this searcher.
constexpr clock::duration costly_yield = 500us;
constexpr clock::duration pause_in_yielding = 2s;

} // namespace

worker_loop::search worker_loop::find_work() {
    if (!std::exchange(self_.searching, true)) pool_.wake().begin_search();
    if (!std::exchange(self_.has_seat, true)) tasks_.lend_seats();

    const clock::time_point now = platform::now();
    const std::uint64_t batch = std::exchange(items_since_idle_, 0);
    if (batch > 0) idle_since_ = now;
    last_clock_ = now;
    if (poll_one(now) || (batch < flood_batch && has_own_work())) return search::found_work;

    is_spinner_ = pool_.wake().try_become_spinner();
    if (is_spinner_) {
        const scope_exit stop([this] { stop_spinning(); });
        if (batch > 0 && pool_.cpus() > 1 && habit_.should_spin() && spin(now, batch))
            return search::found_work;
        if (doze()) return search::found_work;
    } else if (survey_shards() == survey::victim) {
        return search::found_work;
    }
    if (has_own_work()) return search::found_work;

    for (cell_releaser* each : {&task_cells_, &common_cells_, &own_cells_, &stolen_cells_}) each->flush();
    if (!pool_.sleepers().sleep(self_, idle_since_)) return search::found_work;
    items_until_clock_ = clock_stride_ = 1;
    last_batch_ = last_chores_ = last_clock_ = platform::now();
    habit_.slept(last_clock_ - now);
    return search::slept;
}

void worker_loop::stop_spinning() noexcept {
    if (std::exchange(is_spinner_, false)) pool_.wake().stop_spinning();
}

bool worker_loop::has_own_work() noexcept {
    return !common_.seems_empty() || !tasks_.seems_empty() || !self_.shard.seems_empty() ||
           !pool_.queues().errands().empty();
}

bool worker_loop::spin(clock::time_point start, std::uint64_t batch) {
    clock::time_point now = start;
    const bool is_held_back = std::exchange(took_task_, false) && tasks_.capacity() < least_flood_capacity;
    if (batch >= flood_batch && !is_held_back && self_.shard.seems_empty())
        while (now - start < flood_wait) now = pass_time(now);

    for (clock::time_point surveyed = start;; now = pass_time(now)) {
        if (now - start >= platform::spin_habit::limit) {
            habit_.wasted();
            return false;
        }
        if (has_own_work()) break;
        if (now - surveyed >= survey_period) {
            surveyed = now;
            if (survey_shards() == survey::victim) break;
        }
        if (poll_one(now)) break;
    }
    habit_.paid();
    return true;
}

clock::time_point worker_loop::pass_time(clock::time_point now) noexcept {
    // With a worker awake for every CPU, the thread that would bring the work may be waiting for this one.
    const bool gives_way = now >= keeps_cpu_until_ && pool_.wake().is_crowded();
    gives_way ? platform::yield() : platform::pause();
    const clock::time_point later = platform::now();
    if (gives_way && later - now > costly_yield) keeps_cpu_until_ = later + pause_in_yielding;
    return later;
}

bool worker_loop::doze() {
    for (;;) {
        const survey seen = survey_shards();
        if (seen != survey::brisk || has_own_work()) return seen == survey::victim;
        self_.parker.park_until(platform::now() + doze_time);
    }
}

worker_loop::survey worker_loop::survey_shards() noexcept {
    const clock::time_point now = platform::now();
    const clock::duration elapsed = now - std::exchange(last_survey_, now);
    const std::size_t count = pool_.queues().handlers().shard_count();
    std::uint64_t taken = 0;
    for (std::size_t step = 1; step < count; ++step) {
        const std::size_t index = (self_.shard_index + step) % count;
        segmented_queue& other = pool_.queues().handlers().shard(index);
        const std::uint64_t head = other.head_position();
        const std::uint64_t progress = head - std::exchange(heads_seen_[index], head);
        if (other.size() > (progress == 0 ? 0 : 1)) {
            victim_ = &other;
            steal_quota_ = 1;
            return survey::victim;
        }
        taken += progress;
    }
    return taken > static_cast<std::uint64_t>(elapsed / survey_period) ? survey::brisk : survey::quiet;
}

} // namespace bellows::detail
