// Hidden names, for what is not whole yet.
#pragma once

#include <functional>

#include "host/io/file.h"

namespace keysieve {

// A hidden, unused name beside a target. What stands under it is removed by the destructor or by
// remove_temporary_files(), unless it has been renamed.
class TemporaryPath {
 public:
  explicit TemporaryPath(const std::string& target);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::string& path() const { return path_; }
  // Runs code that adds names at or below the path, so that it cannot race with their removal.
  static void create(const std::function<void()>& make);

  // These lock what they make, which tells it from what a killed job has left.
  File make_file(mode_t mode, const std::string& name) const;
  // Private. It returns the lock.
  File make_directory(const std::string& name) const;
  static void remove_abandoned(const std::string& target);

 private:
  std::string path_;
};

}  // namespace keysieve
