// Filter jobs over lines with Boost.Bloom: one thread, its bulk calls and a 64-bit hash. Files are
// bare bit arrays, with no checksum.
//
//   peer_boost build|approx CAPACITY ERROR OUTPUT INPUT
//   peer_boost add|query    CAPACITY ERROR OUTPUT INPUT FILTER
//   peer_boost merge        CAPACITY ERROR OUTPUT FILTER FILTER
//
// The linters read this file on machines without Boost too.
#if __has_include(<boost/bloom.hpp>)
#include <boost/bloom.hpp>
#include <fstream>
#include <functional>

#include "bench/programs/mapped_file.h"
#include "bench/programs/program.h"

namespace {

using Filter = boost::bloom::filter<std::string_view, 1, boost::bloom::fast_multiblock32<8>>;
using Lines = std::vector<std::string_view>;

template <class Visit>
void for_each_batch(const std::string& path, Visit&& visit) {
  constexpr size_t kBatchLines = 2048;
  Lines lines;
  for_each_line(map_file(path), [&](std::string_view line) {
    lines.push_back(line);
    if (lines.size() < kBatchLines) return;
    visit(lines);
    lines.clear();
  });
  visit(lines);
}

void merge_file(Filter& filter, const std::string& path) {
  const std::string_view saved = map_file(path);
  const auto bits = filter.array();
  if (saved.size() != bits.size()) throw std::invalid_argument(path + " has another size");
  std::transform(saved.begin(), saved.end(), bits.begin(), bits.begin(), std::bit_or<>());
}

void run_job(const Words& words) {
  const std::string& job = words.at(0);
  const std::string& input = words.at(4);
  Filter filter(number_in(words[1]), std::stod(words[2]));
  if (words.size() > 5) merge_file(filter, words[5]);
  std::ofstream output;
  output.exceptions(std::ios::failbit | std::ios::badbit);
  output.open(words[3]);

  if (job == "query" || job == "approx") {
    const bool query = job == "query";
    std::string kept;
    for_each_batch(input, [&](const Lines& lines) {
      filter.may_contain(lines.begin(), lines.end(), [&](std::string_view line, bool found) {
        // The bulk call looks ahead, so a line that it missed may have been inserted since.
        if (query ? !found : found || filter.may_contain(line)) return;
        if (!query) filter.insert(line);
        kept.append(line).push_back('\n');
      });
      output << kept;
      kept.clear();
    });
  } else {
    if (job == "merge") {
      merge_file(filter, input);
    } else {
      for_each_batch(input, [&](const Lines& lines) { filter.insert(lines.begin(), lines.end()); });
    }
    const auto bits = filter.array();
    output << std::string_view(reinterpret_cast<const char*>(bits.data()), bits.size());
  }
  output.close();
}

}  // namespace

int main(int count, char** words) { return run_program(count, words, run_job); }
#endif
