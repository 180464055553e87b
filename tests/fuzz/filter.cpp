// The filter file reader. What it accepts has the size that its header gives.
#include "host/filter/filter_file.h"
#include "tests/fuzz/saved_file.h"

namespace keysieve {
namespace {

constexpr const char* kName = "filter";

void repair(uint8_t options, std::vector<uint8_t>& content) {
  constexpr size_t kHeader = 64;
  if (content.size() < kHeader + kCrcBytes) return;
  const size_t body = round_down(content.size() - kHeader - kCrcBytes, sizeof(Block));
  if ((options & 1) != 0) content.resize(kHeader + body + kCrcBytes);
  if ((options & 2) != 0) seal(std::span(content).first(kHeader - kCrcBytes));
  if ((options & 4) != 0) seal(std::span(content).subspan(kHeader, body));
}

void check(size_t bytes) {
  FilterReader reader(kName);
  const FilterShape shape = reader.spec().shape;
  require(filter_file_bytes(shape) == bytes);
  std::vector<Block> chunk(shape.planes());
  for (uint64_t block = 0; block < shape.blocks; ++block) reader.read(chunk);
  require(reader.set_bits() <= 8 * shape.bytes());
  reader.spec().describe(static_cast<double>(reader.set_bits()));
}

}  // namespace
}  // namespace keysieve

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  return keysieve::fuzz_saved_file(keysieve::kName, {bytes, size}, keysieve::repair,
                                   keysieve::check);
}
