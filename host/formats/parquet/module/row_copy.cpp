#include "host/formats/parquet/module/row_copy.h"

#include <arrow/io/memory.h>
#include <parquet/column_reader.h>
#include <parquet/column_writer.h>

#include <numeric>

#include "host/formats/parquet/module/categories.h"

namespace keysieve {
namespace {

using parquet::Encoding;

constexpr size_t kBatch = 4096;

using Writers = std::vector<std::shared_ptr<parquet::ColumnWriter>>;

[[noreturn]] void fail_as_uneven() {
  Access::fail_as_unreadable("a column has another number of rows than its row group");
}

// Some of a leaf column. An entry has a value only if its definition level is the greatest.
template <class Value>
struct Entries {
  std::array<int16_t, kBatch> definitions;
  std::array<int16_t, kBatch> repetitions;
  std::array<Value, kBatch + 1> values;
};

// Distributes a leaf column's entries to the outputs of their rows.
template <class Type>
class LeafPartitioner {
 public:
  LeafPartitioner(const parquet::ColumnDescriptor& leaf, const RowSelection& row_selection,
                  const Writers& writers)
      : row_selection_(row_selection),
        writers_(writers),
        max_definition_(leaf.max_definition_level()),
        repeats_(leaf.max_repetition_level() > 0) {}

  Entries<typename Type::c_type>& entries() { return in_; }

  void partition_batch(size_t count, size_t values) {
    const uint32_t* outputs = outputs_of_entries(count);
    const bool is_dense = values == count;
    if (!is_dense) number_values(count, values);
    if (writers_.size() == 1) {
      size_t kept = 0;
      for (size_t i = 0; i < count; ++i) {
        order_[kept] = static_cast<uint16_t>(i);
        kept += outputs[i] == 0 ? 1 : 0;
      }
      return write(0, std::span(order_).first(kept), is_dense);
    }
    ends_.assign(writers_.size() + 1, 0);
    const auto slot = [&](size_t i) { return std::min<size_t>(outputs[i], writers_.size()); };
    for (size_t i = 0; i < count; ++i) ++ends_[slot(i)];
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0U);
    for (size_t i = 0; i < count; ++i) order_[ends_[slot(i)]++] = static_cast<uint16_t>(i);
    for (size_t output = 0, begin = 0; output < writers_.size(); begin = ends_[output++])
      write(output, std::span(order_).subspan(begin, ends_[output] - begin), is_dense);
  }

  size_t rows() const { return rows_; }

 private:
  const uint32_t* outputs_of_entries(size_t count) {
    const std::span<const uint32_t> of_rows = row_selection_.outputs;
    if (!repeats_) {
      if (count > of_rows.size() - rows_) fail_as_uneven();
      return &of_rows[std::exchange(rows_, rows_ + count)];
    }
    for (size_t i = 0; i < count; ++i) {
      rows_ += in_.repetitions[i] == 0 ? 1 : 0;
      if (rows_ - 1 >= of_rows.size()) fail_as_uneven();
      outputs_[i] = of_rows[rows_ - 1];
    }
    return outputs_.data();
  }

  void number_values(size_t count, size_t values) {
    size_t next = 0;
    for (size_t i = 0; i < count && max_definition_ > 0; ++i) {
      value_of_[i] = static_cast<uint16_t>(next);
      next += in_.definitions[i] == max_definition_ ? 1 : 0;
    }
    if (next != values || max_definition_ == 0) fail_as_uneven();
  }

  void write(size_t output, std::span<const uint16_t> chosen, bool is_dense) {
    if (chosen.empty()) return;
    if (is_dense) {
      for (size_t i = 0; i < chosen.size(); ++i) out_.values[i] = in_.values[chosen[i]];
      std::fill_n(out_.definitions.begin(), chosen.size(), max_definition_);
    } else {
      for (size_t i = 0, values = 0; i < chosen.size(); ++i) {
        out_.definitions[i] = in_.definitions[chosen[i]];
        out_.values[values] = in_.values[value_of_[chosen[i]]];
        values += out_.definitions[i] == max_definition_ ? 1 : 0;
      }
    }
    for (size_t i = 0; repeats_ && i < chosen.size(); ++i)
      out_.repetitions[i] = in_.repetitions[chosen[i]];
    static_cast<parquet::TypedColumnWriter<Type>&>(*writers_[output])
        .WriteBatch(std::ssize(chosen), out_.definitions.data(), out_.repetitions.data(),
                    out_.values.data());
  }

  const RowSelection& row_selection_;
  const Writers& writers_;
  int16_t max_definition_;
  bool repeats_;
  size_t rows_ = 0;
  Entries<typename Type::c_type> in_{};
  Entries<typename Type::c_type> out_{};
  std::array<uint32_t, kBatch> outputs_{};
  std::array<uint16_t, kBatch> value_of_{};
  std::array<uint16_t, kBatch + 1> order_{};
  std::vector<uint32_t> ends_;
};

// Text points into the reader's current page, so each batch is written before the next is read.
template <class Type>
void copy_leaf(parquet::ColumnReader& from, const RowSelection& row_selection,
               const Writers& writers, Access& access) {
  const auto partitioner =
      std::make_unique<LeafPartitioner<Type>>(*from.descr(), row_selection, writers);
  auto& reader = static_cast<parquet::TypedColumnReader<Type>&>(from);
  auto& in = partitioner->entries();
  while (reader.HasNext()) {
    int64_t values = 0;
    const int64_t count = reader.ReadBatch(kBatch, in.definitions.data(), in.repetitions.data(),
                                           in.values.data(), &values);
    if (count == 0) break;
    if constexpr (std::is_same_v<Type, parquet::ByteArrayType>) {
      // A writer copies the least and the greatest value to the heap, for a page and for the chunk.
      size_t max_value_bytes = 0;
      for (int64_t i = 0; i < values; ++i)
        max_value_bytes = std::max<size_t>(max_value_bytes, in.values[static_cast<size_t>(i)].len);
      access.reserve(BudgetedMemory::Use::statistics, 4 * max_value_bytes);
    }
    partitioner->partition_batch(static_cast<size_t>(count), static_cast<size_t>(values));
  }
  if (partitioner->rows() != row_selection.outputs.size()) fail_as_uneven();
}

// In the order of parquet::Type.
constexpr std::array kLeafCopiers{copy_leaf<parquet::BooleanType>,   copy_leaf<parquet::Int32Type>,
                                  copy_leaf<parquet::Int64Type>,     copy_leaf<parquet::Int96Type>,
                                  copy_leaf<parquet::FloatType>,     copy_leaf<parquet::DoubleType>,
                                  copy_leaf<parquet::ByteArrayType>, copy_leaf<parquet::FLBAType>};

template <class Type>
void write_added(const parquet::ColumnDescriptor& leaf, const RowSelection& row_selection,
                 const Writers& writers) {
  const auto partitioner = std::make_unique<LeafPartitioner<Type>>(leaf, row_selection, writers);
  auto& in = partitioner->entries();
  for (size_t first = 0; first < row_selection.numbers.size(); first += kBatch) {
    const size_t count = std::min(kBatch, row_selection.numbers.size() - first);
    size_t values = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint64_t number = row_selection.numbers[first + i];
      if constexpr (std::is_same_v<Type, parquet::ByteArrayType>) {
        in.definitions[i] = number != 0 ? 1 : 0;
        if (number == 0) continue;
        in.values[values++] = {static_cast<uint32_t>(row_selection.text_bytes),
                               row_selection.texts + (number - 1) * row_selection.text_bytes};
      } else {
        in.values[values++] = static_cast<Type::c_type>(number);
      }
    }
    partitioner->partition_batch(count, values);
  }
}

template <class Type>
void write_generated(const parquet::ColumnDescriptor& leaf, const GeneratedColumn& column,
                     int64_t first_row, const RowSelection& row_selection, const Writers& writers) {
  const auto partitioner = std::make_unique<LeafPartitioner<Type>>(leaf, row_selection, writers);
  auto& in = partitioner->entries();
  in.definitions.fill(column.is_null() ? 0 : 1);
  for (size_t first = 0; first < row_selection.outputs.size(); first += kBatch) {
    const size_t count = std::min(kBatch, row_selection.outputs.size() - first);
    const size_t value_count = column.is_null() ? 0 : count;
    for (size_t i = 0; i < value_count; ++i) {
      if constexpr (std::is_same_v<Type, parquet::ByteArrayType>) {
        in.values[i] = std::string_view(column.get_text());
      } else {
        in.values[i] = column.get_integer(first_row + static_cast<int64_t>(first + i));
      }
    }
    partitioner->partition_batch(count, value_count);
  }
}

// In the order of ValueKind.
constexpr std::array kAddedWriters{write_added<parquet::BooleanType>,
                                   write_added<parquet::Int64Type>,
                                   write_added<parquet::ByteArrayType>};

bool is_by_dictionary(Encoding::type encoding) {
  return encoding == Encoding::PLAIN_DICTIONARY || encoding == Encoding::RLE_DICTIONARY;
}

// What suited the input's values suits those that are left.
void encode_like(const parquet::ColumnChunkMetaData& chunk,
                 parquet::WriterProperties::Builder& builder) {
  const auto outgrew_dictionary = [](const parquet::PageEncodingStats& pages) {
    return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
           !is_by_dictionary(pages.encoding);
  };
  if (std::ranges::none_of(chunk.encodings(), is_by_dictionary) ||
      std::ranges::any_of(chunk.encoding_stats(), outgrew_dictionary)) {
    builder.disable_dictionary();
  }
  for (const Encoding::type encoding :
       {Encoding::DELTA_BINARY_PACKED, Encoding::DELTA_LENGTH_BYTE_ARRAY,
        Encoding::DELTA_BYTE_ARRAY, Encoding::BYTE_STREAM_SPLIT}) {
    if (std::ranges::contains(chunk.encodings(), encoding)) builder.encoding(encoding);
  }
}

// One output's row group, while it is written.
struct RowGroupBuilder {
  std::shared_ptr<arrow::io::BufferOutputStream> sink;
  std::unique_ptr<parquet::FileMetaDataBuilder> metadata;
  parquet::RowGroupMetaDataBuilder* group = nullptr;
  int64_t rows = 0;
  int64_t bytes = 0;
};

std::vector<RowGroupBuilder> start_drafts(const parquet::RowGroupMetaData& input,
                                          const OutputLayout& layout,
                                          const RowSelection& row_selection, Access& access) {
  std::vector<RowGroupBuilder> drafts(row_selection.output_count);
  if (drafts.size() == 1) {
    drafts[0].rows = std::ranges::count(row_selection.outputs, 0U);
  } else {
    for (const uint32_t output : row_selection.outputs) ++drafts.at(output).rows;
  }
  const double row_bytes = layout.added().is_alone
                               ? 0
                               : static_cast<double>(input.total_compressed_size()) /
                                     static_cast<double>(input.num_rows());
  for (RowGroupBuilder& row_group_builder : drafts) {
    if (row_group_builder.rows == 0) continue;
    const double estimate = 1.2 * (row_bytes + static_cast<double>(row_selection.text_bytes)) *
                            static_cast<double>(row_group_builder.rows);
    row_group_builder.sink = get_value(arrow::io::BufferOutputStream::Create(
        static_cast<int64_t>(std::clamp<double>(estimate, kKiB, kGiB)), &access));
    // The library takes an offset of zero for none.
    require(row_group_builder.sink->Write(kParquetMagic.data(), kParquetMagic.size()));
    row_group_builder.metadata =
        parquet::FileMetaDataBuilder::Make(&layout.schema(), layout.properties());
    row_group_builder.group = row_group_builder.metadata->AppendRowGroup();
    row_group_builder.group->set_num_rows(row_group_builder.rows);
  }
  return drafts;
}

void write_leaf(int leaf, const SourceGroup& group, const OutputLayout& layout,
                const RowSelection& row_selection, Access& access,
                std::vector<RowGroupBuilder>& drafts) {
  const parquet::ColumnDescriptor& described = *layout.schema().Column(leaf);
  const int source = layout.added().name.empty() ? leaf : leaf - 1;
  parquet::RowGroupReader& input = group.reader;
  const int stored_leaf_count = group.file.metadata().num_columns();
  const GeneratedColumn* generated =
      source < stored_leaf_count
          ? nullptr
          : &group.file.get_generated_columns()[static_cast<size_t>(source - stored_leaf_count)];
  const auto codec = layout.properties()->compression(described.path());
  parquet::WriterProperties::Builder builder;
  builder.memory_pool(&access)->compression(codec)->write_batch_size(kBatch / 4);
  std::shared_ptr<arrow::Array> categories;
  if (generated != nullptr) {
    if (!generated->is_constant()) builder.disable_dictionary();
  } else if (source >= 0) {
    categories = ordered_categories(input, group.file.get_manifest(), source, access);
    if (!categories) encode_like(*input.metadata()->ColumnChunk(source), builder);
  } else if (layout.added().kind == ValueKind::text) {
    builder.disable_dictionary();
  }
  const std::shared_ptr<parquet::WriterProperties> properties = builder.build();

  Writers writers(drafts.size());
  for (size_t i = 0; i < drafts.size(); ++i) {
    if (drafts[i].rows == 0) continue;
    parquet::ColumnChunkMetaDataBuilder* chunk = drafts[i].group->NextColumnChunk();
    auto pages = parquet::PageWriter::Open(drafts[i].sink, codec, chunk, -1, -1, &access, false,
                                           nullptr, nullptr, true);
    writers[i] = parquet::ColumnWriter::Make(chunk, std::move(pages), properties.get());
    if (categories) begin_dictionary(*writers[i], *categories, access);
  }
  if (generated != nullptr) {
    (generated->is_integer() ? write_generated<parquet::Int64Type>
                             : write_generated<parquet::ByteArrayType>)(described, *generated,
                                                                        group.first_row,
                                                                        row_selection, writers);
  } else if (source >= 0) {
    const std::shared_ptr<parquet::ColumnReader> reader = input.Column(source);
    if (reader->type() != described.physical_type() ||
        reader->descr()->max_definition_level() != described.max_definition_level() ||
        reader->descr()->max_repetition_level() != described.max_repetition_level()) {
      throw Error("it nests a column unlike the files before it, so they cannot share an output");
    }
    kLeafCopiers.at(reader->type())(*reader, row_selection, writers, access);
  } else {
    kAddedWriters.at(static_cast<size_t>(layout.added().kind))(described, row_selection, writers);
  }
  for (size_t i = 0; i < drafts.size(); ++i) {
    if (writers[i]) drafts[i].bytes += writers[i]->Close();
  }
}

}  // namespace

std::vector<std::unique_ptr<EncodedGroup>> copy_rows(const SourceGroup& group,
                                                     const OutputLayout& layout,
                                                     const RowSelection& row_selection,
                                                     const std::shared_ptr<Access>& access) {
  std::vector<RowGroupBuilder> drafts =
      start_drafts(*group.reader.metadata(), layout, row_selection, *access);
  std::vector<std::unique_ptr<EncodedGroup>> encoded(drafts.size());
  if (std::ranges::none_of(drafts, &RowGroupBuilder::rows)) return encoded;
  for (int leaf = 0; leaf < layout.schema().num_columns(); ++leaf)
    with_column_name(layout.schema().Column(leaf)->path()->ToDotString(),
                     [&] { write_leaf(leaf, group, layout, row_selection, *access, drafts); });
  for (size_t i = 0; i < drafts.size(); ++i) {
    if (drafts[i].rows == 0) continue;
    drafts[i].group->Finish(drafts[i].bytes);
    auto rows = std::make_unique<EncodedRows>();
    rows->access = access;
    rows->buffer = get_value(drafts[i].sink->Finish());
    rows->metadata = drafts[i].metadata->Finish();
    encoded[i] = std::move(rows);
  }
  return encoded;
}

}  // namespace keysieve
