// Loads the keys of columns into a batch. Text goes to the backend in chunks that fit the cache,
// and only its fingerprints stay.
#pragma once

#include "host/engine/key_sequence.h"
#include "host/formats/arrow/column.h"
#include "host/formats/arrow/key_layout.h"
#include "host/records/field_values.h"
#include "host/records/key_packer.h"

namespace keysieve {

class KeyGatherer {
 public:
  using OnKeys = KeySequence::OnKeys;

  // For `on_keys`, the batch has its first_record.
  KeyGatherer(const ScanOptions& scan_options, const KeyLayout& layout, Batch& batch,
              size_t records, const OnKeys& on_keys);

  // If the columns are members of this struct: a null one is no row of nulls, and has no key.
  void take_nulls_of(const ArrowArray& rows) { rows_ = &rows; }
  // Counts the buffers of long keys against `memory`.
  void set_memory_budget(BudgetedMemory& memory) { memory_ = &memory; }
  // Frees those buffers, when the batch is done.
  static void release_buffers(Batch& batch);
  // There is a column for each of the layout's paths. A RecordError has the record's index in the
  // batch.
  void add(std::span<const Column> columns, size_t first, size_t count, bool is_padded);
  // Before the columns go, unless they outlast the batch.
  void detach();
  void finish();

 private:
  struct Buffers;

  // Each loads a chunk, and returns its records. The first two may decline with zero.
  size_t load_integers(const Column& column, size_t first, size_t count);
  size_t load_in_place(Cell first, size_t count, bool is_padded);
  size_t pack(std::span<const Column> columns, size_t first, size_t count);
  void reserve_row_memory(std::span<const Column> columns, size_t row);
  // Nothing if the key lacks the field.
  std::optional<Bytes> get_key_field(Cell cell, size_t field_index, bool keeps_nan,
                                     const KeyPacker& packer);
  // Nothing for a null, or for a NaN unless `keeps_nan`.
  std::optional<Bytes> get_field_text(Cell cell, size_t field_index, bool keeps_nan);
  void pack_field(Cell cell, KeyPacker& packer);
  void pack_fields(std::span<const Column> columns, size_t row, KeyPacker& packer);
  void add_values(std::span<const Column> columns, size_t first, size_t count);
  void note_chunk();

  const ScanOptions& scan_options_;
  const KeyLayout& layout_;
  Batch& batch_;
  const OnKeys& on_keys_;
  Buffers& own_;
  std::optional<FieldValues> values_;
  const ArrowArray* rows_ = nullptr;
  BudgetedMemory* memory_ = nullptr;
  size_t max_records_;
  size_t records_ = 0;
  size_t keys_ = 0;
  size_t kept_keys_ = 0;  // the others are the loaded chunk's
};

}  // namespace keysieve
