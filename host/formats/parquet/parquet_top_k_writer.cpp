#include "host/formats/parquet/parquet_top_k_writer.h"

#include "host/formats/arrow/value_text.h"
#include "host/formats/parquet/parquet_writer.h"
#include "host/records/output_name.h"
#include "host/records/top_k_rows.h"

namespace keysieve {
namespace {

void append_cell(std::string_view text, ByteBuffer& row) {
  const bool is_quoted = text.find_first_of("\",\r\n") < text.size();
  row.append(is_quoted ? ",\"" : ",");
  for (const char letter : text) {
    if (letter == '"') row.push_back('"');
    row.push_back(static_cast<uint8_t>(letter));
  }
  if (is_quoted) row.push_back('"');
}

// What the two kinds of output share.
class ParquetTopKWriter : public TopKWriter {
 public:
  ParquetTopKWriter(ParquetInput& input, const ParquetDataset& dataset, const std::string& path)
      : input_(input), writer_(dataset, {.content = RecordWriter::Content::keys}, path) {}

  void note(Batch& batch, SelectionMask /*is_first*/) override {
    const GroupAt& at = GroupAt::of(batch);
    batch.sequence_token.run_in_order(ordered_section_, [&] {
      if (!names_.empty() || !at.open->key) return;
      names_ = at.open->key->names;
      names_.emplace(names_.begin(), kCountName);
      begin(at);
    });
  }

  void collect(std::span<TopKEntry> top_entries) override {
    const auto visit = [&](Batch& batch, size_t keys) {
      const std::span own = among(top_entries, batch.first_key_index, batch.first_key_index + keys);
      std::vector<uint32_t> rows;
      for (const TopKEntry& top_entry : own)
        rows.push_back(static_cast<uint32_t>(
            batch.get_record_index(top_entry.position() - batch.first_key_index)));
      GroupAt& at = GroupAt::of(batch);
      batch.sequence_token.run_in_order(ordered_section_,
                                        [&] { at.placed([&] { add(at, own, rows); }); });
    };
    input_.rescan(visit, [&](uint64_t first, uint64_t end) {
      return !among(top_entries, first, end).empty();
    });
  }

  void commit() override { writer_.commit(); }

 protected:
  virtual void begin(const GroupAt& /*at*/) {}
  virtual void add(GroupAt& at, std::span<TopKEntry> top_entries,
                   std::span<const uint32_t> rows) = 0;

  ParquetInput& input_;
  OrderedSection ordered_section_;
  ByteWriter writer_;
  Names names_;
};

class CsvTopKWriter final : public ParquetTopKWriter {
 public:
  CsvTopKWriter(Engine& engine, ParquetInput& input, const ParquetDataset& dataset,
                const std::string& path)
      : ParquetTopKWriter(input, dataset, path), rows_(engine.spill_space()) {}

  void prepare(std::span<const TopKEntry> top_entries) override {
    ByteBuffer header;
    for (const std::string& name : names_) append_cell(name, header);
    header.push_back('\n');
    writer_.append(header.bytes().subspan(1));
    rows_.write(top_entries, writer_);
    writer_.prepare();
  }

 private:
  void add(GroupAt& at, std::span<TopKEntry> top_entries, std::span<const uint32_t> rows) override {
    const std::vector<FieldPath>& paths = at.open->key->paths;
    size_t next = 0;
    size_t first = 0;
    ByteBuffer row;
    ByteBuffer spelled;
    at.open->file->read(
        at.group->index, paths, at.memory, [&](const ArrowSchema& schema, const ArrowArray& array) {
          const std::vector<Column> columns = columns_read(schema, array, paths);
          const size_t end = first + static_cast<size_t>(array.length);
          for (; next < rows.size() && rows[next] < end; ++next) {
            row.clear();
            row.append(std::to_string(top_entries[next].tally.count));
            for (size_t i = 0; i < columns.size(); ++i) {
              const Cell cell = columns[i].cell(rows[next] - first);
              const std::vector<PathStep>& steps = at.open->key->list_steps[i];
              const bool is_plain = steps.empty() && cell.column != nullptr;
              append_cell(
                  to_text(is_plain ? value_text(cell, spelled)
                                   : select_value_text(cell, steps, spelled).value_or(Bytes())),
                  row);
            }
            row.push_back('\n');
            rows_.add(top_entries[next], row.bytes());
          }
          first = end;
        });
  }

  TopKRows rows_;
};

class TypedTopKWriter final : public ParquetTopKWriter {
 public:
  TypedTopKWriter(Engine& engine, ParquetInput& input, const ParquetDataset& dataset,
                  const std::string& path)
      : ParquetTopKWriter(input, dataset, path) {
    dataset.shared_layout({}, 0, 0);
    // The grouping is over by the time that it takes any.
    memory_.begin(engine.plan().host_bytes / 2, [&engine, &dataset](size_t needed_bytes) {
      return engine.suggest_memory_option([&](const Plan& plan) {
        return plan.host_bytes / 4 >= 2 * needed_bytes + dataset.get_max_group_memory();
      });
    });
  }

  void prepare(std::span<const TopKEntry> top_entries) override {
    std::vector<uint64_t> order;
    std::vector<uint64_t> counts;
    for (const TopKEntry& top_entry : top_entries) {
      order.push_back(top_entry.offset);
      counts.push_back(top_entry.tally.count);
    }
    const auto file = with_error_location([] { return std::string("the output"); },
                                          [&] { return excerpt_->finish(names_, order, counts); });
    writer_.append(to_bytes(kParquetMagic));
    writer_.append(file->bytes());
    writer_.prepare();
  }

 private:
  void begin(const GroupAt& at) override {
    if (at.open->key->has_list_steps())
      throw UsageError(
          "top writes a key that reaches into a list only as CSV; name the output .csv");
    excerpt_->add(*at.open->file, 0, at.open->key->paths, {});
  }

  void add(GroupAt& at, std::span<TopKEntry> top_entries, std::span<const uint32_t> rows) override {
    for (TopKEntry& top_entry : top_entries) top_entry.offset = added_++;
    excerpt_->add(*at.open->file, at.group->index, at.open->key->paths, rows);
  }

  GroupMemory memory_;
  std::unique_ptr<ParquetExcerpt> excerpt_ = parquet_module().start_excerpt(memory_);
  uint64_t added_ = 0;
};

}  // namespace

std::unique_ptr<TopKWriter> open_parquet_top_k_writer(Engine& engine, ParquetInput& input,
                                                      const ParquetDataset& dataset,
                                                      const std::string& path) {
  if (format_by_extension(path) != Format::parquet) {
    check_output_name(path, Format::csv, "CSV or Parquet");
    return std::make_unique<CsvTopKWriter>(engine, input, dataset, path);
  }
  check_parquet_output(path, dataset);
  return std::make_unique<TypedTopKWriter>(engine, input, dataset, path);
}

}  // namespace keysieve
