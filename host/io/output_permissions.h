// Who may read all of a job's inputs, and so its new outputs.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

namespace keysieve {

class OutputPermissions {
 public:
  static OutputPermissions owner() {
    OutputPermissions permissions;
    permissions.is_everyone_ = false;
    return permissions;
  }

  // For a regular file or a directory.
  void restrict_to(const std::string& path, const struct stat& about);
  void restrict_to(const OutputPermissions& other);

  // The permission bits that something new in this directory may have.
  mode_t allowed_in(const std::string& directory) const;

 private:
  friend struct Archive;

  bool is_everyone_ = true;
  std::optional<gid_t> group_;  // else this, besides the owner
};

}  // namespace keysieve
