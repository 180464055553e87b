#include "host/formats/text/input_sample.h"

#include <fcntl.h>

#include <ranges>

#include "host/runtime/cardinality.h"

namespace keysieve {

Workload estimate_line_workload(const Sources& sources) {
  const Source& largest = *std::ranges::max_element(sources.files, {}, &Source::bytes);
  std::vector<uint8_t> sample(kMiB);
  const File file =
      largest.path == "-" ? File::standard_input() : File::open(largest.path, O_RDONLY);
  sample.resize(file.read_at(sample, largest.start));

  std::vector<size_t> hashes;
  for (const auto line :
       std::views::split(to_text(sample), sources.input.nul_terminated ? '\0' : '\n'))
    hashes.push_back(std::hash<std::string_view>()(std::string_view(line)));
  if (hashes.empty()) return {};
  std::ranges::sort(hashes);
  const auto line_count = static_cast<double>(hashes.size());
  const auto distinct_count = line_count - static_cast<double>(std::ranges::unique(hashes).size());

  const auto bytes = static_cast<double>(*sources.bytes());
  const double records = bytes * line_count / static_cast<double>(sample.size());
  return {bytes, records,
          CardinalityModel({line_count, distinct_count}).estimate_distinct(records)};
}

void prefetch_input(const Sources& sources, const std::stop_token& stop) noexcept {
  // The kernel shortens a request to its read-ahead window.
  constexpr uint64_t kStepBytes = 128 * kKiB;
  uint64_t remaining_bytes = 256 * kMiB;
  try {
    for (const Source& source : sources.files) {
      if (remaining_bytes == 0 || stop.stop_requested() || !source.bytes || source.path == "-")
        return;
      const File file = File::open(source.path, O_RDONLY);
      const uint64_t end = std::min(*source.bytes, source.chunk.end);
      for (uint64_t offset = source.chunk.begin;
           offset < end && remaining_bytes > 0 && !stop.stop_requested();
           offset += kStepBytes, remaining_bytes -= kStepBytes)
        file.prefetch(offset, kStepBytes);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the scan reports a file that cannot be read
  }
}

}  // namespace keysieve
