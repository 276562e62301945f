#pragma once

#include "harness/row.hpp"

namespace perf {

struct catalogue {
    std::vector<row> usual; ///< The table that ./dev bench prints.
    std::vector<row> wide;  ///< Neighbouring shapes, which show whether the usual ones are special cases.
};

void add_post_rows(catalogue& all);
void add_asio_rows(catalogue& all);
void add_task_rows(catalogue& all);

} // namespace perf
