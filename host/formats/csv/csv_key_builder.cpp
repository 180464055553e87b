#include "host/formats/csv/csv_key_builder.h"

namespace keysieve {
namespace {

// A short row whose columns are in another order is filled up with empty cells, but only so many
// for each of its own bytes.
constexpr size_t kMaxFilledPerByte = 8;

}  // namespace

CsvKeyBuilder::CsvKeyBuilder(const ScanOptions& scan_options, const CsvHeader& header,
                             Quoting quoting, TextBatch& batch)
    : header_(header),
      partition_(batch.source_file->partition),
      own_width_(header.count_compared_columns()),
      quoting_(quoting),
      packer_(make_packer(scan_options, batch)) {
  scratch_ = batch.scratch<RecordBounds>().decoded.ensure_capacity(batch.bytes.size());
}

void CsvKeyBuilder::add_fields(std::span<const Bytes> cells) {
  fields_.clear();
  uint8_t* free = scratch_;
  size_t total = 0;
  for (const size_t column : header_.key_columns) {
    fields_.push_back(get_field(cells, column, free));
    total += fields_.back().size();
  }
  total == 0 ? packer_.add_record_without_key() : packer_.add_key(fields_);
}

void CsvKeyBuilder::add_whole_row(std::span<const Bytes> cells) {
  fields_.resize(cells.size());
  uint8_t* free = scratch_;
  size_t count = 0;
  size_t total = 0;
  auto excepted = header_.excepted_columns.begin();
  for (size_t i = 0; i < cells.size(); ++i) {
    if (excepted != header_.excepted_columns.end() && *excepted == i) {
      ++excepted;
      continue;
    }
    fields_[count] = get_cell_text(cells[i], free);
    total += fields_[count++].size() + 1;
  }
  fields_.resize(count);
  const std::vector<uint32_t>& permutation = header_.permutation;
  const bool has_partitions = !header_.partition_columns.empty();
  if (permutation.empty() && !has_partitions) return packer_.add_key(fields_);
  if (header_.shape.has_header && own_width_ > (kMaxFilledPerByte + 1) * total)
    return add_sparse_row();
  if (has_partitions) {
    // Cells beyond the header's are empty.
    if (header_.shape.has_header) fields_.resize(own_width_, nothing());
    for (const size_t column : header_.partition_columns)
      fields_.push_back(get_partition_value(column));
    count = fields_.size();
    if (permutation.empty()) return packer_.add_key(fields_);
  }

  fields_.resize(count + std::max(permutation.size(), count), nothing());
  const std::span<Bytes> placed = std::span(fields_).subspan(count);
  for (size_t i = 0; i < count; ++i)
    placed[i < permutation.size() ? permutation[i] : i] = fields_[i];
  packer_.add_key(placed);
}

void CsvKeyBuilder::add_sparse_row() {
  std::vector<std::pair<uint32_t, Bytes>> placed;
  const auto add_field = [&](size_t index, Bytes field) {
    if (!field.empty())
      placed.emplace_back(header_.permutation.empty() ? index : header_.permutation[index], field);
  };
  for (size_t i = 0; i < std::min(fields_.size(), own_width_); ++i) add_field(i, fields_[i]);
  for (size_t index = own_width_; const size_t column : header_.partition_columns)
    add_field(index++, get_partition_value(column));
  std::ranges::sort(placed, {}, &std::pair<uint32_t, Bytes>::first);
  packer_.add_sparse_key(placed);
}

}  // namespace keysieve
