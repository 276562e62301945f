#pragma once

namespace bellows::detail {

/// Calls a function when the scope ends, in whatever way.
template <class F>
class [[nodiscard]] scope_exit {
public:
    explicit scope_exit(F action) noexcept : action_(action) {}
    scope_exit(const scope_exit&) = delete;
    scope_exit& operator=(const scope_exit&) = delete;
    ~scope_exit() { action_(); }

private:
    F action_;
};

} // namespace bellows::detail
