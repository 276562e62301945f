// The heap of one execution. No address is used twice in it, and each that the code touches becomes one of
// Relacy's plain variables, so the library's own members are checked for races and for use after free.

#include "checker/relacy.hpp"

#include <array>
#include <cstring>
#include <optional>

namespace bellows::model {
namespace {

constexpr std::size_t heap_size = std::size_t{1} << 20;
constexpr std::size_t most_variables = std::size_t{1} << 15;

using variable_number = std::uint16_t;
constexpr variable_number untouched = 0;
constexpr variable_number freed = UINT16_MAX;

alignas(4096) std::array<std::byte, heap_size> heap;
std::array<variable_number, heap_size> variable_at;
std::array<std::optional<rl::var_data_impl<relacy_threads>>, most_variables> variables;
rl::map<const void*, rl::sync_var<relacy_threads>>::type releases;

bool tracking = false;
std::size_t heap_used = 0;
std::size_t live_blocks = 0;
variable_number last_variable = untouched;

/// Beyond `heap_size` for an address that is elsewhere.
std::size_t offset_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(heap.data());
}

[[noreturn]] void fail_at(const char* what, const void* instruction) {
    std::array<char, 96> text{};
    static_cast<void>(std::snprintf(text.data(), text.size(), "%s by the code at %p", what, instruction));
    fail(text.data());
}

rl::var_data_impl<relacy_threads>& variable_for(std::size_t offset, const void* instruction) {
    variable_number& number = variable_at[offset];
    if (number == freed) fail_at("use after free", instruction);
    if (number == untouched) {
        number = ++last_variable;
        check(number < most_variables, "too many variables");
        variables[number].emplace();
    }
    return *variables[number];
}

} // namespace

void begin_tracking_memory() {
    std::fill_n(variable_at.begin(), heap_used, untouched);
    // Not zeroes, which would let a read of uninitialised memory pass.
    std::fill_n(heap.begin(), heap_used, std::byte{0xA5});
    heap_used = 0;
    last_variable = untouched;
    releases.clear();
    tracking = true;
}

void end_tracking_memory() {
    tracking = false;
    check(live_blocks == 0, "memory leak");
}

void release(const void* object) { releases[object].release(rl::ctx().threadx_); }
void acquire(const void* object) { releases[object].acquire(rl::ctx().threadx_); }

void note_read(const void* address, const void* instruction) {
    const std::size_t offset = offset_of(address);
    if (offset < heap_size && !variable_for(offset, instruction).load(*rl::ctx().threadx_))
        fail_at("data race on a read", instruction);
}

void note_write(const void* address, const void* instruction) {
    const std::size_t offset = offset_of(address);
    if (offset < heap_size && !variable_for(offset, instruction).store(*rl::ctx().threadx_))
        fail_at("data race on a write", instruction);
}

void* allocate(std::size_t size, std::size_t alignment) {
    if (!tracking) return std::aligned_alloc(alignment, size);
    // The size goes before the block.
    const std::size_t start = (heap_used + sizeof size + alignment - 1) / alignment * alignment;
    heap_used = start + size;
    check(heap_used < heap_size, "the heap is full");
    std::memcpy(&heap[start - sizeof size], &size, sizeof size);
    ++live_blocks;
    return &heap[start];
}

void deallocate(void* block, const void* instruction) {
    const std::size_t start = offset_of(block);
    if (start >= heap_size) return std::free(block);
    std::size_t size = 0;
    std::memcpy(&size, &heap[start - sizeof size], sizeof size);
    for (std::size_t offset = start; offset < start + size; ++offset)
        if (variable_at[offset] != untouched) note_write(&heap[offset], instruction);
    std::fill_n(&variable_at[start], size, freed);
    --live_blocks;
}

} // namespace bellows::model
