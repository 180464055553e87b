// Where a batch's records are and which have keys, in a few bytes, so that a pass that only writes
// records need not parse them again. It lists the lines that are not simply a record with a key.
#pragma once

#include "host/formats/text/text_batch.h"

namespace keysieve {

struct RecordIndex {
  enum Kind : uint32_t { blank, continues_record, has_no_key };
  struct IrregularLine {
    uint32_t index : 30;
    Kind kind : 2;
  };

  // For a parsed batch. It stays unknown if the batch has no lines, or too many odd ones.
  void build(InstructionSet set, TextBatch& batch);
  // Gives the same bytes their records again. The keys are not loaded.
  void restore(InstructionSet set, TextBatch& batch) const;

  bool is_known = false;
  size_t key_count = 0;
  std::vector<IrregularLine> irregular_lines;
};

}  // namespace keysieve
