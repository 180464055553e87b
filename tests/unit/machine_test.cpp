#include "host/runtime/machine.h"

#include "tests/support/backend_test.h"

namespace keysieve::testing {
namespace {

class Container : public FileTest {
 protected:
  void write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    make_input(content, name);
  }
};

TEST_F(Container, LimitsOfAnAncestorGroupApply) {
  write("proc/meminfo", "MemTotal: 9999999 kB\nMemAvailable: 900000 kB\n");
  EXPECT_EQ(usable_memory(path("")), 900'000 * kKiB);
  write("proc/self/cgroup", "0::/pod/job\n");
  write("sys/fs/cgroup/pod/job/memory.max", "max\n");
  write("sys/fs/cgroup/pod/memory.max", "500000000\n");
  write("sys/fs/cgroup/pod/memory.stat", "anon 100000000\nfile 300000000\nshmem 50000000\n");
  write("sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
  EXPECT_EQ(usable_memory(path("")), 350'000'000);
  EXPECT_EQ(usable_threads(path("")), 1);
}

TEST_F(Container, FirstVersionGroupsApply) {
  write("proc/self/cgroup", "4:memory:/job\n1:cpu,cpuacct:/job\n");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "300000000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "100000\n");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/memory/job/memory.stat", "shmem 1\ntotal_rss 10\ntotal_shmem 20\n");
  EXPECT_EQ(usable_memory(path("")), 299'999'970);
  EXPECT_EQ(usable_threads(path("")), 1);
}

}  // namespace
}  // namespace keysieve::testing
