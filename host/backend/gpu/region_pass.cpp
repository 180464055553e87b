#include "host/backend/gpu/region_pass.h"

#include <bit>

namespace keysieve {
namespace {

// A filter of fewer regions stays in the cache as it is.
constexpr uint32_t kMinRegionBits = 4;

}  // namespace

RegionPass::RegionPass(FilterView filter, size_t region_bytes)
    : filter_(filter),
      blocks_(filter.plan.blocks * filter.plan.planes),
      region_bits_(static_cast<uint32_t>(
          std::bit_width((blocks_ * sizeof(Block) - 1) / std::max<size_t>(region_bytes, 1)))) {}

std::optional<uint64_t> RegionPass::get_min_key_count() const {
  if (region_bits_ < kMinRegionBits || region_bits_ > kMaxRegionBits + 1) return std::nullopt;
  return blocks_;
}

RegionTiles RegionPass::plan_tiles(size_t key_count) const {
  return {.tiles = static_cast<uint32_t>((key_count + kTileKeys - 1) / kTileKeys),
          .region_bits = std::min(region_bits_, kMaxRegionBits)};
}

std::optional<RegionTiles> RegionPass::try_allocate_tiles(GpuBatch& batch) const {
  if (batch.size() < get_min_key_count().value_or(UINT64_MAX)) return std::nullopt;
  GpuBatch::RegionScratch& scratch = batch.region_scratch();
  RegionTiles tiles = plan_tiles(batch.size());
  tiles.hashes = scratch.hashes.try_reserve(batch.size());
  tiles.starts = scratch.starts.try_reserve(tiles.groups() + tiles.tiles);
  if (tiles.hashes == nullptr || tiles.starts == nullptr) return std::nullopt;
  return tiles;
}

void RegionPass::insert(Stream& stream, BatchKeys keys, size_t key_count, RegionTiles tiles) const {
  for (uint32_t visit = 0; visit < filter_.plan.probe_count; ++visit) {
    stream.group_by_region(keys, key_count, visit, tiles);
    stream.launch(tiles.groups() * InsertRegions::kThreadsPerGroup,
                  InsertRegions{tiles, filter_, filter_.plan.bits(visit)});
  }
}

bool RegionPass::try_insert(Stream& stream, GpuBatch& batch) const {
  const BatchKeys keys = batch.hash();
  const std::optional<RegionTiles> tiles = try_allocate_tiles(batch);
  if (tiles) insert(stream, keys, batch.size(), *tiles);
  return tiles.has_value();
}

bool RegionPass::try_query(Stream& stream, GpuBatch& batch) const {
  const BatchKeys keys = batch.hash();
  uint8_t* matches = batch.selection_mask();
  std::optional<RegionTiles> tiles = try_allocate_tiles(batch);
  if (!tiles) return false;
  tiles->places = batch.region_scratch().places.try_reserve(batch.size());
  uint8_t* counts = batch.region_scratch().counts.try_reserve(batch.size());
  if (tiles->places == nullptr || counts == nullptr) return false;
  for (uint32_t visit = 0; visit < filter_.plan.probe_count; ++visit) {
    stream.group_by_region(keys, batch.size(), visit, *tiles);
    stream.launch(tiles->groups() * QueryRegions::kThreadsPerGroup,
                  QueryRegions{*tiles, filter_, filter_.plan.bits(visit), counts});
    stream.launch(RestoreOrder::count_threads(tiles->tiles),
                  RestoreOrder{tiles->places, counts, static_cast<uint32_t>(batch.size()),
                               visit == 0, matches});
  }
  return true;
}

}  // namespace keysieve
