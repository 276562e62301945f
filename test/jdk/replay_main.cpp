// Replays a trace of the JDK's ThreadPoolExecutor on Bellows: see trace-format.md.

#include "replay.hpp"

#include <filesystem>
#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
    using namespace bellows::test::jdk;
    constexpr int unusable = static_cast<int>(replay_result::unusable);

    if (argc != 2) {
        std::cerr << "usage: replay FILE\n";
        return unusable;
    }
    std::ifstream trace(argv[1]);
    if (!trace || std::filesystem::is_directory(argv[1])) {
        std::cerr << "replay: cannot read the file " << argv[1] << '\n';
        return unusable;
    }
    return static_cast<int>(replay(trace, std::cout));
}
