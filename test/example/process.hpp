#pragma once

#include "posix.hpp"

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace bellows::test {

/// A child process, which outlives neither this object nor the test program.
class process {
public:
    /// The program is looked up in PATH. `input` is the file that becomes its standard input.
    explicit process(std::vector<std::string> command, const std::filesystem::path& input = "/dev/null");
    ~process();

    /// Its standard output and error together.
    descriptor& output() { return *output_; }

    void send_signal(int number) const;

    struct ending {
        int status; ///< As a shell reports it.
        std::string output;
    };

    ending wait();

private:
    pid_t id_ = 0;
    std::optional<descriptor> output_;
};

/// A new directory, removed with its contents.
class scratch_directory {
public:
    scratch_directory();
    scratch_directory(const scratch_directory&) = delete;
    ~scratch_directory();

    std::filesystem::path operator/(const char* name) const { return path_ / name; }

private:
    std::filesystem::path path_;
};

/// What `promtool check metrics` has against `page`; empty if it passes.
std::string promtool_complaints(const std::string& page);

} // namespace bellows::test
