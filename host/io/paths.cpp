#include "host/io/paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <memory>

#include "host/io/file.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

namespace fs = std::filesystem;

fs::path without_last_slash(const std::string& path) {
  const size_t end = path.find_last_not_of('/');
  return end == std::string::npos ? path : path.substr(0, end + 1);
}

}  // namespace

std::string get_parent(const std::string& path) {
  const fs::path parent = without_last_slash(path).parent_path();
  return parent.empty() ? "." : parent.string();
}

std::string get_last_part(const std::string& path) { return without_last_slash(path).filename(); }

std::optional<struct stat> get_file_status(const std::string& path) {
  struct stat about{};
  if (stat(path.c_str(), &about) == 0) return about;
  if (errno == ENOENT) return std::nullopt;
  throw SystemError(errno, "examine", quote(path));
}

bool is_standard_output(const std::string& path) { return path.empty() || path == "-"; }

std::optional<struct stat> regular_output_at(const std::string& path) {
  const std::optional<struct stat> about =
      is_standard_output(path) ? File::standard_output().status() : get_file_status(path);
  return about && S_ISREG(about->st_mode) ? about : std::nullopt;
}

bool same_output_file(const std::string& path, const std::string& other) {
  const std::optional<struct stat> one = regular_output_at(path);
  const std::optional<struct stat> two = regular_output_at(other);
  return one && two && same_file(*one, *two);
}

void require_writable(const std::string& path) {
  if (access(path.c_str(), W_OK) != 0) throw SystemError(errno, "write", quote(path));
}

bool names_a_descriptor(const std::string& path) {
  return path.starts_with("/proc/") || path.starts_with("/dev/fd/");
}

std::string follow_links(std::string path) {
  constexpr int kMaxLinks = 40;
  for (int links = 0; links < kMaxLinks; ++links) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link || names_a_descriptor(path)) return path;
    path = fs::path(get_parent(path)) / target;
  }
  throw SystemError(ELOOP, "write", quote(path));
}

bool is_same_location(const std::string& path, const std::string& other) {
  const auto whole = [](const std::string& name) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(follow_links(name)), ignored).string();
  };
  const std::optional<struct stat> about = get_file_status(path);
  const bool is_replaced = !about || S_ISREG(about->st_mode);
  return is_replaced &&
         (whole(path) + "/").starts_with(without_last_slash(whole(other)).string() + "/");
}

// std::filesystem's iterator ends the process if an allocation is refused.
void for_each_name(const std::string& directory,
                   const std::function<void(const std::string&)>& visit) {
  const auto close = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> listing(opendir(directory.c_str()), close);
  while (listing) {
    errno = 0;
    const dirent* entry = readdir(listing.get());  // NOLINT(concurrency-mt-unsafe): not shared
    if (entry == nullptr) break;
    const std::string name = entry->d_name;
    if (name != "." && name != "..") visit(name);
  }
  if (const int code = errno; code != 0) throw SystemError(code, "list", quote(directory));
}

std::vector<std::string> names_in(const std::string& directory) {
  std::vector<std::string> names;
  for_each_name(directory, [&](const std::string& name) { names.push_back(name); });
  return names;
}

bool is_empty_directory(const std::string& directory) {
  bool empty = true;
  for_each_name(directory, [&](const std::string&) { empty = false; });
  return empty;
}

std::string get_attribute(const std::string& path, const char* name) {
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(path.c_str(), name, value.data(), value.size());
  if (size < 0 && errno != ENODATA && errno != EOPNOTSUPP && errno != ENOENT)
    throw SystemError(errno, "examine", quote(path));
  return value.substr(0, static_cast<size_t>(std::max<ssize_t>(size, 0)));
}

bool make_directory(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0) return true;
  if (errno == EEXIST) return false;
  throw SystemError(errno, "make a directory in", quote(get_parent(path)));
}

void rename_path(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) throw SystemError(errno, "write", quote(to));
}

// Allocates nothing through `new`, since it cleans up after a job that has run out of memory.
void remove_quietly(const std::string& path) noexcept {
  constexpr int kMaxOpenDirectories = 16;
  const auto remove_one = [](const char* name, const struct stat*, int, FTW*) {
    static_cast<void>(std::remove(name));
    return 0;
  };
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only with FTW_CHDIR
  nftw(path.c_str(), remove_one, kMaxOpenDirectories, FTW_DEPTH | FTW_PHYS);
}

void sync_directory(const std::string& path) { File::open(path, O_RDONLY | O_DIRECTORY).sync(); }

}  // namespace keysieve
