#include "host/formats/text/text_table_writer.h"

#include <fmt/format.h>

#include <charconv>

#include "host/formats/json/json_fields.h"

namespace keysieve {
namespace {

class TextTableWriter final : public TableWriter {
 public:
  TextTableWriter(bool is_json, std::span<const TableColumn> columns, Sink sink)
      : is_json_(is_json), columns_(columns), sink_(std::move(sink)) {
    for (size_t i = 0; !is_json && i < columns.size(); ++i) {
      buffer_.append(columns[i].name);
      buffer_.push_back(i + 1 < columns.size() ? ',' : '\n');
    }
  }

  void write_row(std::span<const TableValue> values) override {
    for (size_t i = 0; i < values.size(); ++i) {
      if (i > 0) buffer_.push_back(',');
      if (is_json_) {
        buffer_.append(i == 0 ? std::string_view("{\"") : "\"");
        buffer_.append(columns_[i].name);
        buffer_.append(std::string_view("\":"));
      }
      std::visit([this](auto value) { append_cell(value); }, values[i]);
    }
    buffer_.append(is_json_ ? std::string_view("}\n") : "\n");
    if (buffer_.size() >= 128 * kKiB) finish();
  }

  void finish() override {
    sink_(buffer_.bytes());
    buffer_.clear();
  }

 private:
  static constexpr size_t kMaxNumberBytes = 32;

  void append_cell(std::monostate /*null*/) {
    buffer_.append(is_json_ ? std::string_view("null") : "");
  }

  void append_cell(std::string_view text) {
    if (is_json_) return append_json_string(text, buffer_);
    const auto needs_quotes = [](char byte) {
      return byte == ',' || byte == '"' || byte == '\r' || byte == '\n';
    };
    if (std::ranges::none_of(text, needs_quotes)) return buffer_.append(text);
    buffer_.push_back('"');
    for (const uint8_t byte : to_bytes(text)) {
      if (byte == '"') buffer_.push_back('"');
      buffer_.push_back(byte);
    }
    buffer_.push_back('"');
  }

  template <class Number>
  void append_cell(Number number) {
    char* begin = reinterpret_cast<char*>(buffer_.ensure_capacity(kMaxNumberBytes));
    const std::string_view digits(begin, std::to_chars(begin, begin + kMaxNumberBytes, number).ptr);
    buffer_.extend(digits.size());
    // Readers that infer types from the first rows would take the column for integers.
    if (std::is_floating_point_v<Number> && digits.find_first_of(".e") == std::string_view::npos)
      buffer_.append(std::string_view(".0"));
  }

  bool is_json_;
  std::span<const TableColumn> columns_;
  Sink sink_;
  ByteBuffer buffer_;
};

}  // namespace

std::unique_ptr<TableWriter> make_text_table_writer(Format format,
                                                    std::span<const TableColumn> columns,
                                                    TableWriter::Sink sink) {
  return std::make_unique<TextTableWriter>(format == Format::jsonl, columns, std::move(sink));
}

}  // namespace keysieve
