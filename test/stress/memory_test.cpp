// Overload must not turn into memory.

#include "stress/settings.hpp"
#include "stress/watchdog.hpp"
#include "support/busy_pool.hpp"

#include <bellows/lane.hpp>

#include <boost/test/unit_test.hpp>

#include <malloc.h>
#include <unistd.h>

#include <fstream>

#if BELLOWS_TEST_SANITIZED
#include <sanitizer/allocator_interface.h>
#endif

namespace bellows::test {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

constexpr std::array every_queue{queue_kind::segmented, queue_kind::lockfree, queue_kind::mutex,
                                 queue_kind::priority};

std::int64_t memory_in_use() {
#if BELLOWS_TEST_SANITIZED
    // A sanitizer's own records would swamp the resident size.
    return static_cast<std::int64_t>(__sanitizer_get_current_allocated_bytes());
#else
    malloc_trim(0);
    std::int64_t mapped = 0;
    std::int64_t resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    return resident * getpagesize();
#endif
}

constexpr std::size_t batch_size = 500;

/// Calls `offer_batch`, which makes `batch_size` submissions, on a pool whose one worker is stuck and whose
/// queue has a live task at its head. `fate` must count them all.
void check_stays_flat(std::size_t capacity, std::uint64_t task_stats::* fate,
                      const std::function<void(thread_pool&)>& offer_batch) {
    // A leak of one block for each of these would be twice the allowance.
    constexpr std::size_t fewest_submissions = 32'000;
    const std::size_t submissions = soak_seconds() ? 10'000'000 / every_queue.size() : fewest_submissions;
    const std::size_t batches = submissions / batch_size;
    constexpr std::size_t warm_up_batches = 8;

    watchdog dog;
    for (const queue_kind kind : every_queue) {
        BOOST_TEST_INFO_SCOPE("queue kind " << static_cast<int>(kind));
        // Not a latch, which would give up during a long run.
        thread_pool pool(one_thread({.capacity = capacity, .queue = kind}));
        pool.execute([] { this_task::sleep_for(forever); });
        pool.execute(nothing);

        for (std::size_t i = 0; i < warm_up_batches; ++i) offer_batch(pool);
        const std::int64_t before = memory_in_use();
        for (std::size_t i = 0; i < batches; ++i) {
            dog.now_doing("a batch of submissions to a stuck pool");
            offer_batch(pool);
        }
        BOOST_TEST(memory_in_use() - before < mebibyte);
        BOOST_TEST((pool.stats().*fate) == (warm_up_batches + batches) * batch_size);
    }
}

} // namespace

BOOST_AUTO_TEST_SUITE(memory)

BOOST_AUTO_TEST_CASE(stays_flat_over_refused_submissions) {
    check_stays_flat(1, &task_stats::rejected, [](thread_pool& pool) {
        error_from([&] { pool.submit(nothing); });
        for (std::size_t i = 1; i < batch_size; ++i) pool.try_execute(nothing, {.label = "refused"});
    });
}

BOOST_AUTO_TEST_CASE(stays_flat_over_cancelled_submissions) {
    check_stays_flat(unbounded, &task_stats::cancelled, [](thread_pool& pool) {
        for (std::size_t i = 0; i < batch_size; ++i)
            (i % 4 == 0 ? pool.schedule_after(1h, nothing) : pool.submit(nothing)).cancel();
    });
}

BOOST_AUTO_TEST_CASE(stays_flat_over_expired_submissions) {
    check_stays_flat(unbounded, &task_stats::expired, [](thread_pool& pool) {
        for (std::size_t i = 1; i < batch_size; ++i) pool.execute(nothing, {.max_wait = 1ms});
        pool.submit(nothing, {.max_wait = 1ms}).wait();
    });
}

// The sanitizers do not count the pages that segments are made of.
#if !BELLOWS_TEST_SANITIZED
BOOST_FIXTURE_TEST_CASE(of_a_backlog_is_given_back, watchdog) {
    constexpr std::int64_t backlog = 400'000;
    // The lock-free queue is left out: Boost's never frees a node.
    for (const queue_kind kind : {queue_kind::segmented, queue_kind::mutex, queue_kind::priority}) {
        BOOST_TEST_INFO_SCOPE("queue kind " << static_cast<int>(kind));
        busy_pool pool({.queue = kind});
        const std::int64_t before = memory_in_use();
        for (std::int64_t i = 0; i < backlog; ++i) {
            pool.execute([] {});
            if (kind == queue_kind::segmented) post(pool, [] {});
        }
        const std::int64_t taken = memory_in_use() - before;
        BOOST_TEST(taken > 16 * mebibyte);

        pool.release_and_drain();
        // The last worker gives it back after it counts as idle.
        await([&] { return memory_in_use() - before < taken / 4; });
    }
}
#endif

BOOST_AUTO_TEST_CASE(is_not_reserved_for_a_huge_capacity_or_thread_count) {
    const std::int64_t before = memory_in_use();
    for (const queue_kind kind : every_queue) {
        thread_pool pool({.core_threads = thread_limit,
                          .capacity = unbounded / 4,
                          .queue = kind,
                          .max_waiters = unbounded / 4});
        const lane side = pool.make_lane({.max_running = unbounded / 4, .capacity = unbounded / 4});
        BOOST_TEST(side.submit([] { return 1; }).get() + pool.submit([] { return 2; }).get() == 3);
        BOOST_TEST(memory_in_use() - before < 4 * mebibyte);
    }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace bellows::test
