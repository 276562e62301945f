#pragma once

#include <bellows/detail/asio/pool_context.hpp>
#include <bellows/detail/queue/work.hpp>
#include <bellows/detail/scheduler/handlers.hpp>

#include <boost/asio/execution/allocator.hpp>
#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution/mapping.hpp>
#include <boost/asio/execution/occupancy.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/execution/relationship.hpp>
#include <boost/asio/uses_executor.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace bellows {

namespace detail {

namespace execution = asio::execution;

/// The two properties that Asio expects to be part of an executor's type.
enum class tracking : std::uint8_t { untracked, tracked };
enum class waiting : std::uint8_t { no, always };

/// An empty base from Asio's namespace. With it, unqualified calls such as `post(pool, f)` find Asio's
/// functions, as they do for Asio's own pool.
using asio_lookup = asio::executor_arg_t;

template <class F>
concept handler = std::invocable<std::decay_t<F>&> || std::invocable<std::decay_t<F>>;

} // namespace detail

/// The standard Asio executor of a `thread_pool`. What it is given is a handler: never refused, dropped or
/// counted against the capacity. It is one pointer in size, so it and a strand over it fit in
/// `any_io_executor` without an allocation. It must not be used after its pool is destroyed.
///
/// @par Errors
/// Submitting throws only what allocating or moving the function throws, and under `blocking.always`
/// `rejected_execution` if the pool stops first. What the function throws goes to `options::on_error`.
/// @par Thread safety
/// Distinct objects: safe. Shared objects: safe, but for assignment.
template <class Allocator = std::allocator<void>, detail::tracking Tracking = detail::tracking::untracked,
          detail::waiting Waiting = detail::waiting::no>
class basic_executor : detail::asio_lookup {
    using blocking_t = detail::execution::blocking_t;
    using relationship_t = detail::execution::relationship_t;
    using outstanding_work_t = detail::execution::outstanding_work_t;
    using tracking = detail::tracking;
    using waiting = detail::waiting;

    static constexpr bool is_tracked = Tracking == tracking::tracked;

public:
    basic_executor(const basic_executor& other) noexcept : basic_executor(other.target_, other.allocator_) {}

    basic_executor(basic_executor&& other) noexcept
        : target_(is_tracked ? std::exchange(other.target_, 0) : other.target_),
          allocator_(other.allocator_) {}

    basic_executor& operator=(basic_executor other) noexcept {
        std::swap(target_, other.target_);
        allocator_ = other.allocator_;
        return *this;
    }

    ~basic_executor() {
        if constexpr (is_tracked)
            if (home()) on_work_finished();
    }

    auto require(blocking_t::possibly_t) const noexcept {
        return with_waiting<waiting::no>(target_ & ~never_bit);
    }
    auto require(blocking_t::never_t) const noexcept {
        return with_waiting<waiting::no>(target_ | never_bit);
    }
    auto require(blocking_t::always_t) const noexcept {
        return with_waiting<waiting::always>(target_ & ~never_bit);
    }

    basic_executor require(relationship_t::fork_t) const noexcept {
        return {target_ & ~continuation_bit, allocator_};
    }

    basic_executor require(relationship_t::continuation_t) const noexcept {
        return {target_ | continuation_bit, allocator_};
    }

    basic_executor<Allocator, tracking::tracked, Waiting>
    require(outstanding_work_t::tracked_t) const noexcept {
        return {target_, allocator_};
    }

    basic_executor<Allocator, tracking::untracked, Waiting>
    require(outstanding_work_t::untracked_t) const noexcept {
        return {target_, allocator_};
    }

    /// The allocator is used for functions too large for a queue cell; the others need no memory.
    template <class Other>
    basic_executor<Other, Tracking, Waiting> require(detail::execution::allocator_t<Other> property) const {
        return {target_, property.value()};
    }

    basic_executor<std::allocator<void>, Tracking, Waiting>
    require(detail::execution::allocator_t<void>) const noexcept {
        return {target_, {}};
    }

    constexpr blocking_t query(blocking_t) const noexcept {
        if (Waiting == waiting::always) return blocking_t::always;
        return target_ & never_bit ? blocking_t(blocking_t::never) : blocking_t(blocking_t::possibly);
    }

    constexpr relationship_t query(relationship_t) const noexcept {
        return target_ & continuation_bit ? relationship_t(relationship_t::continuation)
                                          : relationship_t(relationship_t::fork);
    }

    static constexpr outstanding_work_t query(outstanding_work_t) noexcept {
        return is_tracked ? outstanding_work_t(outstanding_work_t::tracked)
                          : outstanding_work_t(outstanding_work_t::untracked);
    }

    static constexpr detail::execution::mapping_t query(detail::execution::mapping_t) noexcept {
        return detail::execution::mapping_t::thread;
    }

    template <class Other>
    constexpr Allocator query(detail::execution::allocator_t<Other>) const noexcept {
        return allocator_;
    }

    thread_pool& query(detail::execution::context_t) const noexcept { return context(); }

    /// The core threads, at least one unless the pool has size 0, plus the attached ones.
    std::size_t query(detail::execution::occupancy_t) const noexcept { return detail::occupancy(workers()); }

    bool running_in_this_thread() const noexcept { return detail::works_for(workers()); }

    friend bool operator==(const basic_executor& a, const basic_executor& b) noexcept {
        return a.target_ == b.target_ && a.allocator_ == b.allocator_;
    }

    template <detail::handler F>
    void execute(F&& function) const {
        using detail::inline_mode;
        detail::scheduler& pool = workers();
        const inline_mode mode = target_ & never_bit ? inline_mode::never : detail::inline_mode_for(pool);
        if (mode != inline_mode::never) {
            std::decay_t<F> local(std::forward<F>(function));
            if (mode == inline_mode::uncaught) [[unlikely]]
                return call<std::decay_t<F>>(std::addressof(local));
            try {
                detail::call_once(local);
            } catch (...) {
                detail::report_handler_exception(pool);
            }
        } else if constexpr (Waiting == waiting::always) {
            std::decay_t<F> local(std::forward<F>(function));
            detail::post_handler_and_wait(workers(), &call<std::decay_t<F>>, std::addressof(local));
        } else {
            enqueue(std::forward<F>(function), allocator_);
        }
    }

    // The interface of the Networking TS, which Asio's strands and older programs still use.

    thread_pool& context() const noexcept { return home()->pool(); }
    void on_work_started() const noexcept { detail::work_started(workers()); }
    void on_work_finished() const noexcept { detail::work_finished(workers()); }

    template <detail::handler F, class Other>
    void dispatch(F&& function, const Other& allocator) const {
        basic_executor<Other>(target_ & ~never_bit, allocator).execute(std::forward<F>(function));
    }

    template <detail::handler F, class Other>
    void post(F&& function, const Other& allocator) const {
        enqueue(std::forward<F>(function), allocator);
    }

    template <detail::handler F, class Other>
    void defer(F&& function, const Other& allocator) const {
        enqueue(std::forward<F>(function), allocator);
    }

private:
    friend class thread_pool;

    template <class, tracking, waiting>
    friend class basic_executor;

    static constexpr std::uintptr_t never_bit = 1;
    static constexpr std::uintptr_t continuation_bit = 2;

    basic_executor(std::uintptr_t target, const Allocator& allocator) noexcept
        : target_(target), allocator_(allocator) {
        if constexpr (is_tracked)
            if (home()) on_work_started();
    }

    template <waiting Other>
    basic_executor<Allocator, Tracking, Other> with_waiting(std::uintptr_t target) const noexcept {
        return {target, allocator_};
    }

    detail::pool_context* home() const noexcept {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the low bits hold two properties.
        return reinterpret_cast<detail::pool_context*>(target_ & ~(never_bit | continuation_bit));
    }

    detail::scheduler& workers() const noexcept { return home()->workers(); }

    template <class F>
    [[gnu::noinline]] static void call(void* function) {
        detail::call_once(*static_cast<F*>(function));
    }

    template <class F, class Other>
    [[gnu::always_inline]] void enqueue(F&& function, const Other& allocator) const {
        using stored = std::decay_t<F>;
        detail::post_handler(workers(), [&](detail::work& into) {
            if constexpr (detail::work::fits<stored>) {
                into.emplace<stored>(std::forward<F>(function));
            } else {
                const auto memory = detail::or_blocks(allocator);
                into.emplace<detail::boxed<stored, std::decay_t<decltype(memory)>>>(
                    memory, std::forward<F>(function));
            }
        });
    }

    std::uintptr_t target_;
    [[no_unique_address]] Allocator allocator_;
};

} // namespace bellows
