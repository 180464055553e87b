// A private, hidden directory that outlasts its process, and that the same job finds again.
#pragma once

#include "host/io/file.h"
#include "keysieve/options.h"

namespace keysieve {

class JobDirectory {
 public:
  // If another job has it, this one waits, or else takes another.
  enum class IfTaken { wait, rename };
  JobDirectory(const std::string& parent, std::string_view kind, std::string job_name,
               IfTaken if_taken, const Resources& resources);

  const std::string& path() const { return path_; }
  // The directories in it.
  std::vector<std::string> runs() const;
  void keep_only(const std::string& run) const;
  void remove() noexcept;

 private:
  bool open_lock();
  bool holds_lock() const;

  std::string path_;
  File lock_;
};

}  // namespace keysieve
