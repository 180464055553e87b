// A column whose values follow from a file's metadata or path: a pandas range index, or a partition
// column.
#pragma once

#include <arrow/type_fwd.h>
#include <parquet/schema.h>

#include "host/formats/parquet/module/access.h"
#include "host/formats/parquet/module/file_metadata.h"

namespace keysieve {

class GeneratedColumn {
 public:
  explicit GeneratedColumn(const RangeIndex& index);
  explicit GeneratedColumn(const ConstantColumn& constant);

  const std::string& get_name() const { return name_; }
  bool is_constant() const { return step_ == 0; }
  bool is_integer() const { return is_integer_; }
  bool is_null() const { return !text_; }
  // `row` counts within the file.
  int64_t get_integer(int64_t row) const {
    return static_cast<int64_t>(static_cast<uint64_t>(start_) +
                                static_cast<uint64_t>(step_) * static_cast<uint64_t>(row));
  }
  const std::string& get_text() const { return *text_; }

  std::shared_ptr<arrow::Field> make_field() const;
  parquet::schema::NodePtr make_node() const;
  ColumnType make_column_type() const;
  std::shared_ptr<arrow::Array> make_array(int64_t first_row, int64_t row_count,
                                           Access& access) const;

 private:
  std::string name_;
  bool is_integer_ = true;
  std::optional<std::string> text_ = "";
  int64_t start_ = 0;
  int64_t step_ = 0;
};

}  // namespace keysieve
