#include "host/backend/gpu/gpu_batch.h"
#include "host/runtime/phase_timer.h"
#include "host/simd/lines.h"

#include <array>

namespace keysieve {

std::unique_ptr<KeyBatch> GpuBackend::make_batch(HashKey hash_key) {
  verify(KernelGroup::hashing);
  return std::make_unique<GpuBatch>(*this, hash_key);
}

GpuBatch::GpuBatch(GpuBackend& backend, HashKey hash_key)
    : backend_(backend),
      hash_key_(hash_key),
      stream_(backend.device().make_stream()),
      uploaded_(backend.device().make_event()) {}

void GpuBatch::wait() {
  if (!std::exchange(is_pending_, false)) return;
  try {
    const PhaseScope copying(Phase::copying);
    if (std::exchange(has_timed_upload_, false)) uploaded_->synchronize();
  } catch (...) {
    stream_->synchronize();
    throw;
  }
  const PhaseScope grouping(Phase::grouping);
  stream_->synchronize();
}

void GpuBatch::upload_bytes(void* to, const void* from, size_t bytes) {
  constexpr size_t kMinTimedBytes = 256 * kKiB;
  const PhaseScope copying(Phase::copying);
  stream_->upload(to, from, bytes);
  if (bytes < kMinTimedBytes || has_timed_upload_) return;
  stream_->record(*uploaded_);
  has_timed_upload_ = true;
}

void GpuBatch::start_batch(size_t size, size_t text_bytes, uint8_t* results) {
  wait();
  terminator_.reset();
  is_borrowed_ = false;
  results_ = results;
  set_size(size);
  text_bytes_ = text_bytes;
  on_device_ = false;
  may_have_long_keys_ = text_bytes > kLeafBytes;
  hashed_ = false;
  known_fingerprints_ = nullptr;
}

void GpuBatch::load_packed(TextKeys keys, size_t count) {
  start_batch(count, keys.starts[count]);
  keys_ = keys;
}

std::optional<size_t> GpuBatch::try_load_lines(Bytes text, uint8_t terminator) {
  start_batch(0, text.size());
  const size_t segment_count = count_line_segments(text.size());
  uint32_t* line_index = host_starts_.reserve(segment_count + 1);
  set_size(index_lines(backend_.instruction_set(), text, terminator, line_index));
  // A key of more than a leaf covers this many whole segments.
  constexpr size_t kLongKeySegments = kLeafBytes / kLineSegmentBytes - 1;
  may_have_long_keys_ = false;
  for (size_t i = kLongKeySegments; i <= segment_count; ++i)
    may_have_long_keys_ |= line_index[i] == line_index[i - kLongKeySegments];
  keys_ = TextKeys{text.data(), nullptr, terminator != 0};
  terminator_ = terminator;
  return size();
}

void GpuBatch::load_integers(IntegerKeys keys, size_t count) {
  start_batch(count, 0);
  keys_ = keys;
}

void GpuBatch::load_fingerprints(std::span<const Fingerprint> keys) {
  start_batch(keys.size(), 0);
  known_fingerprints_ = keys.data();
  keys_ = keys.data();
}

IntegerKeys GpuBatch::integers() {
  auto& keys = std::get<IntegerKeys>(keys_);
  if (!std::exchange(on_device_, true))
    keys.values = upload(input_, keys.values, size() * keys.width);
  return keys;
}

TextKeys GpuBatch::lines() {
  auto& keys = std::get<TextKeys>(keys_);
  if (std::exchange(on_device_, true)) return keys;
  const size_t count = size();
  if (terminator_) {
    // The copy starts at a cache line, within the padding.
    const size_t skew = reinterpret_cast<uintptr_t>(keys.text) % 64;
    keys.text = upload(input_, keys.text - skew, skew + text_bytes_ + kPadding) + skew;
    const size_t segment_count = count_line_segments(text_bytes_);
    uint32_t* starts = starts_.reserve(count + 1);
    stream_->launch(
        segment_count,
        ListLines{keys.text, upload(line_index_, host_starts_.data(), segment_count + 1), starts,
                  static_cast<uint32_t>(text_bytes_), *terminator_});
    keys.starts = starts;
    return keys;
  }
  keys.text = upload(input_, keys.text, text_bytes_ + kPadding);
  const uint32_t* starts = keys.starts;
  uint32_t longest = 0;
  for (size_t i = 0; i < count; ++i) longest = std::max(longest, starts[i + 1] - starts[i]);
  may_have_long_keys_ = longest > kLeafBytes;
  keys.starts = stage_and_upload(starts_, host_starts_, {starts, count + 1});
  return keys;
}

void GpuBatch::borrow_integers(IntegerKeys keys, size_t count, uint8_t* results) {
  start_batch(count, 0, results);
  is_borrowed_ = on_device_ = true;
  keys_ = keys;
}

void GpuBatch::borrow_text(const uint8_t* text, IntegerKeys offsets, size_t count,
                           uint64_t first_byte, uint64_t end_byte, uint8_t* results) {
  start_batch(count, end_byte - first_byte, results);
  is_borrowed_ = on_device_ = true;
  if (offsets.width == sizeof(uint32_t)) {
    keys_ = TextKeys{text, static_cast<const uint32_t*>(offsets.values), false, 0};
    return;
  }
  uint32_t* starts = starts_.reserve(count + 1);
  run([&](Stream& stream) {
    stream.launch(count + 1, NarrowOffsets{offsets, first_byte, starts});
  });
  keys_ = TextKeys{text + first_byte, starts, false, 0};
}

uint64_t GpuBatch::read_offset(IntegerKeys offsets, size_t index) {
  uint64_t offset = 0;
  run([&](Stream& stream) { stream.download(&offset, offsets.from(index).values, offsets.width); });
  return offset;
}

size_t GpuBatch::find_first_invalid_key(IntegerKeys offsets, size_t count, uint64_t text_bytes,
                                        uint64_t longest) {
  const uint64_t fault = count_with([&](Stream& stream, uint64_t* first) {
    stream.launch(count, CheckOffsets{offsets, text_bytes, longest, first});
  });
  return fault == 0 ? count : ~fault;
}

uint64_t GpuBatch::count_with(const std::function<void(Stream&, uint64_t*)>& enqueue) {
  uint64_t count = 0;
  uint64_t* counter = counter_.reserve(1);
  run([&](Stream& stream) {
    stream.zero(counter, sizeof count);
    enqueue(stream, counter);
    stream.download(&count, counter, sizeof count);
  });
  return count;
}

Results GpuBatch::compute_results(
    size_t key_count, ResultKind result_kind,
    const std::function<void(Stream&, uint8_t*, uint64_t*)>& enqueue) {
  Results results;
  if (key_count != size() || is_borrowed_) start_batch(key_count, 0);
  if (key_count == 0) return results;
  submit([&](Stream& stream) {
    if (is_numeric_result(result_kind)) {
      enqueue(stream, nullptr, values());
      results.values = download_values();
    } else {
      enqueue(stream, selection_mask(), nullptr);
      results.selection_mask = download_selection_mask();
    }
  });
  return results;
}

uint64_t GpuBatch::list_on_device(const Slot* slots, size_t count, Aggregate threshold) {
  const size_t capacity = std::min(count, kListedSlots);
  KeyAggregate* listed = listed_.reserve(capacity);
  return count_with([&](Stream& stream, uint64_t* counter) {
    stream.launch(count, ListKeys{slots, threshold, listed, capacity, counter});
  });
}

std::span<KeyAggregate> GpuBatch::download_listed(size_t count) {
  if (count > 0)
    run([&](Stream& stream) { download(stream, host_listed_, listed_.data(), count); });
  return {host_listed_.data(), count};
}

std::span<KeyAggregate> GpuBatch::list(const Slot* slots, size_t count, Aggregate threshold) {
  return download_listed(std::min<uint64_t>(list_on_device(slots, count, threshold), count));
}

// As the threshold rises, few keys exceed it, so each step takes more slots.
void GpuBatch::rank(const Slot* slots, size_t count, const TopKCallback& ranking) {
  constexpr size_t kMaxStep = size_t{1} << 30;
  Aggregate threshold = ranking({});
  for (size_t first = 0, step = kListedSlots; first < count;) {
    step = std::min(step, count - first);
    const uint64_t found = list_on_device(slots + first, step, threshold);
    if (found > kListedSlots && step > kListedSlots) {
      step = std::max(step / 4, kListedSlots);
      continue;
    }
    threshold = ranking(download_listed(std::min<uint64_t>(found, step)));
    first += step;
    if (found < kListedSlots / 4) step = std::min(2 * step, kMaxStep);
  }
}

const Fingerprint* GpuBatch::fingerprints() {
  if (known_fingerprints_ == nullptr) {
    run([&](Stream&) {
      known_fingerprints_ = download(*stream_, host_fingerprints_, store_fingerprints(), size());
    });
  }
  return known_fingerprints_;
}

const uint8_t* GpuBatch::digests(Digest digest) {
  if (size() == 0) return nullptr;
  backend_.verify(KernelGroup::digests);
  const size_t bytes = size() * digest_bytes(digest);
  run([&](Stream& stream) {
    const TextKeys keys = lines();
    uint32_t* out =
        results_ != nullptr ? reinterpret_cast<uint32_t*>(results_) : digests_.reserve(bytes / 4);
    if (digest == Digest::md5) stream.launch(size(), DigestKeys<Md5>{keys, out});
    if (digest == Digest::sha1) stream.launch(size(), DigestKeys<Sha1>{keys, out});
    if (digest == Digest::sha256) stream.launch(size(), DigestKeys<Sha256>{keys, out});
    if (results_ == nullptr) download(*stream_, host_digests_, out, bytes);
  });
  return host_digests_.data();
}

Shingles GpuBatch::shingles(ShingleSpec spec) {
  backend_.verify(KernelGroup::shingles);
  Shingles found{};
  run([&](Stream&) {
    shingler_.find(lines(), size(), text_bytes_, spec);
    found = shingler_.download_shingles();
  });
  return found;
}

MinHashes GpuBatch::min_hashes(ShingleSpec spec) {
  backend_.verify(KernelGroup::shingles);
  MinHashes found{};
  run([&](Stream&) {
    shingler_.find(lines(), size(), text_bytes_, spec);
    found = shingler_.download_min_hashes();
  });
  return found;
}

BatchKeys GpuBatch::hash() {
  if (!hashed_ && std::holds_alternative<IntegerKeys>(keys_))
    return {nullptr, integers(), hash_key_};
  return {store_fingerprints(), {}, {}};
}

const Fingerprint* GpuBatch::store_fingerprints() {
  if (hashed_ || size() == 0) return fingerprints_.data();
  Fingerprint* out = fingerprints_.reserve(size());
  if (const auto* const* given = std::get_if<const Fingerprint*>(&keys_)) {
    upload(fingerprints_, *given, size());
  } else if (std::holds_alternative<TextKeys>(keys_)) {
    hash_text_keys(lines(), out);
  } else {
    stream_->launch(size(), HashIntegers{integers(), hash_key_, out});
  }
  hashed_ = true;
  return out;
}

void GpuBatch::hash_text_keys(TextKeys lines, Fingerprint* out) {
  uint32_t* counts = may_have_long_keys_ ? leaf_counts_.reserve(size()) : nullptr;
  stream_->launch(size(), HashShortKeys{lines, hash_key_, out, counts});
  if (!may_have_long_keys_) return;
  uint32_t* first_leaf = first_leaf_.reserve(size());
  Fingerprint* leaves = leaves_.reserve(max_leaves(text_bytes_));
  stream_->exclusive_sum(counts, first_leaf, size());
  stream_->launch(max_leaves(text_bytes_),
                  HashLeaves{lines, size(), first_leaf, hash_key_, leaves});
  stream_->launch(size(), HashRoots{counts, first_leaf, leaves, hash_key_, out});
}

std::span<uint64_t> GpuBatch::download_values() {
  return {download(*stream_, host_values_, values_.data(), size()), size()};
}

SelectionMask GpuBatch::download_selection_mask() {
  if (results_ != nullptr) return {};
  return {download(*stream_, host_selection_mask_, selection_mask_.data(), size()), size()};
}

Totals DeviceTotals::read(Stream& stream) const {
  std::array<TotalsStripe, kTotalsStripes> stripes{};
  stream.download(stripes.data(), stripes_.get(), sizeof stripes);
  stream.synchronize();
  Totals totals;
  for (const TotalsStripe& stripe : stripes) totals += {stripe.distinct, stripe.repeated};
  return totals;
}

}  // namespace keysieve
