#include "scheduler/fault_handler.hpp"

#include "platform/text.hpp"

#include <cstdio>

namespace bellows::detail {
namespace {

std::string describe(const std::exception_ptr& thrown) {
    try {
        std::rethrow_exception(thrown);
    } catch (const std::exception& error) {
        return in_quotes(error.what());
    } catch (...) {
        return "an exception that is not a std::exception";
    }
}

} // namespace

void fault_handler::report(const std::exception_ptr& thrown) const noexcept {
    if (!on_error_ || !may_call_users_code()) return print(thrown);
    try {
        on_error_(thrown);
    } catch (...) {
        print(std::current_exception());
    }
}

void fault_handler::print(const std::exception_ptr& thrown) const noexcept {
    try {
        const std::string line =
            "bellows: error in pool " + in_quotes(name_) + ": " + describe(thrown) + '\n';
        static_cast<void>(std::fputs(line.c_str(), stderr));
    } catch (const std::bad_alloc&) {
        static_cast<void>(
            std::fputs("bellows: error in a pool, and no memory left to describe it\n", stderr));
    }
}

} // namespace bellows::detail
