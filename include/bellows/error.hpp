#pragma once

#include <bellows/detail/config.hpp>

#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>

#include <cstdint>
#include <type_traits>

namespace bellows {

using boost::system::error_code;

/// Why a task has no result.
enum class errc : std::uint8_t {
    saturated = 1, ///< There was no room for it. It never ran.
    shut_down,     ///< The pool was closed or stopped first. It never ran.
    evicted,       ///< A saturation policy gave its place to a newer task. It never ran.
    expired,       ///< It waited longer than its `max_wait`, or was shed for delay. It never ran.
    cancelled,     ///< It was cancelled or removed while waiting. It never ran.
    timed_out,     ///< It was running when its `timeout` passed.
    no_thread,     ///< No thread could be started for it. It never ran.
    interrupted,   ///< It was running when it was cancelled.
    threw,         ///< Its body threw. Only `async_try_submit` uses this, beside the exception itself.
};

/// Groups of errors, to compare an `error_code` with.
enum class condition : std::uint8_t {
    not_started = 1, ///< The task never ran and never will, so it is safe to retry.
};

/// The category of `errc`. Thread-safe.
BELLOWS_DECL const boost::system::error_category& error_category() noexcept;

/// The category of `condition`. Thread-safe.
BELLOWS_DECL const boost::system::error_category& condition_category() noexcept;

inline error_code make_error_code(errc code) noexcept { return {static_cast<int>(code), error_category()}; }

inline boost::system::error_condition make_error_condition(condition group) noexcept {
    return {static_cast<int>(group), condition_category()};
}

/// Thrown for a task that never ran: `code()` matches `condition::not_started`.
class BELLOWS_DECL rejected_execution : public boost::system::system_error {
public:
    using system_error::system_error;
};

} // namespace bellows

template <>
struct boost::system::is_error_code_enum<bellows::errc> : std::true_type {};

template <>
struct boost::system::is_error_condition_enum<bellows::condition> : std::true_type {};
