#include "host/backend/gpu/gpu_filter.h"

#include <algorithm>
#include <bit>

namespace keysieve {
namespace {

constexpr size_t kBlocksPerCopy = 4 * kMiB / sizeof(Block);
// These bound test-and-insert's scratch space, which is 45 bytes a probe. Keys in device memory
// come on one stream only.
constexpr size_t kProbesPerSort = size_t{1} << 20;
constexpr size_t kBorrowedProbesPerSort = size_t{1} << 24;

}  // namespace

struct GpuFilter::SortedProbes {
  ProbeList list;
  TileTails tails;
  size_t count;
};

// One chunk is copied while the host works on the other.
struct GpuFilter::HostChunks {
  explicit HostChunks(GpuFilter& filter)
      : blocks(filter.shape_.bytes() / sizeof(Block)),
        buffers(filter.pinned_),
        stream(filter.device_.make_stream()) {
    buffers.reserve(std::min(blocks, 2 * kBlocksPerCopy));
  }

  std::span<Block> get_chunk(size_t index) const {
    return {buffers.data() + index % 2 * kBlocksPerCopy,
            std::min(kBlocksPerCopy, blocks - index * kBlocksPerCopy)};
  }

  size_t blocks;
  size_t count = (blocks + kBlocksPerCopy - 1) / kBlocksPerCopy;
  Scratch<Block> buffers;
  std::unique_ptr<Stream> stream;  // is destroyed first, and so finishes its copy
};

GpuFilter::GpuFilter(GpuBackend& backend, FilterShape shape)
    : device_(backend.device()),
      pinned_(backend.input_memory()),
      shape_(shape),
      blocks_(allocate_zeroed<Block>(device_, shape.bytes() / sizeof(Block))),
      region_pass_(view(), backend.region_bytes()),
      order_(device_) {}

// The filter ends up the same in any order, so batches run side by side.
void GpuFilter::insert(KeyBatch& keys, const SequenceToken& /*sequence_token*/) {
  GpuBatch& batch = GpuBatch::of(keys);
  batch.submit([&](Stream& stream) {
    if (!region_pass_.try_insert(stream, batch))
      insert_directly(stream, batch.hash(), batch.size());
  });
}

void GpuFilter::insert_directly(Stream& stream, BatchKeys keys, size_t key_count) const {
  const InsertKeys insert{keys, key_count, view()};
  stream.launch(insert.threads(), insert);
}

SelectionMask GpuFilter::test_and_insert(KeyBatch& keys, const SequenceToken& sequence_token) {
  GpuBatch& batch = GpuBatch::of(keys);
  SelectionMask is_new;
  batch.submit([&](Stream& stream) {
    const BatchKeys hashed = batch.hash();
    uint8_t* selection_mask = batch.selection_mask();
    stream.fill(selection_mask, batch.size(), TestSortedProbes::get_initial_flag(view().plan));
    const size_t step =
        (batch.is_borrowed() ? kBorrowedProbesPerSort : kProbesPerSort) / shape_.probe_count();
    const auto sort_from = [&](size_t first) {
      return sort_probes(batch.probe_scratch(), hashed.from(first),
                         std::min(step, batch.size() - first));
    };
    // Most batches need no second sort.
    SortedProbes sorted = sort_from(0);
    order_.enqueue(sequence_token, stream, false, [&] {
      for (size_t first = 0; first < batch.size(); first += step) {
        if (first > 0) sorted = sort_from(first);
        stream.launch(sorted.count,
                      TestSortedProbes{sorted.list, sorted.tails, view(), selection_mask + first});
        stream.launch(sorted.count * kBlockPairs, InsertSortedProbes{sorted.list, view()});
      }
    });
    is_new = batch.download_selection_mask();
  });
  return is_new;
}

GpuFilter::SortedProbes GpuFilter::sort_probes(GpuBatch::ProbeScratch& scratch, BatchKeys keys,
                                               size_t key_count) const {
  if (key_count == 0) return {};
  const size_t count = key_count * shape_.probe_count();
  const size_t tile_count = count / kTileProbes;
  const ProbeList listed{scratch.blocks.reserve(count), scratch.entries.reserve(count)};
  const ProbeList sorted{scratch.sorted_blocks.reserve(count),
                         scratch.sorted_entries.reserve(count)};
  const TileTails tails{scratch.tail_blocks.reserve(tile_count),
                        scratch.tail_masks.reserve(tile_count),
                        scratch.earlier_masks.reserve(tile_count)};
  const auto block_bits = static_cast<int>(std::bit_width((shape_.blocks - 1) | 1));
  Stream& stream = scratch.stream;
  stream.launch(key_count, ListProbes{keys, view().plan, listed});
  stream.sort_pairs(listed.blocks, listed.entries, sorted.blocks, sorted.entries, count,
                    block_bits);
  if (tile_count > 0) {
    stream.launch(tile_count, UniteTileTails{sorted, view().plan, tails});
    stream.exclusive_union_by_key(tails.blocks, tails.masks, tails.earlier_masks, tile_count);
  }
  return {sorted, tails, count};
}

SelectionMask GpuFilter::query(KeyBatch& keys) {
  GpuBatch& batch = GpuBatch::of(keys);
  SelectionMask matches;
  batch.submit([&](Stream& stream) {
    if (!region_pass_.try_query(stream, batch))
      stream.launch(batch.size(), QueryKeys{batch.hash(), view(), batch.selection_mask()});
    matches = batch.download_selection_mask();
  });
  return matches;
}

void GpuFilter::load(const std::function<void(std::span<Block>)>& fill) {
  const HostChunks chunks(*this);
  for (size_t index = 0; index < chunks.count; ++index) {
    const std::span<Block> host = chunks.get_chunk(index);
    fill(host);
    chunks.stream->synchronize();
    chunks.stream->upload(blocks_.get() + index * kBlocksPerCopy, host.data(), host.size_bytes());
  }
  chunks.stream->synchronize();
}

void GpuFilter::store(const std::function<void(std::span<const Block>)>& take) {
  const HostChunks chunks(*this);
  for (size_t index = 0; index <= chunks.count; ++index) {
    chunks.stream->synchronize();
    if (index < chunks.count) {
      const std::span<Block> host = chunks.get_chunk(index);
      chunks.stream->download(host.data(), blocks_.get() + index * kBlocksPerCopy,
                              host.size_bytes());
    }
    if (index > 0) take(chunks.get_chunk(index - 1));
  }
}

std::unique_ptr<Filter> GpuBackend::make_filter(FilterShape shape) {
  verify(KernelGroup::filter);
  return std::make_unique<GpuFilter>(*this, shape);
}

}  // namespace keysieve
