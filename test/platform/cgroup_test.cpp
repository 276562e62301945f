// CPU quotas, read from a mock of /proc and /sys.

#include "platform/cgroup.hpp"

#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <fstream>
#include <random>
#include <string>

namespace bellows::test {
namespace {

constexpr std::size_t no_limit = 0;

class mock_system {
public:
    mock_system() { std::filesystem::create_directory(root_); }
    ~mock_system() { std::filesystem::remove_all(root_); }

    void add_line(const std::string& file, const std::string& line) const {
        std::filesystem::create_directories((root_ / file).parent_path());
        std::ofstream(root_ / file, std::ios::app) << line << '\n';
    }

    void join_v2(const std::string& group, const std::string& mounted_from = "/",
                 const std::string& mount_point = "/sys/fs/cgroup") const {
        add_line("proc/self/mountinfo", "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw");
        add_line("proc/self/mountinfo", "30 22 0:26 " + mounted_from + ' ' + mount_point +
                                            " rw shared:4 master:2 - cgroup2 cgroup2 rw,nsdelegate");
        add_line("proc/self/cgroup", "0::" + group);
    }

    void join_v1(const std::string& controllers, const std::string& quota) const {
        const std::string mount_point = "sys/fs/cgroup/" + controllers;
        add_line("proc/self/mountinfo",
                 "35 22 0:31 / /" + mount_point + " rw - cgroup cgroup rw," + controllers);
        add_line("proc/self/cgroup", "4:" + controllers + ":/app");
        add_line(mount_point + "/app/cpu.cfs_quota_us", quota);
        add_line(mount_point + "/app/cpu.cfs_period_us", "100000");
    }

    std::size_t limit() const { return detail::platform::cgroup_cpu_limit(root_).value_or(no_limit); }

private:
    std::filesystem::path root_ =
        std::filesystem::temp_directory_path() / ("bellows-cgroup-" + std::to_string(std::random_device()()));
};

BOOST_FIXTURE_TEST_SUITE(cgroup, mock_system)

BOOST_AUTO_TEST_CASE(a_system_without_the_files_has_no_limit) { BOOST_TEST(limit() == no_limit); }

BOOST_AUTO_TEST_CASE(a_version_2_quota_is_rounded_up) {
    join_v2("/app");
    add_line("sys/fs/cgroup/app/cpu.max", "150000 100000");
    BOOST_TEST(limit() == 2U);
}

BOOST_AUTO_TEST_CASE(a_version_1_quota_is_rounded_up) {
    join_v1("cpu,cpuacct", "150000");
    BOOST_TEST(limit() == 2U);
}

BOOST_AUTO_TEST_CASE(a_whole_quota_is_not_rounded) {
    join_v1("cpu", "300000");
    BOOST_TEST(limit() == 3U);
}

BOOST_AUTO_TEST_CASE(the_smallest_quota_is_one_cpu) {
    join_v1("cpu", "1000");
    BOOST_TEST(limit() == 1U);
}

BOOST_AUTO_TEST_CASE(each_version_has_its_way_to_say_unlimited) {
    join_v1("cpu", "-1");
    join_v2("/app");
    add_line("sys/fs/cgroup/app/cpu.max", "max 100000");
    BOOST_TEST(limit() == no_limit);
}

BOOST_AUTO_TEST_CASE(the_tightest_ancestor_decides) {
    join_v2("/slice/pod/app");
    add_line("sys/fs/cgroup/slice/cpu.max", "1600000 100000");
    add_line("sys/fs/cgroup/slice/pod/cpu.max", "300000 100000");
    add_line("sys/fs/cgroup/slice/pod/app/cpu.max", "800000 100000");
    add_line("sys/fs/cgroup/slice/sibling/cpu.max", "100000 100000");
    BOOST_TEST(limit() == 3U);
}

BOOST_AUTO_TEST_CASE(a_container_with_its_own_namespace_finds_the_quota_at_the_mount_point) {
    join_v2("/");
    add_line("sys/fs/cgroup/cpu.max", "400000 100000");
    BOOST_TEST(limit() == 4U);
}

BOOST_AUTO_TEST_CASE(a_mounted_subtree_shortens_the_path) {
    join_v2("/containers/one/app", "/containers/one");
    add_line("sys/fs/cgroup/app/cpu.max", "500000 100000");
    BOOST_TEST(limit() == 5U);
}

BOOST_AUTO_TEST_CASE(the_mount_of_another_group_is_ignored) {
    join_v2("/containers/one", "/containers/two");
    add_line("sys/fs/cgroup/cpu.max", "100000 100000");
    BOOST_TEST(limit() == no_limit);
}

BOOST_AUTO_TEST_CASE(a_mount_point_may_hold_a_space) {
    join_v2("/", "/", "/control\\040groups");
    add_line("control groups/cpu.max", "600000 100000");
    BOOST_TEST(limit() == 6U);
}

BOOST_AUTO_TEST_CASE(a_hybrid_system_uses_the_cpu_controller_and_not_its_namesakes) {
    join_v1("cpuset", "100000");
    join_v1("cpuacct", "100000");
    join_v1("cpu", "700000");
    join_v2("/app", "/", "/sys/fs/cgroup/unified");
    BOOST_TEST(limit() == 7U);
}

BOOST_AUTO_TEST_CASE(malformed_quotas_set_no_limit) {
    join_v2("/a/b/c");
    add_line("proc/self/mountinfo", "truncated line");
    add_line("sys/fs/cgroup/a/cpu.max", "100000 0");
    add_line("sys/fs/cgroup/a/b/cpu.max", "100000");
    add_line("sys/fs/cgroup/a/b/c/cpu.max", "");
    BOOST_TEST(limit() == no_limit);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace
} // namespace bellows::test
