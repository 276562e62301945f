#pragma once

// The signatures of the asynchronous doors, and how a job's outcome fills them.

#include <bellows/detail/admission/callable_job.hpp>
#include <bellows/detail/asio/operation.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/error.hpp>
#include <boost/system/result.hpp>

#include <concepts>
#include <exception>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>

namespace bellows::detail {

template <class T>
struct value_signature {
    using type = void(std::exception_ptr, T);
};

template <>
struct value_signature<void> {
    using type = void(std::exception_ptr);
};

/// Moves the value out, for good.
struct consume_value {
    static std::exception_ptr failure(job& task) noexcept { return task.take_failure(); }
    template <class T>
    static T from(value_job<T>& task) {
        if (!task.value) throw std::logic_error("bellows: the future's value was already moved out");
        T value(std::move(*task.value));
        task.value.reset();
        return value;
    }
};

/// Every failure is an exception. `Read` gets it, or the value, from the job.
template <class T, class Read = consume_value>
struct throwing_completion {
    static_assert(std::is_void_v<T> || std::default_initializable<T>,
                  "bellows: this operation completes with void(exception_ptr, T), so T must be "
                  "default-constructible. Use async_try_submit, or return a std::optional.");

    using signature = typename value_signature<T>::type;

    template <class Handler>
    static void complete(Handler&& handler, job& task, wait_result result) {
        std::exception_ptr failure =
            result == wait_result::ready
                ? Read::failure(task)
                : std::make_exception_ptr(boost::system::system_error(asio::error::operation_aborted));
        if constexpr (std::is_void_v<T>) {
            std::forward<Handler>(handler)(std::move(failure));
        } else {
            T value = read(static_cast<value_job<T>&>(task), failure);
            std::forward<Handler>(handler)(std::move(failure), std::move(value));
        }
    }

private:
    static T read(value_job<T>& task, std::exception_ptr& failure) {
        try {
            if (!failure) return Read::from(task);
        } catch (...) {
            failure = std::current_exception();
        }
        return T();
    }
};

/// Only what was thrown is an exception.
template <class T>
struct result_completion {
    using result_type = boost::system::result<T>;
    using signature = void(std::exception_ptr, result_type);

    template <class Handler>
    static void complete(Handler&& handler, job& task, wait_result) {
        const error_code error = task.error();
        std::exception_ptr thrown = error ? nullptr : task.take_failure();
        result_type result = error || thrown
                                 ? result_type(boost::system::in_place_error, error ? error : errc::threw)
                                 : value_of(static_cast<value_job<T>&>(task));
        std::forward<Handler>(handler)(std::move(thrown), std::move(result));
    }

private:
    static result_type value_of([[maybe_unused]] value_job<T>& task) {
        if constexpr (std::is_void_v<T>)
            return {};
        else
            return result_type(boost::system::in_place_value, consume_value::from(task));
    }
};

/// Boost 1.81's `yield_context` mishandles an `exception_ptr` argument, so it gets all the arguments as one.
template <class Completion, class Signature = typename Completion::signature>
struct packed_completion;

template <class Completion, class... Args>
struct packed_completion<Completion, void(Args...)> {
    using pack = std::tuple<Args...>;
    using signature = void(pack);

    template <class Handler>
    static void complete(Handler&& handler, job& task, wait_result result) {
        const auto pack_up = [&handler](Args... args) {
            std::forward<Handler>(handler)(pack(std::move(args)...));
        };
        Completion::complete(pack_up, task, result);
    }
};

template <class Token>
concept stackful_token = requires(Token token) { token.throw_if_cancelled(); };

template <class Completion, class Token>
using completion_for = std::conditional_t<stackful_token<Token>, packed_completion<Completion>, Completion>;

/// `async_initiate` for a `completion_for`.
template <class Completion, class Token, class Initiation, class... Args>
auto launch(Initiation&& start, std::type_identity_t<Token>& token, Args&&... args) {
    const auto initiate = [&] {
        return asio::async_initiate<Token, typename Completion::signature>(
            std::forward<Initiation>(start), token, std::forward<Args>(args)...);
    };
    if constexpr (requires { typename Completion::pack; }) {
        typename Completion::pack outcome = initiate();
        if (std::get<0>(outcome)) std::rethrow_exception(std::get<0>(outcome));
        if constexpr (std::tuple_size_v<decltype(outcome)> > 1) return std::get<1>(std::move(outcome));
    } else {
        return initiate();
    }
}

/// Makes `handler` the owner of `task`, and offers that at a door.
template <class Completion, class Handler>
void start_offload(Handler&& handler, const job_ptr<>& task, const task_options& options, door& entrance) {
    const bool abandons = options.on_timeout == timeout_mode::abandon;
    const operation_registry* const home =
        start_operation<Completion>(std::forward<Handler>(handler), task,
                                    abandons ? relation::owns_and_abandons : relation::owns, &entrance);
    offer_job(entrance, *task, caller::suspends);
    if (home) home->linger();
}

template <class Completion, class T>
struct initiate_offload : initiation {
    explicit initiate_offload(door& to) noexcept : entrance(&to) {}

    template <class Handler, class F>
    void operator()(Handler&& handler, F&& body, const task_options& options) const {
        start_offload<Completion>(std::forward<Handler>(handler), make_job<T>(std::forward<F>(body), options),
                                  options, *entrance);
    }

    door* entrance;
};

/// Anything in a token's position that is not a `task_options`.
template <class T>
concept completion_token = !std::same_as<std::remove_cvref_t<T>, task_options>;

} // namespace bellows::detail
