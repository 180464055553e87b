// What keysieve asks of its Parquet module, the only code that links Apache's libraries. Values
// come from it through Arrow's C data interface. It throws Error, or what a callback has thrown.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/records/table_writer.h"
#include "host/records/value_kind.h"
#include "host/runtime/bytes.h"
#include "keysieve/arrow.h"

namespace keysieve {

// A column's index, and then that of a member in each struct on the way.
using FieldPath = std::vector<uint32_t>;

inline constexpr std::string_view kParquetMagic = "PAR1";
// The memory that loading the module takes.
inline constexpr size_t kParquetLibraryBytes = 20 * kMiB;

struct RowGroup {
  uint64_t rows;
  uint64_t bytes;
  uint64_t max_memory_bytes;  // a generous estimate, for reading and copying all its columns
};

// The first column of an output, if it has a name.
struct AddedColumn {
  std::string name;
  ValueKind kind = ValueKind::number;
  bool is_alone = false;
};

// What becomes of each row of a group.
struct RowSelection {
  static constexpr uint32_t kDropped = UINT32_MAX;

  std::span<const uint32_t> outputs;
  uint32_t output_count = 1;
  // The added values. For text, each is 0 for null, or counts from 1 among texts of one width.
  std::span<const uint64_t> numbers{};
  const uint8_t* texts = nullptr;
  size_t text_bytes = 0;
};

class EncodedGroup {
 public:
  virtual ~EncodedGroup() = default;
  virtual Bytes bytes() const = 0;
};

class ParquetFooter {
 public:
  virtual ~ParquetFooter() = default;
  // For each group, as they follow the magic number.
  virtual void add(const EncodedGroup& group) = 0;
  virtual std::string finish() = 0;
};

// An output's schema, metadata and codecs. It outlasts its footers.
class ParquetLayout {
 public:
  virtual ~ParquetLayout() = default;
  virtual std::unique_ptr<ParquetFooter> start_footer() const = 0;
};

struct ColumnType {
  std::string name;
  std::string stored;  // equal for files whose rows may share an output
  std::string
      held;  // as Arrow would hold it in memory, with the metadata that describes only this file
  std::string
      meaning;  // what only metadata says about its values: a period's unit, a CRS, class labels
};

// A column that has one value throughout a file, and is not stored in it.
struct ConstantColumn {
  std::string name;
  bool is_integer;
  std::optional<std::string> value;
};

// Columns that follow a file's stored ones: a pandas range index, and then the constant ones.
struct GeneratedColumns {
  bool includes_default_index = false;    // the unnamed range 0, 1, 2, ...
  std::vector<ConstantColumn> constants;  // a stored column of the same name takes precedence
};

struct LayoutOptions {
  AddedColumn added;
  // The columns that other files of the output hold in other ways.
  std::set<size_t> varied_columns;
  bool includes_constants = false;
};

// Memory that is counted against a limit.
class BudgetedMemory : public std::pmr::memory_resource {
 public:
  enum class Use { column_readers, statistics, keys, ids };

  // Counts `bytes` that are allocated elsewhere, until the row group ends. Of several calls for one
  // use, the largest counts. Throws as allocate() does.
  virtual void reserve(Use use, size_t bytes) = 0;
};

// Any threads may call at once.
class ParquetFile {
 public:
  using Memory = BudgetedMemory;
  // The array is a struct with a child for each path, in which each struct on the way has only
  // that member. Its buffers are padded.
  using Callback = std::function<void(const ArrowSchema&, const ArrowArray&)>;

  virtual ~ParquetFile() = default;

  virtual const ArrowSchema& schema() const = 0;
  virtual std::vector<ColumnType> column_types() const = 0;
  virtual std::vector<RowGroup> groups() const = 0;

  // A few rows at a time.
  virtual void read(size_t group, std::span<const FieldPath> paths, Memory& memory,
                    const Callback& visit) const = 0;

  virtual std::unique_ptr<const ParquetLayout> layout(const LayoutOptions& options) const = 0;
  // One for each output, or null where it gets no row.
  virtual std::vector<std::unique_ptr<EncodedGroup>> copy(size_t group, const ParquetLayout& layout,
                                                          const RowSelection& row_selection,
                                                          Memory& memory) const = 0;
};

// A small table of some fields of chosen rows, in an order that is known last.
class ParquetExcerpt {
 public:
  virtual ~ParquetExcerpt() = default;

  // The rows rise. The first call, which may have none, sets the columns' types and the codec.
  virtual void add(const ParquetFile& file, size_t group, std::span<const FieldPath> paths,
                   std::span<const uint32_t> rows) = 0;
  // All of the file after its magic number. `order` counts among all the rows added. The first name
  // is that of `numbers`.
  virtual std::unique_ptr<EncodedGroup> finish(std::span<const std::string> names,
                                               std::span<const uint64_t> order,
                                               std::span<const uint64_t> numbers) = 0;
};

class ParquetModule {
 public:
  using ReadAt = std::function<size_t(MutableBytes, uint64_t offset)>;

  virtual std::unique_ptr<const ParquetFile> open(ReadAt read_at, uint64_t bytes,
                                                  const GeneratedColumns& generated) const = 0;
  virtual std::unique_ptr<ParquetExcerpt> start_excerpt(ParquetFile::Memory& memory) const = 0;

  // A row group ends once its values have `group_bytes`.
  virtual std::unique_ptr<TableWriter> start_table(std::span<const TableColumn> columns,
                                                   size_t group_bytes,
                                                   TableWriter::Sink sink) const = 0;

 protected:
  ~ParquetModule() = default;
};

// Loads it on the first call.
const ParquetModule& parquet_module();

}  // namespace keysieve

// Null unless the module is of this version of keysieve.
extern "C" const keysieve::ParquetModule* keysieve_parquet_module(const char* version);
