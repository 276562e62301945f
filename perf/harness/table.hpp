// The results as a Markdown table, printed row by row as they are measured.
#pragma once

#include "harness/row.hpp"

#include <iosfwd>

namespace perf {

/// Two or three significant digits, and commas between thousands.
std::string readable(double value);

void print_heading(std::ostream& out, std::size_t rounds, bool with_peers);
void print_result(std::ostream& out, const result& result, bool with_peers);

} // namespace perf
