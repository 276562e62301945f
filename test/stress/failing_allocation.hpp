#pragma once

#include <cstddef>
#include <functional>

namespace bellows::test {

/// Calls `action` on a new thread, where the allocation numbered `failing`, from 1, throws `std::bad_alloc`.
/// Says whether there were that many. The library recycles no block on that thread, so each one counts.
///
/// This replaces `operator new` in the whole program, which ThreadSanitizer does not allow.
bool with_failing_allocation(std::size_t failing, const std::function<void()>& action);

} // namespace bellows::test
