#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace bellows::detail::platform {

/// The tightest CPU quota on this process's control groups and their ancestors, version 1 or 2, rounded up to
/// whole CPUs. `root` stands for "/".
std::optional<std::size_t> cgroup_cpu_limit(const std::filesystem::path& root);

} // namespace bellows::detail::platform
