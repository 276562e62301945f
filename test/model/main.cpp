// Explores the scenarios on the library as it ships.

#include "scenarios/scenario.hpp"

#include <cstdio>
#include <cstdlib>

int main(int count, char** arguments) {
    using namespace bellows::model;
    exploration wanted{.executions = count > 1 ? std::strtoull(arguments[1], nullptr, 10) : 0};
    if (wanted.executions == 0) {
        std::fputs("usage: model EXECUTIONS [SCENARIO [FIRST_SEED]]\nA single execution is traced.\n",
                   stderr);
        return 2;
    }
    const std::string_view only = count > 2 ? arguments[2] : "";
    if (count > 3) wanted.first_seed = std::strtoull(arguments[3], nullptr, 10);
    wanted.traced = wanted.executions == 1;

    bool explored = false;
    for (const scenario& each : scenarios) {
        if (!only.empty() && each.name != only) continue;
        std::puts(each.name.data());
        std::fflush(stdout);
        explore(each.body, wanted);
        explored = true;
    }
    if (!explored) std::fprintf(stderr, "no scenario is named %s\n", only.data());
    return explored ? 0 : 2;
}
