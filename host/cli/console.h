// Standard error: messages, the summary, and a progress bar on a terminal.
#pragma once

#include <chrono>
#include <mutex>

#include "keysieve/options.h"

namespace keysieve::cli {

class Console {
 public:
  void print_message(std::string_view message);
  void show_summary(const Summary& summary);

  static bool is_terminal();
  void show_progress(const Progress& progress);
  void clear_progress();

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  bool progress_bar_shown_ = false;
  unsigned pass_ = 1;
  uint64_t bytes_ = 0;
  Clock::time_point pass_start_ = Clock::now();
  Clock::time_point next_draw_ = pass_start_ + std::chrono::milliseconds(300);
};

}  // namespace keysieve::cli
