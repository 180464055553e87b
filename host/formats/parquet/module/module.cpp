// The module's entry.
#include "host/formats/parquet/module/excerpt.h"
#include "host/formats/parquet/module/parquet_table_writer.h"

namespace keysieve {
namespace {

class Module final : public ParquetModule {
 public:
  std::unique_ptr<const ParquetFile> open(ReadAt read_at, uint64_t bytes,
                                          const GeneratedColumns& generated) const override {
    return std::make_unique<InputFile>(std::move(read_at), bytes, generated);
  }
  std::unique_ptr<ParquetExcerpt> start_excerpt(ParquetFile::Memory& memory) const override {
    return std::make_unique<Excerpt>(memory);
  }
  std::unique_ptr<TableWriter> start_table(std::span<const TableColumn> columns, size_t group_bytes,
                                           TableWriter::Sink sink) const override {
    return make_parquet_table_writer(columns, group_bytes, std::move(sink));
  }
};

}  // namespace
}  // namespace keysieve

[[gnu::visibility("default")]] const keysieve::ParquetModule* keysieve_parquet_module(
    const char* version) {
  static const keysieve::Module kModule;
  return std::string_view(version) == KEYSIEVE_VERSION ? &kModule : nullptr;
}
