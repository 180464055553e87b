#include "host/formats/text/key_finder.h"

#include "host/formats/text/file_prefix.h"
#include "host/simd/lines.h"

namespace keysieve {
namespace {

struct LineStarts {
  Scratch<uint32_t> starts;
};

}  // namespace

std::span<const uint32_t> line_starts(InstructionSet set, uint8_t terminator, TextBatch& batch) {
  return find_lines(set, batch.bytes, terminator, batch.max_lines,
                    batch.scratch<LineStarts>().starts);
}

TextKeys split_lines(InstructionSet set, uint8_t terminator, TextBatch& batch) {
  const size_t stray = terminator == '\r' ? to_text(batch.bytes).find('\n') : batch.bytes.size();
  if (stray < batch.bytes.size()) throw RecordError(stray, std::string(kMixedLineEnds));
  const std::span<const uint32_t> starts = line_starts(set, terminator, batch);
  batch.line_count = batch.record_count = starts.size() - 1;
  batch.spans = {batch.bytes.data(), starts.data(), starts.data() + 1};
  return {batch.bytes.data(), starts.data(), terminator != 0};
}

}  // namespace keysieve
