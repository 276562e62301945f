#pragma once

#include <bellows/detail/platform/sync.hpp>
#include <bellows/options.hpp>

#include <exception>
#include <functional>
#include <string>

namespace bellows::detail {

/// Deals with exceptions that have no waiter.
class fault_handler {
public:
    explicit fault_handler(const options& settings)
        : name_(settings.name), on_error_(settings.on_error), mode_(settings.on_unhandled) {}

    bool catches() const noexcept { return mode_ == unhandled_exception::report; }

    /// Returns what `action` throws. Under `unhandled_exception::terminate` there must be no handler and no
    /// `noexcept` between here and the start of the thread, or the stack would be unwound first.
    template <class F>
    std::exception_ptr capture(F&& action) const {
        if (!catches()) [[unlikely]] {
            action();
            return nullptr;
        }
        try {
            action();
        } catch (...) {
            return std::current_exception();
        }
        return nullptr;
    }

    template <class F>
    void guard(F&& action) const {
        if (const std::exception_ptr thrown = capture(action)) [[unlikely]]
            report(thrown);
    }

    /// Calls a hook, if it is set.
    template <class Hook, class... Args>
    void call(const Hook& hook, const Args&... args) const {
        if (hook && may_call_users_code()) guard([&] { hook(args...); });
    }

    /// A task that destroys its pool returns to code that would call hooks and policies, which may refer to
    /// whatever was destroyed with it.
    void dismiss_users_code() noexcept { dismissed_.store(true, std::memory_order_relaxed); }
    bool may_call_users_code() const noexcept { return !dismissed_.load(std::memory_order_relaxed); }

    void report(const std::exception_ptr& thrown) const noexcept;

private:
    void print(const std::exception_ptr& thrown) const noexcept;

    std::string name_;
    std::function<void(std::exception_ptr)> on_error_;
    unhandled_exception mode_;
    platform::atomic<bool> dismissed_{false};
};

} // namespace bellows::detail
