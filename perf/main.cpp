// Chooses rows from the command line, measures them and reports.

#include "burst.hpp"
#include "harness/table.hpp"
#include "rows.hpp"

#include <iostream>
#include <regex>

namespace {

constexpr std::string_view usage = R"(usage: ./dev bench [OPTION...] [REGEX]

  REGEX     only the rows whose names it matches
  --peers   also run oneTBB, Taskflow, folly and the JDK
  --wide    the neighbouring shapes in place of the usual rows
  --memory  allocations and bytes per item in place of time
  --runs=N  runs of each pool in each row (default 7)
  --charts  write the charts in doc/
  --list    print the names of the rows
)";

struct request {
    std::regex filter{""};
    std::size_t runs = 7;
    bool wide = false;
    bool charts = false;
    bool list = false;
};

request parse(const std::vector<std::string>& arguments) {
    request asked;
    for (const std::string& argument : arguments) {
        if (argument == "--wide")
            asked.wide = true;
        else if (argument == "--charts")
            asked.charts = true;
        else if (argument == "--list")
            asked.list = true;
        else if (std::smatch runs; std::regex_match(argument, runs, std::regex("--runs=([1-9][0-9]{0,3})")))
            asked.runs = std::stoul(runs[1]);
        else if (argument.starts_with('-'))
            throw std::invalid_argument(std::string(usage));
        else
            asked.filter = argument;
    }
    return asked;
}

std::vector<perf::row> choose_rows(const request& asked) {
    perf::catalogue all;
    add_post_rows(all);
    add_asio_rows(all);
    add_task_rows(all);
    std::vector<perf::row> rows = asked.wide ? all.wide : all.usual;
    std::erase_if(rows, [&](const perf::row& row) { return !std::regex_search(row.name, asked.filter); });
    if (rows.empty()) throw std::invalid_argument("No row matches; see --list and --list --wide.");
    return rows;
}

void run(const request& asked) {
    const std::vector<perf::row> rows = choose_rows(asked);
    if (asked.list) {
        for (const perf::row& row : rows) std::cout << row.name << '\n';
        return;
    }

    perf::print_heading(std::cout, asked.runs, BELLOWS_PERF_PEERS);
    std::vector<perf::result> results;
    for (const perf::row& row : rows)
        print_result(std::cout, results.emplace_back(measure(row, asked.runs)), BELLOWS_PERF_PEERS);

    if (asked.charts) {
        write_ratio_chart(asked.wide ? "doc/ratios-wide.svg" : "doc/ratios.svg", results);
        write_time_chart("doc/burst.svg", perf::record_burst());
    }
}

} // namespace

int main(int argc, char** argv) try {
    run(parse({argv + 1, argv + argc}));
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
}
