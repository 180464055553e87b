#include "host/records/input_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include "host/io/file.h"
#include "host/io/paths.h"
#include "host/records/table_directories.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

struct stat required_status(const std::string& path) {
  const std::optional<struct stat> about = get_file_status(path);
  if (!about) throw SystemError(ENOENT, "read", quote(path));
  return *about;
}

// The commit markers of Hadoop and Databricks may hold JSON. An empty one is listed, since it has
// no records, and so that --output-dir has it too.
bool is_commit_marker(const std::string& name, const struct stat& about) {
  const bool is_databricks_marker =
      (name.starts_with("_committed_") || name.starts_with("_started_")) && !name.contains('.');
  return S_ISREG(about.st_mode) && about.st_size > 0 &&
         (name == "_SUCCESS" || is_databricks_marker);
}

// What Spark, Hadoop and Dask leave beside a dataset: attempts that were never committed, logs, and
// Parquet files that only sum up the others.
bool is_bookkeeping(const std::string& path, const std::string& name, const struct stat& about) {
  if (S_ISDIR(about.st_mode)) return name == "_temporary" || name == "_spark_metadata";
  if (is_commit_marker(name, about)) return true;
  if (!S_ISREG(about.st_mode) || (name != "_metadata" && name != "_common_metadata")) return false;
  std::array<uint8_t, 4> first{};
  File::open(path, O_RDONLY).read_at(first, 0);
  return to_text(first) == "PAR1";
}

class Walk {
 public:
  Walk(const Input& input, const std::function<void(FoundFile&)>& visit)
      : include_(input.include), visit_(visit) {}

  void add_operand(const std::string& path) {
    const struct stat about = path == "-" ? File::standard_input().status() : required_status(path);
    if (path != "-" && S_ISDIR(about.st_mode)) {
      validate_not_within_table(path);
      prefix_ = path.ends_with('/') ? path : path + "/";
      const size_t before = files_;
      add_directory("", about);
      if (!include_.empty() && files_ == before) {
        throw Error(fmt::format("no file in {} matches --include {}", quote(path),
                                quote(fmt::format("{}", fmt::join(include_, " ")))));
      }
    } else if (!is_commit_marker(get_last_part(path), about)) {
      add_file({path, get_last_part(path), about, operand_, false});
    }
    ++operand_;
  }

  const OutputPermissions& permissions() const { return permissions_; }

 private:
  void add_file(FoundFile file) {
    if (S_ISREG(file.status.st_mode))
      permissions_.restrict_to(file.path == "-" ? "/dev/stdin" : file.path, file.status);
    ++files_;
    visit_(file);
  }

  // NOLINTNEXTLINE(misc-no-recursion): no deeper than the longest path
  void add_directory(const std::string& relative, const struct stat& about) {
    const auto is_this = [&](const struct stat& other) { return same_file(about, other); };
    if (std::ranges::any_of(ancestors_, is_this)) {
      throw Error(quote(prefix_ + relative.substr(0, relative.size() - 1)) +
                  " links to a directory that holds it; remove the link");
    }
    permissions_.restrict_to(prefix_ + relative, about);
    ancestors_.push_back(about);
    const std::string directory = prefix_ + relative;
    for_each_name(directory, [&](const std::string& name) {
      validate_directory_entry(directory, name);
      if (!name.starts_with('.')) add_entry(relative + name, name);
    });
    ancestors_.pop_back();
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  void add_entry(const std::string& relative, const std::string& name) {
    const std::string path = prefix_ + relative;
    const std::optional<struct stat> about = get_file_status(path);
    if (about && is_bookkeeping(path, name, *about)) return;
    if (about && S_ISDIR(about->st_mode)) return add_directory(relative + "/", *about);
    if (!is_included(relative, name)) return;
    if (!about) throw SystemError(ENOENT, "read", quote(path));
    if (!S_ISREG(about->st_mode))
      throw Error(quote(path) +
                  " is neither a file nor a directory; pick the files with --include");
    add_file({path, relative, *about, operand_, true});
  }

  bool is_included(const std::string& relative, const std::string& name) const {
    return include_.empty() || std::ranges::any_of(include_, [&](const std::string& glob) {
             const bool has_directories = glob.contains('/');
             return fnmatch(glob.c_str(), (has_directories ? relative : name).c_str(), 0) == 0;
           });
  }

  const std::vector<std::string>& include_;
  const std::function<void(FoundFile&)>& visit_;
  size_t operand_ = 0;
  size_t files_ = 0;
  std::string prefix_;
  std::vector<struct stat> ancestors_;
  OutputPermissions permissions_;
};

}  // namespace

OutputPermissions for_each_file(const Input& input, const std::function<void(FoundFile&)>& visit) {
  if (std::ranges::count(input.paths, "-") > 1)
    throw UsageError("standard input (-) can be read only once");
  Walk walk(input, visit);
  if (input.paths.empty()) walk.add_operand("-");
  for (const std::string& path : input.paths) walk.add_operand(path);
  return walk.permissions();
}

}  // namespace keysieve
