#include "harness/machine.hpp"

#include <csignal>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace perf {
namespace {

void set_affinity(const cpu_set_t& cpus) {
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "cannot set the CPU affinity");
}

void stay_on_this_cpu() {
    cpu_set_t one{};
    CPU_SET(static_cast<unsigned>(sched_getcpu()), &one);
    set_affinity(one);
}

} // namespace

run_function on_one_cpu(run_function run) {
    return [run = std::move(run)] {
        cpu_set_t all{};
        sched_getaffinity(0, sizeof all, &all);
        stay_on_this_cpu();
        const sample cost = run();
        set_affinity(all);
        return cost;
    };
}

// A process rather than a thread, so that its CPU time is not charged to the pool.
run_function beside_a_busy_neighbour(run_function run) {
    return [run = std::move(run)] {
        const pid_t neighbour = fork();
        require(neighbour >= 0, "cannot start the busy neighbour");
        if (neighbour == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            stay_on_this_cpu();
            while (true) clock::now();
        }
        const sample cost = run();
        kill(neighbour, SIGKILL);
        waitpid(neighbour, nullptr, 0);
        return cost;
    };
}

} // namespace perf
