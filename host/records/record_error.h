// An error at an offset in a batch. The reader adds the file and the line.
#pragma once

#include "keysieve/error.h"

namespace keysieve {

class RecordError : public Error {
 public:
  RecordError(size_t offset, const std::string& problem, Cause cause = Cause::other)
      : Error(problem, cause), offset_(offset) {}
  RecordError(size_t offset, const Error& problem) : Error(problem), offset_(offset) {}
  size_t offset() const { return offset_; }

 private:
  size_t offset_;
};

}  // namespace keysieve
