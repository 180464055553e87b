// Keeps a job's output from destroying its input, or from being read as input.
#pragma once

#include "host/records/sources.h"

namespace keysieve {

// For an output that is no version of the input. It may be standard output.
void validate_output_is_not_input(const Sources& sources, const std::string& path,
                                  std::string_view what);
[[noreturn]] void fail_as_input(const std::string& input, std::string_view what);

// An input that the output will replace, if it is one.
class ReplacedInput {
 public:
  ReplacedInput(const Sources& sources, const std::string& output);

  explicit operator bool() const { return source_ != nullptr; }
  // Throws if records have been added since it was listed, or may yet be.
  void validate_not_modified() const;

 private:
  std::string output_;
  const Source* source_;
};

}  // namespace keysieve
