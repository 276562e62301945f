#pragma once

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

    /// Returns what `action` throws. Under `unhandled_exception::terminate` there must be no handler and no
    /// `noexcept` between here and the start of the thread, or the stack would be unwound first.
    template <class F>
    std::exception_ptr capture(F&& action) const {
        if (mode_ == unhandled_exception::terminate) [[unlikely]] {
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
        if (hook) guard([&] { hook(args...); });
    }

    void report(const std::exception_ptr& thrown) const noexcept;

private:
    void print(const std::exception_ptr& thrown) const noexcept;

    std::string name_;
    std::function<void(std::exception_ptr)> on_error_;
    unhandled_exception mode_;
};

} // namespace bellows::detail
