// The block cache, and pages from the system.

#include "platform/system.hpp"

#include <bellows/detail/platform/block_cache.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <set>
#include <thread>
#include <vector>

namespace bellows::test {
namespace {

using namespace detail;

BOOST_AUTO_TEST_SUITE(memory)

std::vector<void*> allocate_blocks(std::size_t count, std::size_t size) {
    std::vector<void*> blocks(count);
    for (void*& each : blocks) each = allocate_block(size);
    return blocks;
}

void free_blocks(const std::vector<void*>& blocks, std::size_t size) {
    for (void* each : blocks) free_block(each, size);
}

BOOST_AUTO_TEST_CASE(blocks_of_every_size_are_aligned_and_do_not_overlap) {
    // The second round gets recycled blocks, which sizes of one class must be able to exchange.
    for (int round = 0; round < 2; ++round) {
        std::vector<unsigned char*> blocks;
        for (std::size_t size = 0; size <= 4200; ++size) {
            blocks.push_back(static_cast<unsigned char*>(allocate_block(size)));
            std::memset(blocks.back(), static_cast<unsigned char>(size), size);
        }
        std::size_t faulty = 0;
        for (std::size_t size = 0; size < blocks.size(); ++size) {
            const auto intact =
                std::count(blocks[size], blocks[size] + size, static_cast<unsigned char>(size));
            const auto address = reinterpret_cast<std::uintptr_t>(blocks[size]);
            faulty += static_cast<std::size_t>(intact) != size || (size >= 16 && address % 16 != 0);
            free_block(blocks[size], size);
        }
        BOOST_TEST(faulty == 0U);
    }
}

BOOST_AUTO_TEST_CASE(blocks_freed_by_one_thread_serve_another) {
    constexpr std::size_t size = 200;
    const std::vector<void*> first = allocate_blocks(1000, size);
    std::thread([&] { free_blocks(first, size); }).join();
    std::vector<void*> second;
    std::thread([&] { second = allocate_blocks(first.size(), size); }).join();
    BOOST_CHECK(std::set(first.begin(), first.end()) == std::set(second.begin(), second.end()));
    free_blocks(second, size);
}

BOOST_AUTO_TEST_CASE(more_blocks_than_the_cache_keeps_are_still_handed_out_once_each) {
    constexpr std::size_t size = 4096;
    free_blocks(allocate_blocks(3000, size), size);
    const std::vector<void*> blocks = allocate_blocks(3000, size);
    BOOST_TEST(std::set(blocks.begin(), blocks.end()).size() == blocks.size());
    free_blocks(blocks, size);
}

BOOST_AUTO_TEST_CASE(a_thread_may_use_blocks_after_its_own_cache_is_destroyed) {
    struct late_user {
        ~late_user() {
            void* const block = allocate_block(64);
            *served = block != nullptr;
            free_block(block, 64);
        }
        bool* served;
    };
    bool served = false;
    std::thread([&] {
        thread_local const late_user destroyed_last{&served};
        free_block(allocate_block(64), 64);
    }).join();
    BOOST_TEST(served);
}

BOOST_AUTO_TEST_CASE(freeing_pages_together_spares_those_between_them) {
    constexpr std::size_t size = 65536;
    std::vector<void*> doomed;
    std::vector<void*> kept;
    for (int i = 0; i < 30; ++i)
        (i % 3 == 0 ? kept : doomed).push_back(std::memset(platform::allocate_pages(size), 1, size));
    platform::free_pages(size, doomed);
    for (const void* each : kept) BOOST_TEST(std::memchr(each, 0, size) == nullptr);
    platform::free_pages(size, kept);
}

BOOST_AUTO_TEST_CASE(over_aligned_types_keep_their_alignment) {
    struct alignas(256) wide : block_allocated {};
    const auto object = std::make_unique<wide>();
    const std::vector<wide, block_allocator<wide>> elements(3);
    BOOST_TEST(reinterpret_cast<std::uintptr_t>(object.get()) % alignof(wide) == 0U);
    BOOST_TEST(reinterpret_cast<std::uintptr_t>(elements.data()) % alignof(wide) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
