// Finds the files that an input's paths name.
#pragma once

#include <sys/stat.h>

#include <functional>

#include "host/io/output_permissions.h"
#include "keysieve/options.h"

namespace keysieve {

struct FoundFile {
  std::string path;
  std::string relative;  // to the directory that was named, or else the path's last part
  struct stat status;
  size_t operand;  // which of the input's paths gave it
  bool is_in_directory;
};

// A directory's files come in no order. Returns who may read them all.
OutputPermissions for_each_file(const Input& input, const std::function<void(FoundFile&)>& visit);

}  // namespace keysieve
