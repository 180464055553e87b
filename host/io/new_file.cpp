#include "host/io/new_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>
#include <thread>

#include "host/runtime/text.h"

namespace keysieve {
namespace {

// The job fails, but the user must know that its result has appeared.
void sync_name(const std::string& path) {
  try {
    sync_directory(get_parent(path));
  } catch (const SystemError& error) {
    throw SystemError(error.code(), "save", quote(path),
                      "it is in place, but may not survive a power failure");
  }
}

bool same_access(const std::string& path, const std::string& other) {
  const auto get_access = [](const std::string& name) {
    const struct stat about = File::open(name, O_RDONLY).status();
    return std::tuple(about.st_uid, about.st_gid, about.st_mode, get_attribute(name, kAccessList));
  };
  return get_access(path) == get_access(other);
}

}  // namespace

NewFile::NewFile(const std::string& path, const OutputPermissions& permissions) {
  if (is_standard_output(path)) {
    file_ = File::standard_output();
    file_.widen_pipe();
    return;
  }
  const std::string target = follow_links(path);
  const std::optional<struct stat> old = get_file_status(target);
  if (path.ends_with('/') || (old && S_ISDIR(old->st_mode))) {
    throw Error(quote(path) +
                " names a directory, but this output is one file; give a file name, or use "
                "--output-dir for one output for each input");
  }
  if (names_a_descriptor(target) || (old && !S_ISREG(old->st_mode))) {
    file_ = File::open_stream(path, O_WRONLY | O_APPEND);
    file_.widen_pipe();
    return;
  }
  if (old) require_writable(target);
  const mode_t mode = old ? 0600 : 0666 & permissions.allowed_in(get_parent(target));
  target_ = target;
  std::optional<File> unnamed;
  if (get_file_status("/proc/self/fd")) {  // needed to name the file later
    unnamed = File::try_open(get_parent(target), O_TMPFILE | O_RDWR, mode, {EOPNOTSUPP, EISDIR},
                             quote(path));
  }
  if (unnamed) {
    file_ = std::move(*unnamed);
  } else {
    TemporaryPath::remove_abandoned(target);
    temporary_ = std::make_unique<TemporaryPath>(target);
    file_ = temporary_->make_file(mode, quote(path));
  }
  if (old) file_.copy_access(target, *old);
  set_durability(Durability::sync_on_replace);
}

void NewFile::set_durability(Durability durability) {
  if (needs_sync_) return;
  const bool durable = durability == Durability::durable;
  needs_sync_ = is_irreversible() ? durable && S_ISREG(file_.status().st_mode)
                                  : durable || file_.is_on_network() || get_file_status(target_);
  if (needs_sync_) file_.sync_while_writing();
}

void NewFile::prepare(Durability durability) {
  if (std::exchange(prepared_, true)) return;
  set_durability(durability);
  if (needs_sync_) file_.sync();
  if (durability == Durability::durable && !file_.await_reader()) throw_pipe_closed(file_);
}

bool NewFile::would_replace_other_bytes() const {
  const std::optional<struct stat> old =
      is_irreversible() ? std::nullopt : get_file_status(target_);
  return old && old->st_size > 0 && !file_.has_bytes_of(File::open(target_, O_RDONLY));
}

void NewFile::commit(Durability durability) {
  prepare(durability);
  if (is_irreversible()) return file_.close();
  if (!temporary_ && !file_.link_as(target_)) {
    temporary_ = std::make_unique<TemporaryPath>(target_);
    TemporaryPath::create([&] {
      if (!file_.link_as(temporary_->path())) throw SystemError(EEXIST, "write", file_.name());
    });
  }
  if (temporary_) TemporaryPath::create([&] { rename_path(temporary_->path(), target_); });
  if (durability == Durability::durable) sync_name(target_);
}

std::string directory_target(const std::string& path) {
  std::error_code error;
  const std::string whole =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  if (error) throw SystemError(error.value(), "write", quote(path));
  return follow_links(get_parent(whole) + "/" + get_last_part(whole));
}

void require_vacant(const std::string& path) {
  const std::string target = directory_target(path);
  const std::optional<struct stat> old = get_file_status(target);
  if (old && (!S_ISDIR(old->st_mode) || !is_empty_directory(target))) {
    throw Error(quote(path) +
                " is already there and is not an empty directory; remove it or name another");
  }
}

NewDirectory::NewDirectory(const std::string& path, const OutputPermissions& permissions)
    : target_(directory_target(path)), temporary_(target_), path_(temporary_.path() + "/new") {
  TemporaryPath::remove_abandoned(target_);
  const std::optional<struct stat> old = get_file_status(target_);
  require_vacant(path);
  const std::optional<struct stat> parent = get_file_status(get_parent(target_));
  if (old && parent && (old->st_dev != parent->st_dev || same_file(*old, *get_file_status(".")))) {
    throw Error(quote(path) +
                " is a mount point or the current directory, so it cannot appear whole; name a new "
                "directory inside it");
  }
  lock_ = temporary_.make_directory(quote(path));
  allowed_ = permissions.allowed_in(temporary_.path());
  TemporaryPath::create([&] { make_directory(path_, allowed_); });
  if (old) File::open(path_, O_RDONLY | O_DIRECTORY).copy_access(target_, *old);
  allowed_ = permissions.allowed_in(path_);
}

std::string NewDirectory::create_parent_directories(const std::string& relative) const {
  for (size_t slash = 0; (slash = relative.find('/', slash + 1)) != std::string::npos;)
    make_directory(path_ + "/" + relative.substr(0, slash), allowed_);
  return path_ + "/" + relative;
}

File NewDirectory::create(const std::string& relative) {
  File file;
  TemporaryPath::create([&] {
    file = File::open(create_parent_directories(relative), O_CREAT | O_EXCL | O_WRONLY,
                      0666 & allowed_, quote(target_ + "/" + relative));
  });
  return file;
}

void NewDirectory::move_in(const std::string& directory, std::span<const std::string> relatives) {
  const std::string model = temporary_.path() + "/model";
  if (!model_) {
    model_ = create(relatives.front()).status();
    TemporaryPath::create(
        [&] { rename_path(create_parent_directories(relatives.front()), model); });
  }
  const bool is_right = same_access(directory + "/" + relatives.front(), model);
  for (const std::string& relative : relatives) {
    const std::string path = fmt::format("{}/{}", directory, relative);
    if (!is_right) File::open(path, O_RDONLY).copy_access(model, *model_);
    TemporaryPath::create([&] { rename_path(path, create_parent_directories(relative)); });
  }
}

File NewDirectory::append_to(const std::string& relative) const {
  return File::open(path_ + "/" + relative, O_WRONLY | O_APPEND, 0,
                    quote(target_ + "/" + relative));
}

void NewDirectory::prepare(Durability durability) {
  if (durability == Durability::durable && !std::exchange(prepared_, true))
    File::open(path_, O_RDONLY | O_DIRECTORY, 0, quote(target_)).sync_file_system();
}

void NewDirectory::commit(Durability durability) {
  prepare(durability);
  TemporaryPath::create([&] { rename_path(path_, target_); });
  lock_ = {};  // NFS cannot remove a directory that holds an open file
  if (durability == Durability::durable) sync_name(target_);
}

void throw_pipe_closed(const File& pipe) {
  throw Error(pipe.name() + " was closed before the end, so nothing has been saved");
}

void wait_for_lock(const File& file, const Resources& resources) {
  if (file.try_lock()) return;
  if (resources.on_notice)
    resources.on_notice("waiting for another job that writes to " + file.name());
  if (!resources.stop.stop_possible()) return file.lock();
  while (!file.try_lock()) {
    if (resources.stop.stop_requested()) throw Stopped();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

File lock_for_replacement(const std::string& path, const Resources& resources) {
  // The lock belongs to the old file, so whoever waited for it starts again on the new one.
  for (;;) {
    const std::optional<struct stat> named = get_file_status(path);
    if (!named || !S_ISREG(named->st_mode)) return {};
    File file = File::open(path, O_RDWR);
    wait_for_lock(file, resources);
    const std::optional<struct stat> now = get_file_status(path);
    if (now && same_file(*now, file.status())) return file;
  }
}

}  // namespace keysieve
