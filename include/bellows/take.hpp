#pragma once

#include <bellows/detail/admission/callable_job.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace bellows {

/// The result of `take`.
template <class F>
struct taken {
    F* callable;
};

/// Lets an asynchronous door move from a named callable: `co_await pool.async_submit(bellows::take(f))`.
///
/// g++ 12 destroys the captures of a lambda written inside a `co_await` expression twice. A door cannot tell
/// such a lambda from `std::move(f)`, so on that compiler it refuses both, and this says which was meant.
template <task_callable F>
taken<F> take(F& named) noexcept {
    return {std::addressof(named)};
}

namespace detail {

template <class F>
F&& untaken(F&& callable) noexcept {
    return std::forward<F>(callable);
}

template <class F>
F&& untaken(taken<F> named) noexcept {
    return std::move(*named.callable);
}

template <class F>
using untaken_t = decltype(untaken(std::declval<F>()));

template <class T>
inline constexpr bool is_awaitable_form =
    boost::asio::is_async_operation<T>::value || requires(T awaiter) { awaiter.await_ready(); };

template <>
inline constexpr bool is_awaitable_form<void> = false;

template <class T, class Executor>
inline constexpr bool is_awaitable_form<boost::asio::awaitable<T, Executor>> = true;

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
inline constexpr bool compiler_frees_captures_twice = true;
#else
inline constexpr bool compiler_frees_captures_twice = false;
#endif

/// `F` is the door's forwarding parameter, and `Result` what the door returns.
template <class F, class Result>
constexpr void refuse_double_free() noexcept {
    if constexpr (compiler_frees_captures_twice && !std::is_lvalue_reference_v<F> &&
                  !std::is_trivially_destructible_v<std::decay_t<F>>)
        static_assert(
            !is_awaitable_form<Result>,
            "bellows: g++ 12 destroys the captures of a callable written inside a co_await expression "
            "twice. Pass a named callable, or bellows::take(named) to move it.");
}

} // namespace detail

/// What an asynchronous door accepts: a `task_callable`, or `take` of one.
template <class F>
concept offload_callable = task_callable<detail::untaken_t<F>>;

} // namespace bellows
