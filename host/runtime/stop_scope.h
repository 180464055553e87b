// Makes a job's stop token available to the blocking system calls of the current thread.
#pragma once

#include <stop_token>
#include <utility>

#include "keysieve/error.h"

namespace keysieve {

class StopScope {
 public:
  // A token that cannot be stopped leaves the enclosing scope in effect.
  explicit StopScope(const std::stop_token& token) : enclosing_token_(current_token) {
    if (token.stop_possible()) current_token = &token;
  }
  StopScope(std::stop_token&&) = delete;
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope() { current_token = enclosing_token_; }

  static bool is_active() { return current_token != nullptr; }
  static void throw_if_stopped() {
    if (is_active() && current_token->stop_requested()) throw Stopped();
  }

 private:
  static inline thread_local const std::stop_token* current_token = nullptr;
  const std::stop_token* enclosing_token_;
};

}  // namespace keysieve
