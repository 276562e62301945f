#pragma once

// The one asynchronous operation behind async_submit, async_try_submit, async_spawn, async_get and
// async_shutdown: wait for a job, then complete on the handler's executor.

#include <bellows/detail/admission/entrance.hpp>
#include <bellows/detail/asio/operation_registry.hpp>
#include <bellows/detail/platform/allocated.hpp>
#include <bellows/detail/scheduler/errand.hpp>
#include <bellows/executor.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/system_executor.hpp>

#include <chrono>
#include <exception>
#include <memory>
#include <thread>
#include <type_traits>
#include <utility>

namespace bellows::detail {

/// The context whose threads run an executor's handlers, or null if it does not say.
template <class Executor>
asio::execution_context* context_of(const Executor& executor) {
    if constexpr (asio::can_query<Executor, execution::context_as_t<asio::execution_context&>>::value)
        return &asio::query(executor, execution::context_as<asio::execution_context&>);
    else if constexpr (!execution::is_executor<Executor>::value)
        return &static_cast<asio::execution_context&>(executor.context());
    else
        return nullptr;
}

/// Whether an executor belongs to an event loop that takes posts. A plain callback's or `use_future`'s does
/// not: it runs a handler wherever it is dispatched.
template <class Executor>
concept has_event_loop = !std::is_same_v<Executor, asio::system_executor> &&
                         (!execution::is_executor<Executor>::value || requires(const Executor executor) {
                             asio::require(executor, execution::blocking.never);
                             asio::query(executor, execution::context_as<asio::execution_context&>);
                         });

enum class wait_result : std::uint8_t { ready, aborted };

/// `Completion::complete(handler, job, result)` turns the job's outcome into the handler's arguments.
template <class Completion, class Handler, class Executor>
class operation final : public pending_operation, private errand {
public:
    using allocator_type = decltype(detail::or_blocks(std::declval<asio::associated_allocator_t<Handler>>()));

    operation(Handler&& handler, const Executor& executor, job_ptr<> task, relation kind, door* entrance)
        : pending_operation(std::move(task), kind),
          allocator_(detail::or_blocks(asio::get_associated_allocator(handler))),
          // Nothing else would make join() wait for a handler that has no event loop.
          pool_work_(!has_event_loop<Executor> && entrance ? pool_work(*entrance) : pool_work()),
          work_(executor),
          handler_(std::move(handler)) {}

    /// From here on the operation owns itself. Returns the registry if the caller may `linger` there.
    const operation_registry* start() {
        owner guard(this);
        operation_registry* registry = nullptr;
        if constexpr (has_event_loop<Executor>)
            registry = &asio::use_service<operation_registry>(*context_of(work_.get_executor()));
        if (auto slot = asio::get_associated_cancellation_slot(handler_); slot.is_connected())
            slot.template emplace<canceller>(job_, relation_, this);

        bool may_linger = registry && registry->add(*this);
        if constexpr (std::is_same_v<Executor, asio::io_context::executor_type>)
            may_linger = may_linger && work_.get_executor().running_in_this_thread();
        else
            may_linger = false;
        if (!job_->add_listener(*guard.release())) on_ready();
        return may_linger ? registry : nullptr;
    }

    void destroy() noexcept override { detail::delete_object(allocator_, this); }

private:
    /// A post that throws destroys its function. This tells the destroyer to hand the operation back instead.
    struct post_attempt {
        const operation* posted;
        int exceptions_before;
    };

    static inline thread_local post_attempt attempt{};

    struct destroyer {
        void operator()(operation* doomed) const noexcept {
            if (doomed == attempt.posted && std::uncaught_exceptions() > attempt.exceptions_before)
                attempt.posted = nullptr;
            else
                doomed->destroy();
        }
    };

    using owner = std::unique_ptr<operation, destroyer>;

    /// Lives in the cancellation slot, possibly longer than the operation.
    struct canceller {
        canceller(job_ptr<> watched, relation how, operation* waiter) noexcept
            : task(std::move(watched)), kind(how), waiting(waiter) {}

        void operator()(asio::cancellation_type type) {
            if (type == asio::cancellation_type::none) return;
            // Ending the job may complete the operation, and so destroy this object.
            const job_ptr<> held = task;
            if (kind == relation::observes) {
                if (!held->remove_listener(*waiting)) return;
                waiting->result_ = wait_result::aborted;
                waiting->on_ready();
            } else if ((type & asio::cancellation_type::terminal) != asio::cancellation_type::none) {
                held->cancel();
            } else {
                held->cancel_if_not_started();
            }
        }

        job_ptr<> task;
        relation kind;
        operation* waiting;
    };

    /// Runs on the handler's executor.
    struct finisher {
        using allocator_type = operation::allocator_type;

        allocator_type get_allocator() const noexcept { return self->allocator_; }

        void operator()() {
            asio::get_associated_cancellation_slot(self->handler_).clear();
            const pool_work pool(std::move(self->pool_work_));
            const asio::executor_work_guard<Executor> work(std::move(self->work_));
            Handler handler(std::move(self->handler_));
            const job_ptr<> task = self->job_;
            const wait_result result = self->result_;
            self.reset();
            Completion::complete(std::move(handler), *task, result);
        }

        owner self;
    };

    void on_ready() noexcept override {
        if constexpr (has_event_loop<Executor>) {
            operation_registry* const registry = registry_;
            if (!post_persistently(Executor(work_.get_executor()), [this] { return finisher{owner(this)}; }))
                std::terminate();
            registry->delivered();
        } else if (!run_after_this_task(*this)) {
            // The caller may be the initiating function, and the pool stuck or stopped.
            const auto hop = [this] {
                return [self = owner(this)]() mutable { self.release()->run_errand(); };
            };
            if (!post_persistently(asio::system_executor(), hop)) run_errand();
        }
    }

    /// A waiter must not be lost to a passing shortage of memory or threads, and nobody is there to be told
    /// of one.
    template <class Target, class MakeFunction>
    bool post_persistently(Target target, MakeFunction make) noexcept {
        constexpr int most_tries = 100;
        for (int tries = 0; tries < most_tries; ++tries) {
            const post_attempt outer = std::exchange(attempt, {this, std::uncaught_exceptions()});
            try {
                asio::post(target, make());
            } catch (...) {
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
            }
            if (std::exchange(attempt, outer).posted != nullptr) return true;
        }
        return false;
    }

    void run_errand() override {
        const Executor executor = work_.get_executor();
        asio::dispatch(executor, finisher{owner(this)});
    }

    [[no_unique_address]] allocator_type allocator_;
    wait_result result_ = wait_result::ready;
    pool_work pool_work_;
    asio::executor_work_guard<Executor> work_;
    Handler handler_;
};

template <class Completion, class Handler, class Executor>
const operation_registry* start_operation_on(const Executor& executor, Handler handler, job_ptr<> task,
                                             relation kind, door* entrance) {
    const auto allocator = detail::or_blocks(asio::get_associated_allocator(handler));
    return detail::allocate_object<operation<Completion, Handler, Executor>>(
               allocator, std::move(handler), executor, std::move(task), kind, entrance)
        ->start();
}

/// What an `any_completion_executor` hides, if that is one of `Candidates`; else an empty executor.
template <class... Candidates, class Erased>
asio::any_io_executor revealed(const Erased& executor) {
    asio::any_io_executor found;
    const auto keep = [&found](const auto* candidate) {
        if (candidate) found = *candidate;
    };
    (keep(executor.template target<Candidates>()), ...);
    return found;
}

/// Makes `handler` wait for `task`. `entrance` is the door that the task is about to be offered to, if any.
template <class Completion, class Handler>
const operation_registry* start_operation(Handler handler, job_ptr<> task, relation kind,
                                          door* entrance = nullptr) {
    const auto executor = asio::get_associated_executor(handler);
    // A post through the type-erased executor of a coroutine would cost two allocations.
    if constexpr (std::is_same_v<decltype(executor), const asio::any_io_executor>)
        if (const auto* plain = executor.template target<asio::io_context::executor_type>())
            return start_operation_on<Completion>(*plain, std::move(handler), std::move(task), kind,
                                                  entrance);
    // The executor of an any_completion_handler does not tell its context, which must know of the operation.
    using executor_type = std::remove_const_t<decltype(executor)>;
    if constexpr (!has_event_loop<executor_type> && requires { executor.target_type(); }) {
        using io_executor = asio::io_context::executor_type;
        if (const auto known =
                revealed<io_executor, basic_executor<>, asio::any_io_executor, asio::strand<io_executor>,
                         asio::strand<basic_executor<>>, asio::strand<asio::any_io_executor>>(executor))
            return start_operation_on<Completion>(known, std::move(handler), std::move(task), kind, entrance);
    }
    return start_operation_on<Completion>(executor, std::move(handler), std::move(task), kind, entrance);
}

/// The base of every initiation. Adapters such as `cancel_after` ask it where to put their timers, and those
/// must fire however stuck the pool is.
struct initiation {
    using executor_type = asio::system_executor;
    executor_type get_executor() const noexcept { return {}; }
};

} // namespace bellows::detail
