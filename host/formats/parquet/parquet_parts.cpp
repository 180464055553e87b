#include "host/formats/parquet/parquet_parts.h"

#include "host/formats/parquet/parquet_input.h"
#include "host/runtime/sharded_section.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

// All have a column's writer at once.
constexpr uint32_t kMaxParquetParts = 4096;

class ParquetParts final : public PartWriter {
 public:
  ParquetParts(const Plan& plan, const ParquetDataset& dataset, const std::string& directory,
               uint32_t parts)
      : PartWriter(directory, dataset.permissions, parts, "parquet"),
        layout_(dataset.shared_layout({}, parts, plan.host_bytes / 2)),
        sharded_section_(parts, plan.threads) {
    for (size_t part = 0; part < parts; ++part) {
      append(part, to_bytes(kParquetMagic));
      footers_.push_back(layout_->start_footer());
    }
  }

  void write(Batch& batch, std::span<const uint32_t> parts) override {
    GroupAt& at = GroupAt::of(batch);
    std::vector<std::unique_ptr<EncodedGroup>> encoded(footers_.size());
    const RowSelection row_selection{parts, static_cast<uint32_t>(footers_.size())};
    if (!parts.empty())
      encoded = at.placed(
          [&] { return at.open->file->copy(at.group->index, *layout_, row_selection, at.memory); });
    sharded_section_.for_each_shard_range(batch.sequence_token, [&](size_t first, size_t last) {
      for (size_t part = first; part < last; ++part) {
        if (!encoded[part]) continue;
        append(part, encoded[part]->bytes());
        footers_[part]->add(*encoded[part]);
      }
    });
  }

  void prepare() override {
    for (size_t part = 0; part < footers_.size(); ++part)
      append(part, to_bytes(std::exchange(footers_[part], nullptr)->finish()));
  }

 private:
  std::unique_ptr<const ParquetLayout> layout_;
  std::vector<std::unique_ptr<ParquetFooter>> footers_;
  ShardedSection sharded_section_;
};

}  // namespace

std::unique_ptr<PartWriter> open_parquet_parts(const Plan& plan, const ParquetDataset& dataset,
                                               const std::string& directory, uint32_t parts) {
  if (parts > kMaxParquetParts)
    throw UsageError("-n must be at most " + with_commas(kMaxParquetParts) + " for Parquet");
  return std::make_unique<ParquetParts>(plan, dataset, directory, parts);
}

}  // namespace keysieve
