#include "host/cli/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <utility>

#include "host/runtime/text.h"

namespace keysieve::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

// There is nowhere to report a failure of this.
void print(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string progress_line(const Progress& progress, double seconds) {
  const auto bytes = static_cast<double>(progress.bytes);
  std::string rate = with_commas(progress.records) + " records";
  if (bytes > 0) rate += fmt::format(", {}/s", byte_size(static_cast<uint64_t>(bytes / seconds)));
  const auto done = progress.total_records ? static_cast<double>(progress.records) : bytes;
  const uint64_t total = progress.total_records.value_or(progress.total_bytes.value_or(0));
  if (done == 0) return rate;
  if (total == 0) return fmt::format("{}, {}", byte_size(progress.bytes), rate);
  constexpr size_t kWidth = 16;
  const double share = std::min(done / static_cast<double>(total), 1.0);
  const auto left = std::llround(seconds * (1 - share) / share);
  return fmt::format("[{:-<{}}] {:3.0f}% {}:{:02} left, {}",
                     std::string(static_cast<size_t>(share * kWidth), '#'), kWidth, 100 * share,
                     left / 60, left % 60, rate);
}

}  // namespace

bool Console::is_terminal() { return isatty(STDERR_FILENO) != 0; }

void Console::print_message(std::string_view message) {
  clear_progress();
  std::string line = "keysieve: ";
  for (const char letter : message) {
    line += static_cast<uint8_t>(letter) < ' ' || letter == 0x7f ? fmt::format("\\x{:02x}", letter)
                                                                 : std::string(1, letter);
  }
  print(line + "\n");
}

void Console::show_summary(const Summary& summary) {
  const std::string records = summary.format == "filter"
                                  ? ""
                                  : fmt::format("{} records in, ", with_commas(summary.records_in));
  print_message(fmt::format(
      "{}{}{}, {:.2f} s, {}/s, {}{}", records,
      summary.records_out ? with_commas(*summary.records_out) + " out, " : "", summary.format,
      summary.seconds,
      byte_size(static_cast<uint64_t>(static_cast<double>(summary.bytes_in) / summary.seconds)),
      summary.device,
      summary.bytes_spilled > 0 ? ", " + byte_size(summary.bytes_spilled) + " spilled" : ""));
  if (!summary.near || summary.near->largest_groups.empty()) return;
  std::string counts;
  for (const NearSummary::Similarity& bin : summary.near->similarities)
    counts += fmt::format(", {} at {:.2f}", with_commas(bin.records), bin.similarity);
  const NearSummary::Group& largest = summary.near->largest_groups.front();
  print_message(fmt::format("matches by similarity: {}; most are of record {} of {}, which has {}",
                            counts.substr(2), with_commas(largest.row),
                            largest.path == "-" ? "standard input" : quote(largest.path),
                            with_commas(largest.records)));
}

void Console::show_progress(const Progress& progress) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (progress.pass != pass_ || progress.bytes < bytes_) {
    pass_start_ = now;
    next_draw_ = now + std::chrono::milliseconds(100);
  }
  pass_ = progress.pass;
  bytes_ = progress.bytes;
  if (now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(100);
  const std::string line =
      (pass_ > 1 ? fmt::format("pass {} ", pass_) : "") +
      progress_line(progress, std::chrono::duration<double>(now - pass_start_).count());
  print(std::string(kClearLine) + line.substr(0, terminal_width() - 1));
  progress_bar_shown_ = true;
}

void Console::clear_progress() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(progress_bar_shown_, false)) print(kClearLine);
}

}  // namespace keysieve::cli
