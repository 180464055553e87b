// Keeps batches to the records that the plan has room for. Blocks shrink as records get shorter.
// A batch that has too many all the same borrows from an allowance that all threads share.
#pragma once

#include "host/engine/read_limits.h"
#include "host/formats/text/syntax.h"

namespace keysieve {

class RecordBudget {
 public:
  RecordBudget(const ReadLimits& limits, InstructionSet set);

  size_t next_block_bytes() const { return block_bytes_; }
  // For every batch of a pass, before it is parsed.
  void admit(TextBatch& batch);

 private:
  const ReadLimits& limits_;
  InstructionSet instruction_set_;
  std::atomic<size_t> block_bytes_;
  OrderedSection ordered_section_;
  std::atomic<size_t> lent_{0};
};

}  // namespace keysieve
