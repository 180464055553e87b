// What keysieve throws. Messages name the file, the line, the cause and what to do.
#pragma once

#include <stdexcept>
#include <string>

namespace keysieve {

class Error : public std::runtime_error {
 public:
  // With `memory_cap`, the same job may succeed if it is allowed more memory.
  enum class Cause { other, memory_cap };

  explicit Error(const std::string& message, Cause cause = Cause::other)
      : std::runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

// The options are wrong, whatever the input holds.
class UsageError : public Error {
 public:
  using Error::Error;
};

// The reader of the output went away, and the job had nothing else to leave behind.
class OutputClosed : public Error {
 public:
  using Error::Error;
};

// The program asked for it, through a stop token.
class Stopped : public Error {
 public:
  Stopped() : Error("the job was stopped") {}
};

}  // namespace keysieve
