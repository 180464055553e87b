#include "host/io/temporary_path.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <mutex>
#include <set>

#include "host/io/paths.h"
#include "host/runtime/machine.h"
#include "keysieve/options.h"

namespace keysieve {
namespace {

struct Temporaries {
  std::recursive_mutex mutex;
  std::set<std::string> paths;
};

// Never destroyed, because a signal may come while the process exits.
Temporaries& temporaries() {
  static auto* all = new Temporaries;
  return *all;
}

std::string prefix_for(const std::string& target) {
  return fmt::format(".keysieve-{:08x}-", checksum(to_bytes(get_last_part(target))));
}

// Where locks do not work, nothing is taken for abandoned either.
File locked(File file) {
  try {
    if (file.try_lock()) return file;
  } catch (const SystemError&) {
    return file;
  }
  throw Error("another job is writing " + file.name());
}

void remove_if_abandoned(const std::string& path) {
  struct stat about{};
  if (lstat(path.c_str(), &about) != 0 || about.st_uid != geteuid()) return;
  if (!S_ISDIR(about.st_mode) && !S_ISREG(about.st_mode)) return;
  const File lock = S_ISDIR(about.st_mode) ? File::open(path + "/lock", O_CREAT | O_RDWR, 0600)
                                           : File::open(path, O_RDWR);
  if (lock.try_lock()) remove_quietly(path);
}

}  // namespace

TemporaryPath::TemporaryPath(const std::string& target)
    : path_(fmt::format("{}/{}{:016x}", get_parent(target), prefix_for(target), random_word())) {
  create([&] { temporaries().paths.insert(path_); });
}

TemporaryPath::~TemporaryPath() {
  const std::lock_guard lock(temporaries().mutex);
  remove_quietly(path_);
  temporaries().paths.erase(path_);
}

void TemporaryPath::create(const std::function<void()>& make) {
  const std::lock_guard lock(temporaries().mutex);
  make();
}

File TemporaryPath::make_file(mode_t mode, const std::string& name) const {
  File file;
  create([&] { file = File::open(path_, O_CREAT | O_EXCL | O_RDWR, mode, name); });
  return locked(std::move(file));
}

File TemporaryPath::make_directory(const std::string& name) const {
  File lock;
  create([&] {
    keysieve::make_directory(path_, 0700);
    lock = File::open(path_ + "/lock", O_CREAT | O_RDWR, 0600, name);
  });
  return locked(std::move(lock));
}

void TemporaryPath::remove_abandoned(const std::string& target) {
  const std::string directory = get_parent(target);
  const std::string prefix = prefix_for(target);
  try {
    for_each_name(directory, [&](const std::string& name) {
      if (name.starts_with(prefix)) remove_if_abandoned(directory + "/" + name);
    });
  } catch (const SystemError&) {
    // The job does not depend on it.
  }
}

void remove_temporary_files() {
  // The lock is kept, so that nothing is made or published before the process ends.
  temporaries().mutex.lock();
  for (const std::string& path : temporaries().paths) remove_quietly(path);
}

}  // namespace keysieve
