// Collects some fields of chosen rows in memory, and writes them as a file.
#pragma once

#include "host/formats/parquet/module/input_file.h"

namespace keysieve {

class Excerpt final : public ParquetExcerpt {
 public:
  explicit Excerpt(ParquetFile::Memory& memory) : access_(std::make_shared<Access>(memory)) {}

  void add(const ParquetFile& any, size_t group, std::span<const FieldPath> paths,
           std::span<const uint32_t> rows) override;
  std::unique_ptr<EncodedGroup> finish(std::span<const std::string> names,
                                       std::span<const uint64_t> order,
                                       std::span<const uint64_t> numbers) override;

 private:
  template <class Index>
  std::shared_ptr<arrow::Array> get_rows(const arrow::Array& column, std::span<const Index> rows,
                                         Index first) const;

  std::shared_ptr<Access> access_;
  arrow::Compression::type codec_ = arrow::Compression::UNCOMPRESSED;
  std::vector<arrow::ArrayVector> columns_;  // each begins with an empty chunk
};

}  // namespace keysieve
