// Shows that the scenarios can fail: each mutation in turn must be caught by the one that it names.

#include "scenarios/scenario.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace bellows::model {
namespace {

struct mutation {
    const char* name;
    std::string_view caught_by;
};

constexpr mutation mutations[] = {
#include "mutation_table.inc"
};

/// Exploring stops at the first failure, so only a mutation that survives costs this many.
constexpr std::uint64_t most_executions = 50'000;

/// In a child process, since a failure ends it.
bool fails(const scenario& explored) {
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        explore(explored.body, {.executions = most_executions});
        std::_Exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        std::perror("cannot run a child process");
        std::exit(2);
    }
    if (WIFSIGNALED(status)) std::printf("signal %d\n", WTERMSIG(status));
    return status != 0;
}

bool is_caught(const mutation& tried) {
    std::printf("%s: ", tried.name);
    const auto named = std::ranges::find(scenarios, tried.caught_by, &scenario::name);
    if (named != scenarios.end() && fails(*named)) return true;
    std::puts(named == scenarios.end() ? "NO SUCH SCENARIO" : "SURVIVED");
    return false;
}

} // namespace
} // namespace bellows::model

int main(int count, char** arguments) {
    using namespace bellows::model;
    const std::string_view only = count > 1 ? arguments[1] : "";
    int tried = 0;
    int caught = 0;
    for (const mutation& each : mutations) {
        ++active_mutation;
        if (!only.empty() && each.name != only) continue;
        ++tried;
        caught += is_caught(each);
    }
    std::printf("%d of %d mutations caught\n", caught, tried);
    return tried > 0 && caught == tried ? EXIT_SUCCESS : EXIT_FAILURE;
}
