// An output that is like an input, and its footer. Row groups are encoded apart, each as if it were
// the first, and the footer learns their places later.
#pragma once

#include <parquet/metadata.h>

#include "host/formats/parquet/module/access.h"
#include "host/formats/parquet/module/input_file.h"

namespace keysieve {

struct EncodedRows final : EncodedGroup {
  Bytes bytes() const override;

  std::shared_ptr<Access> access;         // which has lent the buffer
  std::shared_ptr<arrow::Buffer> buffer;  // with the magic number before it
  std::unique_ptr<parquet::FileMetaData> metadata;
};

class OutputLayout final : public ParquetLayout {
 public:
  OutputLayout(const InputFile& file, const LayoutOptions& options);

  std::unique_ptr<ParquetFooter> start_footer() const override;

  const AddedColumn& added() const { return added_; }
  const parquet::SchemaDescriptor& schema() const { return schema_; }
  const std::shared_ptr<parquet::WriterProperties>& properties() const { return properties_; }
  const std::shared_ptr<const arrow::KeyValueMetadata>& key_values() const { return key_values_; }

 private:
  AddedColumn added_;
  parquet::SchemaDescriptor schema_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  std::shared_ptr<const arrow::KeyValueMetadata> key_values_;
};

// That of a leaf in the first row group, or the usual one if there is none.
arrow::Compression::type get_codec(const parquet::FileMetaData& input, int leaf);

}  // namespace keysieve
