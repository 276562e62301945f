#pragma once

#include <bellows/detail/admission/job.hpp>
#include <bellows/detail/queue/work.hpp>
#include <bellows/this_task.hpp>

#include <concepts>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace bellows {

/// What a door accepts: something movable that can be called as `f()` or `f(std::stop_token)`.
template <class F>
concept task_callable =
    std::constructible_from<std::decay_t<F>, F> &&
    (std::invocable<std::decay_t<F>&> || std::invocable<std::decay_t<F>&, std::stop_token>);

namespace detail {

template <class F>
decltype(auto) call_task(F& body) {
    if constexpr (std::invocable<F&, std::stop_token>)
        return body(this_task::stop_token());
    else
        return body();
}

} // namespace detail

/// What a task gives its waiter. A returned reference is copied, since the task's captures end with it.
template <task_callable F>
using task_result_t = std::remove_cvref_t<decltype(detail::call_task(std::declval<std::decay_t<F>&>()))>;

namespace detail {

/// A task without a job, as a `work` stores it.
template <class F>
struct plain_task {
    template <class G>
    plain_task(std::in_place_t, G&& callable) : body(std::forward<G>(callable)) {}

    void operator()() { static_cast<void>(call_task(body)); }

    F body;
};

/// A builder for `work_source`. Queues move tasks about, so one whose move can throw is boxed.
template <class F>
auto plain_task_builder(F&& callable) noexcept {
    return [&callable](work& into) {
        using stored = plain_task<std::decay_t<F>>;
        if constexpr (work::fits<stored> && std::is_nothrow_move_constructible_v<stored>)
            into.emplace<stored>(std::in_place, std::forward<F>(callable));
        else
            into.emplace<boxed<stored, block_allocator<void>>>(block_allocator<void>{}, std::in_place,
                                                               std::forward<F>(callable));
    };
}

/// A job that yields a `T`.
template <class T>
class value_job : public job {
public:
    using stored_type = std::conditional_t<std::is_void_v<T>, std::nullptr_t, T>;

    /// Once ready without failure, and unless `T` is void, it holds the value.
    std::optional<stored_type> value;

protected:
    explicit value_job(const task_options& options) : job(options, audience::waiter) {}

private:
    void destroy_value() noexcept final { value.reset(); }
};

/// A job whose body is an `F`.
template <class T, class F>
class callable_job final : public value_job<T> {
public:
    template <class G>
    callable_job(G&& body, const task_options& options)
        : value_job<T>(options), body_(std::in_place, std::forward<G>(body)) {}

private:
    job::progress invoke() override {
        if constexpr (std::is_void_v<T>)
            static_cast<void>(call_task(*body_));
        else
            this->value.emplace(call_task(*body_));
        return job::progress::finished;
    }

    void destroy_body() noexcept override { body_.reset(); }

    std::optional<F> body_;
};

template <class T, class F>
job_ptr<value_job<T>> make_job(F&& body, const task_options& options) {
    return new callable_job<T, std::decay_t<F>>(std::forward<F>(body), options);
}

} // namespace detail
} // namespace bellows
