#pragma once

// Relacy without relacy.hpp, which redefines new, delete and the names of the memory orders.

#include "checker/simulation.hpp"

// clang-format off: these headers depend on their order.
#include <relacy/base.hpp>
#include <relacy/context.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/atomic.hpp>
#include <relacy/var.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/semaphore.hpp>
#include <relacy/stdlib/event.hpp>
// clang-format on

namespace bellows::model {

inline constexpr auto relacy_threads = static_cast<rl::thread_id_t>(most_threads);

inline rl::debug_info info_of(place where = place::current()) {
    return {where.function_name(), where.file_name(), where.line()};
}

} // namespace bellows::model
