#pragma once

#include <bellows/detail/asio/operation.hpp>
#include <bellows/detail/convenience/core_access.hpp>

#include <boost/asio/append.hpp>
#include <boost/asio/error.hpp>

#include <utility>

namespace bellows::detail {

struct shutdown_completion {
    using signature = void(error_code, shutdown_report);

    template <class Handler>
    static void complete(Handler&& handler, job& task, wait_result result) {
        if (result == wait_result::aborted)
            std::forward<Handler>(handler)(error_code(asio::error::operation_aborted), shutdown_report());
        else
            std::forward<Handler>(handler)(error_code(),
                                           std::move(*static_cast<value_job<shutdown_report>&>(task).value));
    }
};

struct initiate_shutdown : initiation {
    explicit initiate_shutdown(core& target) noexcept : pool(&target) {}

    template <class Handler>
    void operator()(Handler handler, duration drain, duration stop) const {
        auto executor = asio::get_associated_executor(handler);
        if constexpr (has_event_loop<decltype(executor)>) {
            if (static_cast<pool_context&>(reactor_of(*pool)).owns(*context_of(executor))) {
                const error_code deadlock =
                    make_error_code(boost::system::errc::resource_deadlock_would_occur);
                asio::post(executor, asio::append(std::move(handler), deadlock, shutdown_report()));
                return;
            }
        }
        start_operation<shutdown_completion>(std::move(handler), shut_down_in_stages(*pool, drain, stop),
                                             relation::observes);
    }

    core* pool;
};

} // namespace bellows::detail
