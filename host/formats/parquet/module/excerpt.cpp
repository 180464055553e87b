#include "host/formats/parquet/module/excerpt.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "host/formats/parquet/module/output_layout.h"

namespace keysieve {
namespace {

// A few rows of these types would keep the text of all.
std::shared_ptr<arrow::DataType> compact(std::shared_ptr<arrow::DataType> type) {
  if (type->id() == arrow::Type::DICTIONARY)
    type = static_cast<const arrow::DictionaryType&>(*type).value_type();
  if (type->id() == arrow::Type::STRING_VIEW) return arrow::large_utf8();
  return type->id() == arrow::Type::BINARY_VIEW ? arrow::large_binary() : type;
}

std::shared_ptr<arrow::Array> as_type(const arrow::Array& column,
                                      const std::shared_ptr<arrow::DataType>& type,
                                      Access& access) {
  arrow::compute::ExecContext context(&access);
  return get_value(
      arrow::compute::Cast(column, type, arrow::compute::CastOptions::Safe(), &context));
}

}  // namespace

template <class Index>
std::shared_ptr<arrow::Array> Excerpt::get_rows(const arrow::Array& column,
                                                std::span<const Index> rows, Index first) const {
  arrow::ArrayVector chunks{column.Slice(0, 0)};
  arrow::ArrayVector singles;
  for (size_t i = 0; i < rows.size(); ++i) {
    singles.push_back(column.Slice(static_cast<int64_t>(rows[i] - first), 1));
    if (singles.size() == 1024 || i + 1 == rows.size())
      chunks.push_back(get_value(arrow::Concatenate(std::exchange(singles, {}), access_.get())));
  }
  return get_value(arrow::Concatenate(chunks, access_.get()));
}

void Excerpt::add(const ParquetFile& any, size_t group, std::span<const FieldPath> paths,
                  std::span<const uint32_t> rows) {
  const auto& file = static_cast<const InputFile&>(any);
  access_->guard([&] {
    for (size_t i = columns_.size(); i < paths.size(); ++i) {
      codec_ = get_codec(file.metadata(), 0);
      const auto type = compact(file.get_type(paths[i]));
      columns_.push_back({get_value(arrow::MakeEmptyArray(type, access_.get()))});
    }
    if (rows.empty()) return;
    uint32_t first = 0;
    file.read_batches(
        static_cast<int>(group), paths, *access_, [&](const arrow::RecordBatch& batch) {
          const uint32_t end = first + static_cast<uint32_t>(batch.num_rows());
          const std::span<const uint32_t> own(std::ranges::lower_bound(rows, first),
                                              std::ranges::lower_bound(rows, end));
          for (size_t i = 0; i < paths.size() && !own.empty(); ++i) {
            std::shared_ptr<arrow::Array> column = batch.column(static_cast<int>(i));
            for (size_t depth = 1; depth < paths[i].size(); ++depth) {
              column =
                  get_value(arrow::StructArray(column->data()).GetFlattenedField(0, access_.get()));
            }
            column = as_type(*column, compact(column->type()), *access_);
            columns_[i].push_back(get_rows(*column, own, first));
          }
          first = end;
        });
  });
}

std::unique_ptr<EncodedGroup> Excerpt::finish(std::span<const std::string> names,
                                              std::span<const uint64_t> order,
                                              std::span<const uint64_t> numbers) {
  return access_->guard([&] {
    arrow::FieldVector fields{arrow::field(names[0], arrow::int64(), false)};
    arrow::ArrayVector arrays{std::make_shared<arrow::Int64Array>(
        std::ssize(numbers), arrow::Buffer::Wrap(numbers.data(), numbers.size()))};
    for (arrow::ArrayVector& chunks : columns_) {
      // Spark's timestamps come in microseconds where they need the range.
      const auto coarse = std::ranges::find_if(chunks, [](const auto& chunk) {
        return chunk->type()->Equals(arrow::timestamp(arrow::TimeUnit::MICRO));
      });
      const auto type = (coarse == chunks.end() ? chunks.front() : *coarse)->type();
      for (auto& chunk : chunks) chunk = as_type(*chunk, type, *access_);
      const auto column = get_value(arrow::Concatenate(std::exchange(chunks, {}), access_.get()));
      arrays.push_back(get_rows(*column, order, uint64_t{0}));
      fields.push_back(arrow::field(names[fields.size()], type));
    }
    const auto sink = get_value(arrow::io::BufferOutputStream::Create(kKiB, access_.get()));
    require(parquet::arrow::WriteTable(
        *arrow::Table::Make(arrow::schema(fields), arrays), access_.get(), sink,
        parquet::DEFAULT_MAX_ROW_GROUP_LENGTH,
        parquet::WriterProperties::Builder()
            .memory_pool(access_.get())
            ->compression(codec_)
            ->build(),
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    auto file = std::make_unique<EncodedRows>();
    file->access = access_;
    file->buffer = get_value(sink->Finish());
    return file;
  });
}

}  // namespace keysieve
