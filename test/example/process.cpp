#include "process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <fstream>

namespace bellows::test {
namespace {

constexpr int program_not_found = 127;

} // namespace

process::process(std::vector<std::string> command, const std::filesystem::path& input) {
    std::vector<char*> arguments;
    for (std::string& each : command) arguments.push_back(each.data());
    arguments.push_back(nullptr);

    const descriptor child_input(checked(::open(input.c_str(), O_RDONLY | O_CLOEXEC), "open"));
    std::array<int, 2> ends{};
    checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
    output_.emplace(ends[0]);
    const descriptor child_output(ends[1]);

    id_ = checked(::fork(), "fork");
    if (id_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(child_input.number(), STDIN_FILENO);
    ::dup2(child_output.number(), STDOUT_FILENO);
    ::dup2(child_output.number(), STDERR_FILENO);
    ::execvp(arguments.front(), arguments.data());
    ::_exit(program_not_found);
}

process::~process() {
    if (id_ == 0) return;
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
}

void process::send_signal(int number) const {
    if (id_ != 0) checked(::kill(id_, number), "kill");
}

process::ending process::wait() {
    std::string rest = output_->read_to_end();
    int status = 0;
    checked(::waitpid(std::exchange(id_, 0), &status, 0), "waitpid");
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), std::move(rest)};
}

scratch_directory::scratch_directory() {
    std::string name = std::filesystem::temp_directory_path() / "bellows-XXXXXX";
    if (!::mkdtemp(name.data())) throw std::system_error(errno, std::generic_category(), "mkdtemp");
    path_ = name;
}

scratch_directory::~scratch_directory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string promtool_complaints(const std::string& page) {
    const scratch_directory directory;
    std::ofstream(directory / "page", std::ios::binary) << page;
    const auto [status, output] = process({"promtool", "check", "metrics"}, directory / "page").wait();
    if (status == program_not_found)
        throw std::runtime_error("promtool is not in PATH; ./dev test fetches it");
    return status == 0 ? output : "status " + std::to_string(status) + ": " + output;
}

} // namespace bellows::test
