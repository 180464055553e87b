#include "host/executors/cluster/job_directory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "host/io/new_file.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

constexpr std::string_view kJobLockName = "lock";

}  // namespace

JobDirectory::JobDirectory(const std::string& parent, std::string_view kind, std::string job_name,
                           IfTaken if_taken, const Resources& resources) {
  for (;;) {
    path_ = fmt::format("{}/.keysieve-{}-{}-{:08x}", parent, kind, geteuid(),
                        checksum(to_bytes(job_name)));
    if (!open_lock()) continue;
    try {
      if (if_taken == IfTaken::rename && !lock_.try_lock()) {
        job_name += '+';
        continue;
      }
      wait_for_lock(lock_, resources);
    } catch (const SystemError& error) {
      // Lustre may be mounted without locks. Of two jobs at once, one then fails.
      if (error.code() != ENOSYS && error.code() != ENOLCK) throw;
    }
    if (holds_lock()) return;
  }
}

// This and the next are false if the job that had the directory has removed it meanwhile.
bool JobDirectory::open_lock() {
  make_directory(path_, 0700);
  struct stat about{};
  if (lstat(path_.c_str(), &about) != 0) return false;
  if (!S_ISDIR(about.st_mode) || about.st_uid != geteuid() || (about.st_mode & 077) != 0) {
    throw Error(
        fmt::format("{} is not a private directory of this user, as a job directory must be; "
                    "remove it, or name another directory with --temp-dir",
                    quote(path_)));
  }
  const std::string path = fmt::format("{}/{}", path_, kJobLockName);
  std::optional<File> lock = File::try_open(path, O_CREAT | O_RDWR, 0600, {ENOENT}, quote(path_));
  if (!lock) return false;
  lock_ = std::move(*lock);
  return true;
}

bool JobDirectory::holds_lock() const {
  const std::optional<struct stat> now = get_file_status(fmt::format("{}/{}", path_, kJobLockName));
  return now && same_file(*now, lock_.status());
}

std::vector<std::string> JobDirectory::runs() const {
  std::vector<std::string> names = names_in(path_);
  std::erase(names, kJobLockName);
  return names;
}

// Tasks of a run may still be at work. They know it by its name, so they add nothing to it once it
// has another.
void JobDirectory::keep_only(const std::string& run) const {
  for (const std::string& name : runs()) {
    if (name == run) continue;
    const std::string gone = fmt::format("{}/gone-{:08x}", path_, checksum(to_bytes(name)));
    rename_path(path_ + "/" + name, gone);
    remove_quietly(gone);
  }
}

void JobDirectory::remove() noexcept {
  try {
    keep_only("");
    unlink(fmt::format("{}/{}", path_, kJobLockName).c_str());
    lock_ = {};  // NFS cannot remove a directory that holds an open file
    rmdir(path_.c_str());
  } catch (const std::exception&) {
    remove_quietly(path_);
  }
}

}  // namespace keysieve
