#include "host/formats/text/record_budget.h"

#include "host/simd/lines.h"

namespace keysieve {

RecordBudget::RecordBudget(const ReadLimits& limits, InstructionSet set)
    : limits_(limits),
      instruction_set_(set),
      block_bytes_(limits.batch_records == 0
                       ? limits.block_bytes
                       : std::min(limits.block_bytes, round_up(limits.batch_records, kPageBytes))) {
}

void RecordBudget::admit(TextBatch& batch) {
  if (limits_.batch_records == 0) return;
  const std::optional<uint8_t> terminator = batch.source_file->syntax->terminator();
  const size_t records = terminator ? count_lines(instruction_set_, batch.bytes, *terminator)
                                    : batch.bytes.size() / sizeof(uint32_t);
  if (records > 0) {
    const size_t bytes = batch.bytes.size() * (limits_.batch_records / 8 * 7) / records;
    block_bytes_ =
        std::min(std::max(round_down(bytes, kPageBytes), kPageBytes), limits_.block_bytes);
  }
  batch.sequence_token.run_in_order(ordered_section_, [&] {
    if (records <= limits_.batch_records) return;
    batch.sequence_token.wait_until(
        [&] { return lent_ == 0 || lent_ + records <= limits_.dense_records; });
    lent_ += records;
    batch.release_reservation = [this, records, &pipeline = batch.sequence_token.pipeline()] {
      lent_ -= records;
      pipeline.wake_all();
    };
  });
}

}  // namespace keysieve
