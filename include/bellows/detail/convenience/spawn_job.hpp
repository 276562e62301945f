#pragma once

#include <bellows/detail/asio/offload.hpp>
#include <bellows/executor.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/strand.hpp>

#include <exception>
#include <optional>
#include <stop_token>
#include <utility>

namespace bellows::detail {

/// A job whose body is a coroutine. It runs on a strand of its own, because Asio's cancellation signal must
/// not be emitted while the coroutine is running.
template <class T>
class spawn_job final : public value_job<T> {
public:
    spawn_job(const basic_executor<>& executor, asio::awaitable<T> body, const task_options& options)
        : value_job<T>(options), executor_(executor), body_(std::move(body)) {}

private:
    using strand = asio::strand<basic_executor<>>;
    using self_ptr = job_ptr<spawn_job>;

    /// The coroutine's completion handler. If Asio destroys it uninvoked, the job still ends.
    class completion {
    public:
        explicit completion(self_ptr self) noexcept : self_(std::move(self)) {}
        completion(completion&&) noexcept = default;
        completion& operator=(completion&&) = delete;

        ~completion() {
            if (self_) self_->resume_and_finish(job::ending::cut_short, nullptr);
        }

        template <class... Value>
        void operator()(std::exception_ptr thrown, Value&&... value) {
            if (!thrown) (self_->value.emplace(std::forward<Value>(value)), ...);
            std::exchange(self_, nullptr)->resume_and_finish(job::ending::reached, std::move(thrown));
        }

    private:
        self_ptr self_;
    };

    struct emit_on_stop {
        void operator()() const {
            asio::post(home, [held = self_ptr(self)] {
                if (held->on_stop_) held->signal_.emit(asio::cancellation_type::terminal);
            });
        }

        spawn_job* self;
        strand home;
    };

    job::progress invoke() override {
        const strand home(executor_);
        asio::dispatch(home, [self = self_ptr(this), home, stop = this_task::stop_token()] {
            completion handler(self);
            self->on_stop_.emplace(stop, emit_on_stop{self.get(), home});
            asio::co_spawn(home, std::move(*self->body_),
                           asio::bind_cancellation_slot(self->signal_.slot(), std::move(handler)));
        });
        return job::progress::suspended;
    }

    void destroy_body() noexcept override {
        // These two hold the strand, which must not outlive the pool as the job may.
        on_stop_.reset();
        signal_.slot().clear();
        body_.reset();
    }

    bool is_portable() const noexcept override { return false; }

    basic_executor<> executor_;
    std::optional<asio::awaitable<T>> body_;
    asio::cancellation_signal signal_;
    std::optional<std::stop_callback<emit_on_stop>> on_stop_;
};

template <class Completion, class T>
struct initiate_spawn : initiation {
    initiate_spawn(std::shared_ptr<door> to, const basic_executor<>& on) noexcept
        : entrance(std::move(to)), executor(on) {}

    template <class Handler>
    void operator()(Handler&& handler, asio::awaitable<T> body, const task_options& options) const {
        start_offload<Completion>(std::forward<Handler>(handler),
                                  new spawn_job<T>(executor, std::move(body), options), options, *entrance);
    }

    std::shared_ptr<door> entrance;
    basic_executor<> executor;
};

} // namespace bellows::detail
