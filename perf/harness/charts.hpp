// SVG charts of the results.
#pragma once

#include "harness/row.hpp"

#include <filesystem>

namespace perf {

struct point {
    double x, y;
};

struct curve {
    std::string name;
    std::vector<point> points;
};

struct panel {
    std::string title;
    std::vector<curve> curves;
};

/// A bar for each row that has a target: its ratio to the baseline, and to the best peer if it has peers.
void write_ratio_chart(const std::filesystem::path& file, const std::vector<result>& results);

/// Panels one above the other, over a shared axis of seconds.
void write_time_chart(const std::filesystem::path& file, const std::vector<panel>& panels);

} // namespace perf
