#include "host/io/output_permissions.h"

#include <unistd.h>

#include "host/io/paths.h"

namespace keysieve {

void OutputPermissions::restrict_to(const std::string& path, const struct stat& about) {
  const mode_t needed = S_ISDIR(about.st_mode) ? S_IXOTH : S_IROTH;
  const bool group_may = (about.st_mode & needed << 3) != 0;
  OutputPermissions own;
  own.is_everyone_ = group_may && (about.st_mode & needed) != 0;
  // With an access list, the group's bits are only a limit on its entries.
  if (!own.is_everyone_ && group_may && get_attribute(path, kAccessList).empty())
    own.group_ = about.st_gid;
  restrict_to(own);
}

void OutputPermissions::restrict_to(const OutputPermissions& other) {
  if (other.is_everyone_) return;
  if (is_everyone_) *this = other;
  if (group_ != other.group_) group_.reset();
}

mode_t OutputPermissions::allowed_in(const std::string& directory) const {
  if (is_everyone_) return 0777;
  const std::optional<struct stat> about = group_ ? get_file_status(directory) : std::nullopt;
  if (!about) return 0700;
  return group_ == ((about->st_mode & S_ISGID) != 0 ? about->st_gid : getegid()) ? 0750 : 0700;
}

}  // namespace keysieve
