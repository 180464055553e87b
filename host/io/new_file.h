// Outputs that appear whole or not at all.
#pragma once

#include <memory>

#include "host/io/output_permissions.h"
#include "host/io/paths.h"
#include "host/io/temporary_path.h"
#include "keysieve/options.h"

namespace keysieve {

// Replacing a file always waits for the disk, since a power cut could otherwise lose both versions.
// `durable` waits for a new file too, and for its name, or for the reader of a pipe.
enum class Durability { sync_on_replace, durable };

// Written without a name, and given one by commit(). Standard output (an empty path or "-"), a
// device and a FIFO are written directly.
class NewFile {
 public:
  // A file that is replaced keeps its own permissions.
  explicit NewFile(const std::string& path, const OutputPermissions& permissions = {});

  const File& file() const { return file_; }
  bool is_irreversible() const { return target_.empty(); }

  // Before the first write. If the commit will wait for the disk, the disk starts early.
  void set_durability(Durability durability);
  // Everything that can run out of space. A job prepares all its files before it commits one.
  void prepare(Durability durability);
  // Whether the commit would replace a file that is not empty, and is not the same as this one.
  bool would_replace_other_bytes() const;
  void commit(Durability durability);

 private:
  std::string target_;
  std::unique_ptr<TemporaryPath> temporary_;  // on a file system without unnamed files
  File file_;
  bool needs_sync_ = false;
  bool prepared_ = false;
};

// Whole, and without links, "." or a last slash, so that the directory has a parent and a name.
std::string directory_target(const std::string& path);

// Throws unless it is absent or an empty directory.
void require_vacant(const std::string& path);

// Filled within a hidden, private directory, and moved out by commit(). The target must be absent
// or empty.
class NewDirectory {
 public:
  NewDirectory(const std::string& path, const OutputPermissions& permissions);

  // Makes the file and the directories above it.
  File create(const std::string& relative);
  // The same with files of a directory on this file system, which were all made in one way. They
  // get the permissions of new ones.
  void move_in(const std::string& directory, std::span<const std::string> relatives);
  File append_to(const std::string& relative) const;
  void prepare(Durability durability);
  void commit(Durability durability);

 private:
  // Returns its path.
  std::string create_parent_directories(const std::string& relative) const;

  std::string target_;
  TemporaryPath temporary_;
  File lock_;
  std::string path_;
  mode_t allowed_ = 0;
  std::optional<struct stat> model_;  // of a file that was made here
  bool prepared_ = false;
};

// Its message says that nothing has been saved.
[[noreturn]] void throw_pipe_closed(const File& pipe);

// Locks a file that is about to be replaced, waiting for any other writer. Not open if it is
// absent.
File lock_for_replacement(const std::string& path, const Resources& resources);

// Says so if it has to wait.
void wait_for_lock(const File& file, const Resources& resources);

}  // namespace keysieve
