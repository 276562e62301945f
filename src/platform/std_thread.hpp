#pragma once

#include "platform/system.hpp"

#include <system_error>
#include <thread>
#include <utility>

namespace bellows::detail::platform {

/// A thread that comes from a factory of `std::thread`s.
class std_thread final : public thread {
public:
    /// The object exists before the thread does, so nothing can fail once that runs.
    template <class Factory>
    std_thread(const Factory& factory, std::function<void()> body) : thread_(factory(std::move(body))) {
        if (!thread_.joinable())
            throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                                    "the thread factory returned no thread");
    }

    void join() noexcept override { thread_.join(); }
    void detach() noexcept override { thread_.detach(); }
    bool is_this_thread() const noexcept override { return thread_.get_id() == std::this_thread::get_id(); }

private:
    std::thread thread_;
};

} // namespace bellows::detail::platform
