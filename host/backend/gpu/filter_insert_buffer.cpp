#include "host/backend/gpu/filter_insert_buffer.h"

namespace keysieve {

void FilterInsertBuffer::allocate_buffers() {
  constexpr size_t kBytesPerKey = sizeof(Fingerprint) + sizeof(uint64_t) + 1;
  constexpr uint64_t kMaxKeys = uint64_t{1} << 30;
  const std::optional<uint64_t> min_key_count = filter_.region_pass().get_min_key_count();
  if (!min_key_count) return;
  const uint64_t capacity = std::min(
      {2 * *min_key_count, estimate_key_count_(), uint64_t{max_bytes_ / kBytesPerKey}, kMaxKeys});
  if (capacity < *min_key_count) return;
  const RegionTiles tiles = filter_.region_pass().plan_tiles(capacity);
  fingerprints_ = try_allocate<Fingerprint>(device_, capacity);
  tile_hashes_ = try_allocate<uint64_t>(device_, capacity);
  tile_starts_ = try_allocate<uint16_t>(device_, tiles.groups() + tiles.tiles);
  if (fingerprints_ && tile_hashes_ && tile_starts_) capacity_ = capacity;
}

void FilterInsertBuffer::insert(KeyBatch& keys, const SequenceToken& sequence_token) {
  std::call_once(allocated_, [&] { allocate_buffers(); });
  if (capacity_ == 0) return filter_.insert(keys, sequence_token);
  GpuBatch& batch = GpuBatch::of(keys);
  batch.submit([&](Stream& stream) {
    const BatchKeys hashed = batch.hash();
    order_.enqueue(sequence_token, stream, false, [&] {
      for (size_t first = 0; first < batch.size();) {
        const size_t count = std::min(batch.size() - first, capacity_ - size_);
        stream.launch(count, StoreKeys{.keys = hashed.from(first),
                                       .first_key_index = size_,
                                       .columns = {fingerprints_.get()}});
        first += count;
        size_ += count;
        if (size_ == capacity_) flush(stream);
      }
    });
  });
}

void FilterInsertBuffer::flush(Stream& stream) {
  const BatchKeys keys{fingerprints_.get(), {}, {}};
  const size_t count = std::exchange(size_, 0);
  if (count < filter_.region_pass().get_min_key_count())
    return filter_.insert_directly(stream, keys, count);
  RegionTiles tiles = filter_.region_pass().plan_tiles(count);
  tiles.hashes = tile_hashes_.get();
  tiles.starts = tile_starts_.get();
  filter_.region_pass().insert(stream, keys, count, tiles);
}

void FilterInsertBuffer::finish() {
  if (size_ == 0) return;
  const std::unique_ptr<Stream> stream = device_.make_stream();
  flush(*stream);
  stream->synchronize();
}

}  // namespace keysieve
