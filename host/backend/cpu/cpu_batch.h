// A batch's keys on the CPU, with the scratch space of its structures.
#pragma once

#include <variant>

#include "host/backend/backend.h"
#include "host/backend/cpu/filter_blocks.h"
#include "host/backend/cpu/table_shard.h"
#include "host/runtime/counting_sort.h"
#include "host/simd/instruction_set.h"
#include "host/simd/shingling.h"

namespace keysieve {

class CpuBatch final : public KeyBatch {
 public:
  CpuBatch(InstructionSet set, HashKey hash_key) : instruction_set_(set), hash_key_(hash_key) {}

  static CpuBatch& of(KeyBatch& keys) { return static_cast<CpuBatch&>(keys); }

  void load_packed(TextKeys keys, size_t count) override;
  void load_integers(IntegerKeys keys, size_t count) override;
  void load_fingerprints(std::span<const Fingerprint> keys) override;
  const Fingerprint* fingerprints() override;
  const uint8_t* digests(Digest digest) override;
  Shingles shingles(ShingleSpec spec) override;
  MinHashes min_hashes(ShingleSpec spec) override;

  IntegerKeys integers() const { return std::get<IntegerKeys>(keys_); }
  SelectionMask selection_mask() { return {selection_mask_.reserve(size()), size()}; }
  std::span<uint64_t> wide_results() { return {wide_results_.reserve(size()), size()}; }

  // Scratch space for the structures.
  CountingSort<Probe>& probes() { return probes_; }
  CountingSort<RecordVisit>& probe_count() { return visits_; }
  CountingSort<uint32_t>& values() { return values_; }
  Scratch<uint8_t>& listed_values() { return digests_; }
  Scratch<KeyAggregate>& listed() { return listed_; }

 private:
  InstructionSet instruction_set_;
  HashKey hash_key_;
  std::variant<TextKeys, IntegerKeys> keys_;
  const Fingerprint* hashed_ = nullptr;
  Scratch<Fingerprint> fingerprints_{huge_memory()};
  Scratch<Fingerprint> leaves_;
  Scratch<KeyAggregate> listed_;
  Scratch<uint64_t> wide_results_{huge_memory()};
  Scratch<uint8_t> digests_;
  Scratch<uint8_t> selection_mask_;
  ShingleScratch shingling_;
  CountingSort<Probe> probes_;
  CountingSort<RecordVisit> visits_;
  CountingSort<uint32_t> values_;
};

}  // namespace keysieve
