#include "platform/cgroup.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

namespace bellows::detail::platform {
namespace {

namespace fs = std::filesystem;

enum class version : std::uint8_t { one, two };

bool lists_cpu(const std::string& names) { return ("," + names + ",").find(",cpu,") != std::string::npos; }

/// mountinfo writes a space, and a few other characters, as a backslash and three octal digits.
std::string unescaped(const std::string& field) {
    std::string out;
    for (std::size_t i = 0; i < field.size(); ++i) {
        if (field[i] == '\\' && i + 3 < field.size()) {
            out += static_cast<char>((field[i + 1] - '0') * 64 + (field[i + 2] - '0') * 8 +
                                     (field[i + 3] - '0'));
            i += 3;
        } else {
            out += field[i];
        }
    }
    return out;
}

/// The process's group in one hierarchy. Lines read "id:controllers:path", with no controllers in version 2.
std::optional<fs::path> own_group(const fs::path& root, version wanted) {
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                            std::getline(groups, controllers, ':') &&
                                            std::getline(groups, path);)
        if (wanted == version::two ? controllers.empty() : lists_cpu(controllers)) return path;
    return std::nullopt;
}

std::optional<std::size_t> quota_of(const fs::path& group, version kind) {
    // No quota reads "max" in version 2, which leaves 0 here, and -1 in version 1.
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (kind == version::two) {
        std::ifstream(group / "cpu.max") >> quota >> period;
    } else {
        std::ifstream(group / "cpu.cfs_quota_us") >> quota;
        std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota <= 0 || period <= 0) return std::nullopt;
    return static_cast<std::size_t>((quota - 1) / period + 1);
}

} // namespace

std::optional<std::size_t> cgroup_cpu_limit(const fs::path& root) {
    std::optional<std::size_t> limit;
    std::ifstream mounts(root / "proc/self/mountinfo");
    for (std::string line; std::getline(mounts, line);) {
        std::istringstream fields(line);
        std::string skipped, mounted_group, mount_point, type, options;
        fields >> skipped >> skipped >> skipped >> mounted_group >> mount_point;
        while (fields >> skipped && skipped != "-") {
        }
        fields >> type >> skipped >> options;
        if (type != "cgroup2" && !(type == "cgroup" && lists_cpu(options))) continue;

        const version kind = type == "cgroup2" ? version::two : version::one;
        const std::optional<fs::path> group = own_group(root, kind);
        if (!group) continue;

        // A container sees a subtree mounted, so the path counts from there.
        const fs::path below = group->lexically_relative(unescaped(mounted_group));
        if (below.empty() || *below.begin() == "..") continue;

        fs::path directory = root / fs::path(unescaped(mount_point)).relative_path();
        for (const fs::path& step : "." / below) {
            directory /= step;
            if (const auto quota = quota_of(directory, kind))
                limit = std::min(*quota, limit.value_or(*quota));
        }
    }
    return limit;
}

} // namespace bellows::detail::platform
