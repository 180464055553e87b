#include "host/backend/gpu/resident_keys.h"

#include <numeric>

namespace keysieve {

ResidentKeys::ResidentKeys(GpuBackend& backend, Spec spec)
    : device_(backend.device()), spec_(std::move(spec)) {
  backend.verify(KernelGroup::resident_table);
}

bool ResidentKeys::has_counts() const {
  return spec_.op.min_count > 1 || spec_.op.result_kind == ResultKind::is_single ||
         spec_.op.result_kind == ResultKind::count_if_best;
}

// The table has three slots for two keys.
uint64_t ResidentKeys::compute_max_keys() const {
  const size_t slot_bytes = sizeof(uint64_t) + (has_counts() ? sizeof(uint32_t) : 0);
  const size_t key_bytes = sizeof(Fingerprint) + (spec_.is_scored ? sizeof(Score) : 0) +
                           (has_record_numbers() ? sizeof(uint32_t) : 0) + slot_bytes * 3 / 2;
  return std::min<uint64_t>(spec_.max_bytes / key_bytes, ResidentTable::kMaxKeys);
}

void ResidentKeys::append(KeyBatch& keys, const BatchInfo& info,
                          const SequenceToken& sequence_token) {
  GpuBatch& batch = GpuBatch::of(keys);
  batch.submit([&](Stream& stream) {
    StoreKeys store{batch.hash(), nullptr, nullptr, info.first_record, info.first_key_index};
    if (spec_.is_scored) store.scores = batch.upload_scores({info.scores, batch.size()});
    if (has_record_numbers() && !info.record_indexes.empty())
      store.record_indexes = batch.upload_record_indexes(info.record_indexes);
    sequence_token.run_in_order(append_section_, [&] {
      if (has_overflowed_ || batch.size() == 0) return;
      has_overflowed_ = info.first_record + info.record_count > ResidentTable::kMaxKeys ||
                        !try_reserve(info.first_key_index + batch.size());
      if (has_overflowed_) return;
      key_count_ = info.first_key_index + batch.size();
      store.columns = columns_.view();
      stream.launch(batch.size(), store);
    });
  });
}

bool ResidentKeys::try_reserve(uint64_t key_count) {
  if (key_count <= capacity_) return true;
  const uint64_t max_keys = compute_max_keys();
  const uint64_t estimate = spec_.estimate_key_count();
  // Giving up early leaves less to read again.
  if (key_count > max_keys || estimate / 2 > max_keys) return false;
  const uint64_t capacity = std::min(
      estimate >= key_count ? std::max(estimate + estimate / 8, 2 * capacity_) : 4 * key_count,
      max_keys);
  Columns larger{try_allocate<Fingerprint>(device_, capacity)};
  if (spec_.is_scored) larger.scores = try_allocate<Score>(device_, capacity);
  if (has_record_numbers()) larger.record_numbers = try_allocate<uint32_t>(device_, capacity);
  if (!larger.fingerprints || (spec_.is_scored && !larger.scores) ||
      (has_record_numbers() && !larger.record_numbers))
    return false;

  if (key_count_ > 0) {
    device_.synchronize();
    const std::unique_ptr<Stream> stream = device_.make_stream();
    const auto copy = [&](const auto& target, const auto& source) {
      if (source) stream->copy(target.get(), source.get(), key_count_ * sizeof *source);
    };
    copy(larger.fingerprints, columns_.fingerprints);
    copy(larger.scores, columns_.scores);
    copy(larger.record_numbers, columns_.record_numbers);
    stream->synchronize();
  }
  columns_ = std::move(larger);
  capacity_ = capacity;
  return true;
}

bool ResidentKeys::try_build_table() {
  if (has_overflowed_) return false;
  if (key_count_ == 0) return true;
  slot_count_ = key_count_ + key_count_ / 2 + 1;
  slots_ = try_allocate<uint64_t>(device_, slot_count_);
  if (has_counts()) repeat_counts_ = try_allocate<uint32_t>(device_, slot_count_);
  if (!slots_ || (has_counts() && !repeat_counts_)) return false;

  constexpr uint64_t kWarpKeys = InsertResidentKeys::kWarpKeys;
  const uint64_t warp_count = (key_count_ + kWarpKeys - 1) / kWarpKeys;
  uint64_t stride = scale_to(kGoldenRatio, warp_count) + 1;
  while (std::gcd(stride, warp_count) != 1) ++stride;
  const std::unique_ptr<Stream> stream = device_.make_stream();
  stream->zero(slots_.get(), slot_count_ * sizeof(uint64_t));
  if (repeat_counts_) stream->zero(repeat_counts_.get(), slot_count_ * sizeof(uint32_t));
  stream->launch(warp_count * kWarpKeys,
                 InsertResidentKeys{view(), key_count_, warp_count, stride, spec_.op.prefer});
  stream->synchronize();
  return true;
}

Results ResidentKeys::read_results(KeyBatch& batch, uint64_t first_key_index,
                                   size_t key_count) const {
  return GpuBatch::of(batch).compute_results(
      key_count, spec_.op.result_kind,
      [&](Stream& stream, uint8_t* selection_mask, uint64_t* values) {
        stream.launch(key_count, ReadResidentResults{view(), spec_.op, first_key_index,
                                                     selection_mask, values});
      });
}

}  // namespace keysieve
