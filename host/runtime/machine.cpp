#include "host/runtime/machine.h"

#include <linux/magic.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

namespace keysieve {
namespace {

// The directories of this process's control group and its ancestors, in either cgroup version.
std::vector<std::string> control_groups(const std::string& root, const std::string& controller) {
  std::vector<std::string> directories;
  std::ifstream list(root + "/proc/self/cgroup");
  for (std::string id, names, path;
       std::getline(list, id, ':') && std::getline(list, names, ':') && std::getline(list, path);) {
    const bool named = ("," + names + ",").contains("," + controller + ",");
    if (!names.empty() && !named) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (named ? "/" + controller : "");
    for (; path.size() > 1; path.resize(path.rfind('/'))) directories.push_back(mount + path);
    directories.push_back(mount);
  }
  return directories;
}

// The positive numbers that a file begins with. "max" and -1 mean no limit, and end the list.
std::vector<uint64_t> numbers_in(const std::string& path) {
  std::vector<uint64_t> numbers;
  std::ifstream file(path);
  for (int64_t number = 0; file >> number && number > 0;) {
    numbers.push_back(static_cast<uint64_t>(number));
  }
  return numbers;
}

std::optional<uint64_t> named_number(const std::string& path, const std::string& name) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (uint64_t number = 0; word == name && file >> number) return number;
  }
  return std::nullopt;
}

std::optional<struct statfs> writable_disk(const char* directory) {
  struct statfs about{};
  if (statfs(directory, &about) != 0 || about.f_type == TMPFS_MAGIC || access(directory, W_OK) != 0)
    return std::nullopt;
  return about;
}

}  // namespace

unsigned usable_threads(const std::string& root) {
  cpu_set_t allowed;
  uint64_t threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                         ? static_cast<unsigned>(CPU_COUNT(&allowed))
                         : std::thread::hardware_concurrency();
  for (const std::string& group : control_groups(root, "cpu")) {
    std::vector<uint64_t> quota_and_period;
    for (const char* name : {"/cpu.max", "/cpu.cfs_quota_us", "/cpu.cfs_period_us"}) {
      for (const uint64_t number : numbers_in(group + name)) quota_and_period.push_back(number);
    }
    if (quota_and_period.size() != 2) continue;
    threads = std::min(threads, (quota_and_period[0] - 1) / quota_and_period[1] + 1);
  }
  return static_cast<unsigned>(std::max<uint64_t>(threads, 1));
}

uint64_t usable_memory(const std::string& root) {
  const auto installed = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * getpagesize());
  uint64_t bytes =
      named_number(root + "/proc/meminfo", "MemAvailable:").value_or(installed / 1024) * 1024;
  for (const std::string& group : control_groups(root, "memory")) {
    for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
      const std::vector<uint64_t> limit = numbers_in(group + name);
      if (limit.empty() || limit[0] >= installed) continue;
      // The page cache is left out, because the kernel gives it up on demand. Files in a tmpfs
      // are counted with it, but stay.
      const std::string stat = group + "/memory.stat";
      const std::optional<uint64_t> anonymous = named_number(stat, "anon");
      const uint64_t used = anonymous.value_or(named_number(stat, "total_rss").value_or(0)) +
                            named_number(stat, anonymous ? "shmem" : "total_shmem").value_or(0);
      bytes = std::min(bytes, limit[0] - std::min(limit[0], used));
    }
  }
  return bytes;
}

uint64_t memory_cap(uint64_t given) {
  return given != 0 ? given : std::max(usable_memory() / 4 * 3, kMinMemory);
}

uint64_t random_word() {
  uint64_t word = 0;
  if (getentropy(&word, sizeof word) != 0)
    throw std::system_error(errno, std::generic_category(), "getentropy");
  return word;
}

size_t open_file_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur;
}

uint64_t free_disk_bytes(const std::string& directory) {
  const std::optional<struct statfs> disk = writable_disk(directory.c_str());
  return disk ? disk->f_bavail * static_cast<uint64_t>(disk->f_bsize) : 0;
}

std::string default_temp_dir() {
  if (const char* chosen = secure_getenv("TMPDIR"); chosen != nullptr && *chosen != '\0') {
    return chosen;
  }
  for (const char* directory : {"/tmp", "/var/tmp"}) {
    if (writable_disk(directory)) return directory;
  }
  return ".";
}

}  // namespace keysieve
