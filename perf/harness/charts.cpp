#include "harness/charts.hpp"

#include "harness/table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

namespace perf {
namespace {

constexpr double width = 760;
constexpr std::array colours{"#1f6fb2", "#d9822b"};
constexpr const char* ink = "#222";
constexpr const char* grid = "#ddd";

class svg {
public:
    svg(const std::filesystem::path& file, double height) : out_(file) {
        require(out_.good(), "cannot write " + file.string());
        out_.precision(4);
        out_
            << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 " << width << ' ' << height
            << "' font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='#fff'/>\n";
    }

    ~svg() { out_ << "</svg>\n"; }

    void text(point at, std::string_view words, const char* anchor = "start", const char* colour = ink) {
        out_ << "<text x='" << at.x << "' y='" << at.y + 4 << "' text-anchor='" << anchor << "' fill='"
             << colour << "'>" << words << "</text>\n";
    }

    void line(const std::vector<point>& points, const char* colour, double thickness = 1) {
        out_ << "<polyline fill='none' stroke='" << colour << "' stroke-width='" << thickness << "' points='";
        for (const point& each : points) out_ << each.x << ',' << each.y << ' ';
        out_ << "'/>\n";
    }

private:
    std::ofstream out_;
};

/// The least of 1, 2, 5, 10, 20, ... (or of their tenths, and so on) that is at least `value`.
double round_up(double value) {
    const double unit = std::pow(10, std::floor(std::log10(value)));
    for (const double step : {1, 2, 5})
        if (value <= step * unit) return step * unit;
    return 10 * unit;
}

std::string tick(double value) {
    std::string text = readable(value);
    if (text.find('.') != std::string::npos) text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
    return text;
}

point far_corner(const panel& panel) {
    point corner{0, 1};
    for (const curve& curve : panel.curves)
        for (const point& each : curve.points)
            corner = {std::max(corner.x, each.x), std::max(corner.y, each.y)};
    return corner;
}

void draw_panel(svg& chart, const panel& panel, double top, double bottom, double seconds) {
    constexpr double left = 60, right = width - 20;
    const double step = round_up(far_corner(panel).y / 4);
    const int steps = static_cast<int>(std::ceil(far_corner(panel).y / step));
    const auto place = [&](point value) {
        return point{std::lerp(left, right, value.x / seconds),
                     std::lerp(bottom, top, value.y / step / steps)};
    };

    chart.text({left, top - 16}, panel.title);
    for (int i = 0; i <= steps; ++i) {
        chart.line({place({0, i * step}), place({seconds, i * step})}, grid);
        chart.text({left - 8, place({0, i * step}).y}, tick(i * step), "end");
    }
    for (int half = 0; half <= 2 * seconds; ++half)
        chart.text({place({half / 2.0, 0}).x, bottom + 12}, tick(half / 2.0) + " s", "middle");
    for (std::size_t i = 0; i < panel.curves.size(); ++i) {
        std::vector<point> points = panel.curves[i].points;
        std::ranges::transform(points, points.begin(), place);
        chart.line(points, colours.at(i), 2);
        chart.text({right, top + 12 + 16 * static_cast<double>(i)}, panel.curves[i].name, "end",
                   colours.at(i));
    }
}

} // namespace

void write_ratio_chart(const std::filesystem::path& file, const std::vector<result>& results) {
    constexpr double top = 56, row_height = 30, lowest = 0.25, highest = 1000;
    const auto has_target = [](const result& each) { return each.wanted.baseline + each.wanted.best > 0; };
    const double bottom = top + row_height * static_cast<double>(std::ranges::count_if(results, has_target));
    const auto x_of = [&](double ratio) {
        const double clamped = std::clamp(ratio, lowest, highest);
        return std::lerp(200.0, width - 40, std::log(clamped / lowest) / std::log(highest / lowest));
    };

    svg chart(file, bottom + 30);
    chart.text({x_of(1), 16}, "Times faster than asio::thread_pool", "start", colours[0]);
    if (std::ranges::any_of(results, [](const result& each) { return !each.peers.empty(); }))
        chart.text({x_of(1), 34}, "Times faster than the best of Asio and the peers", "start", colours[1]);
    for (const double ratio : {0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 500.0}) {
        chart.line({{x_of(ratio), top}, {x_of(ratio), bottom}}, ratio == 1 ? ink : grid);
        chart.text({x_of(ratio), bottom + 12}, tick(ratio) + "x", "middle");
    }

    const auto bar = [&](double y, double ratio, const std::string& note, const char* colour) {
        chart.line({{x_of(1), y}, {x_of(ratio), y}}, colour, 11);
        chart.text({x_of(std::max(ratio, 1.0)) + 5, y}, readable(ratio) + note, "start", colour);
    };
    double y = top + row_height / 2;
    for (const result& each : results) {
        if (!has_target(each)) continue;
        chart.text({190, y}, each.name, "end");
        bar(each.peers.empty() ? y : y - 6, each.against(each.baseline).median, "", colours[0]);
        if (!each.peers.empty())
            bar(y + 6, each.against(each.best()).median, " " + each.best().name, colours[1]);
        y += row_height;
    }
}

void write_time_chart(const std::filesystem::path& file, const std::vector<panel>& panels) {
    constexpr double panel_height = 190;
    double seconds = 0;
    for (const panel& panel : panels) seconds = std::max(seconds, far_corner(panel).x);

    svg chart(file, panel_height * static_cast<double>(panels.size()));
    double top = 0;
    for (const panel& panel : panels) {
        draw_panel(chart, panel, top + 34, top + panel_height - 30, seconds);
        top += panel_height;
    }
}

} // namespace perf
