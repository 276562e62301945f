#include "pool/validation.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace bellows::detail {
namespace {

void require(bool condition, const char* complaint) {
    if (!condition) throw std::invalid_argument(std::string("bellows: ") + complaint);
}

void check_threads(const char* field, std::size_t count) {
    // Shown signed, because a huge size is usually a negative one.
    if (count > thread_limit)
        throw std::invalid_argument(std::string("bellows: ") + field + " is " +
                                    std::to_string(static_cast<std::ptrdiff_t>(count)) + "; use 0 to " +
                                    std::to_string(thread_limit));
}

bool is_count(std::size_t value) noexcept { return value == unbounded || value <= unbounded / 4; }

/// What pools and lanes have in common.
template <class Options>
void check_door(const Options& wanted) {
    require(is_count(wanted.capacity),
            "capacity is negative or absurdly large; use a count, or bellows::unbounded");
    require(is_count(wanted.max_waiters),
            "max_waiters is negative or absurdly large; use a count, or bellows::unbounded");
    require(wanted.queue <= queue_kind::priority, "queue is not a queue_kind; use one of its names");
    require(wanted.on_saturation != nullptr,
            "on_saturation is empty; use a policy such as bellows::abort_policy{}");
    require(
        !wanted.shed || (wanted.shed->target.count() > 0 && wanted.shed->interval.count() > 0),
        "shed has a target or interval that is not positive; use positive times, such as 5 ms and 100 ms");
}

void check(const options& wanted, const limits& sizes) {
    check_threads("core_threads", sizes.core);
    check_threads("max_threads", sizes.max);
    if (sizes.core > sizes.max)
        throw std::invalid_argument("bellows: core_threads (" + std::to_string(sizes.core) +
                                    ") exceeds max_threads (" + std::to_string(sizes.max) +
                                    "); raise max_threads or lower core_threads");
    require(wanted.keep_alive.count() >= 0, "keep_alive is negative; use zero or more, or bellows::forever");
    require(wanted.growth <= growth_rule::eager, "growth is not a growth_rule; use one of its names");
    check_door(wanted);

    constexpr std::size_t smallest_stack = std::size_t{32} << 10;
    constexpr std::size_t largest_stack = std::size_t{4} << 30;
    require(wanted.stack_size == 0 ||
                (wanted.stack_size >= smallest_stack && wanted.stack_size <= largest_stack),
            "stack_size is out of range; use 32 KiB to 4 GiB, or 0 for the default");
    require(wanted.stack_size == 0 || !wanted.thread_factory,
            "stack_size cannot apply to threads from thread_factory; leave one of them unset");
}

constexpr const char* no_threads =
    "max_threads is 0; use at least 1, or thread_pool(0) for attached threads only";

} // namespace

options resolved(options wanted, std::size_t cpus) {
    require(wanted.max_threads != 0U, no_threads);
    wanted.core_threads =
        wanted.core_threads.value_or(std::min(cpus, wanted.max_threads.value_or(thread_limit)));
    wanted.max_threads = wanted.max_threads.value_or(std::max<std::size_t>(limits_of(wanted).core, 1));
    check(wanted, limits_of(wanted));
    return wanted;
}

options sized(std::size_t threads) {
    check_threads("the number of threads", threads);
    return fixed(threads);
}

options changed(options current, const changes& wanted) {
    require(wanted.max_threads != 0U, no_threads);
    if (wanted.core_threads) current.core_threads = wanted.core_threads;
    if (wanted.max_threads) current.max_threads = wanted.max_threads;
    if (wanted.on_saturation) current.on_saturation = *wanted.on_saturation;
    current.keep_alive = wanted.keep_alive.value_or(current.keep_alive);
    current.core_timeout = wanted.core_timeout.value_or(current.core_timeout);
    current.capacity = wanted.capacity.value_or(current.capacity);
    check(current, limits_of(current));
    return current;
}

void check(const lane_options& wanted) {
    require(wanted.max_running != 0U && is_count(wanted.max_running.value_or(1)),
            "max_running is 0, negative or absurdly large; use at least 1, or bellows::unbounded");
    require(wanted.max_wait.count() > 0,
            "max_wait would expire every task; use a positive time, or bellows::forever");
    require(wanted.timeout.count() > 0,
            "timeout would stop every task; use a positive time, or bellows::forever");
    check_door(wanted);
}

limits limits_of(const options& settings) noexcept {
    return {.core = settings.core_threads.value_or(0),
            .max = settings.max_threads.value_or(0),
            .capacity = settings.capacity,
            .growth = settings.growth,
            .keep_alive = settings.keep_alive,
            .core_timeout = settings.core_timeout};
}

} // namespace bellows::detail
