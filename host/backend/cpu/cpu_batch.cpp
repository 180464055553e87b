#include "host/backend/cpu/cpu_batch.h"

#include "host/backend/cpu/cpu_backend.h"
#include "host/simd/digests.h"
#include "host/simd/hashing.h"

namespace keysieve {

std::string CpuBackend::name() const { return "cpu (" + name_of(instruction_set_) + ")"; }

std::pmr::memory_resource* CpuBackend::input_memory() { return buffer_memory(); }

std::unique_ptr<KeyBatch> CpuBackend::make_batch(HashKey hash_key) {
  return std::make_unique<CpuBatch>(instruction_set_, hash_key);
}

void CpuBatch::load_packed(TextKeys keys, size_t count) {
  keys_ = keys;
  hashed_ = nullptr;
  set_size(count);
}

void CpuBatch::load_integers(IntegerKeys keys, size_t count) {
  keys_ = keys;
  hashed_ = nullptr;
  set_size(count);
}

void CpuBatch::load_fingerprints(std::span<const Fingerprint> keys) {
  hashed_ = keys.data();
  set_size(keys.size());
}

const Fingerprint* CpuBatch::fingerprints() {
  if (hashed_ != nullptr || size() == 0) return hashed_;
  const std::span<Fingerprint> out(fingerprints_.reserve(size()), size());
  if (const auto* lines = std::get_if<TextKeys>(&keys_)) {
    hash_text_keys(instruction_set_, hash_key_, *lines, out, leaves_);
  } else {
    hash_integers(instruction_set_, hash_key_, integers(), out);
  }
  return hashed_ = out.data();
}

const uint8_t* CpuBatch::digests(Digest digest) {
  uint8_t* out = digests_.reserve(size() * digest_bytes(digest));
  digest_lines(instruction_set_, digest, std::get<TextKeys>(keys_), size(), out);
  return out;
}

Shingles CpuBatch::shingles(ShingleSpec spec) {
  return find_shingles(instruction_set_, std::get<TextKeys>(keys_), size(), spec, shingling_);
}

MinHashes CpuBatch::min_hashes(ShingleSpec spec) {
  const Shingles found = shingles(spec);
  return {compute_min_hashes(instruction_set_, found, size(), spec, shingling_), found.first_token};
}

}  // namespace keysieve
