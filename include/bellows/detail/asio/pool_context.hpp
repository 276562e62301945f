#pragma once

#include <bellows/detail/scheduler/handlers.hpp>
#include <bellows/detail/scheduler/reactor.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace bellows {

class thread_pool;

namespace detail {

namespace asio = boost::asio;

/// What executors point to: the pool's private `io_context`, and the ways back to the pool. A pool cannot
/// derive from `execution_context` itself, because Asio would then serve its I/O from a hidden thread.
class pool_context final : public reactor {
public:
    void bind(thread_pool& pool, scheduler& workers) noexcept {
        pool_ = &pool;
        workers_ = &workers;
    }

    thread_pool& pool() const noexcept { return *pool_; }
    scheduler& workers() const noexcept { return *workers_; }

    asio::execution_context& services() noexcept {
        reactor_wanted(*workers_);
        return io_;
    }

    bool owns(const asio::execution_context& context) const noexcept { return &context == &io_; }

    bool poll() override { return io_.poll_one() != 0; }
    void wait() override { io_.run_one(); }

    // Unlike posting a no-op, stopping cannot fail for lack of memory.
    void interrupt() noexcept override { io_.stop(); }
    void resume() noexcept override { io_.restart(); }

    std::function<void()> hosted(std::function<void()> life) override {
        const auto recycler = std::make_shared<asio::io_context>();
        asio::post(*recycler, std::move(life));
        return [recycler] { recycler->run(); };
    }

    void shut_down_services() noexcept override {
        keep_running_.reset();
        io_.shutdown();
    }

    void destroy_services() noexcept override { io_.destroy(); }

private:
    struct open_io_context : asio::io_context {
        using execution_context::destroy;
        using execution_context::shutdown;
    };

    open_io_context io_;
    asio::executor_work_guard<asio::io_context::executor_type> keep_running_{io_.get_executor()};
    thread_pool* pool_ = nullptr;
    scheduler* workers_ = nullptr;
};

} // namespace detail
} // namespace bellows
