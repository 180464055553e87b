#include "host/formats/parquet/schema_survey.h"

#include <fmt/format.h>

#include "host/formats/arrow/key_layout.h"
#include "host/runtime/text.h"

namespace keysieve {

void SchemaSurvey::validate_same_meaning(const KeyMeaning& earlier, const KeyMeaning& later) {
  if (earlier.meaning == later.meaning) return;
  throw Error(
      fmt::format("the key's column {} is {} in {}, but {} in {}, so its values cannot be "
                  "compared; convert one of them",
                  quote(later.column_name), quote(earlier.meaning, 200), earlier.file_name,
                  quote(later.meaning, 200), later.file_name));
}

void SchemaSurvey::validate_key_meanings(const SchemaSurvey& other) const {
  for (const auto& [field, meaning] : other.key_meanings_)
    if (const auto own = key_meanings_.find(field); own != key_meanings_.end())
      validate_same_meaning(own->second, meaning);
}

void SchemaSurvey::add_key(const std::string& file_name, const ArrowSchema& schema,
                           const std::vector<ColumnType>& types, const Input& input) {
  const auto has_meaning = [](const ColumnType& type) { return !type.meaning.empty(); };
  if (input.key.empty() && std::ranges::none_of(types, has_meaning)) return;
  ScanOptions scan_options{{.format = Format::parquet,
                            .key = input.key,
                            .settings = input.settings,
                            .nulls = input.nulls,
                            .except = input.except}};
  scan_options.may_lack_excepted = true;
  const KeyLayout layout = find_key_layout(scan_options, schema);
  if (!input.key.empty()) {
    const KeyType type = natural_type(scan_options, layout, schema);
    key_type_ = key_type_.value_or(type) == type ? type : input.settings.type;
  }
  for (size_t i = 0; i < layout.paths.size(); ++i) {
    const ColumnType& type = types[layout.paths[i][0]];
    if (!has_meaning(type)) continue;
    const KeyMeaning meaning{file_name, type.name, type.meaning};
    validate_same_meaning(
        key_meanings_
            .emplace(input.key.empty() ? loose_form(type.name) : std::to_string(i), meaning)
            .first->second,
        meaning);
  }
}

void SchemaSurvey::add(size_t file, const std::string& file_name, const ParquetFile& parquet,
                       const Input& input) {
  const std::vector<ColumnType> types = parquet.column_types();
  add_key(file_name, parquet.schema(), types, input);
  if (!first_file_) {
    first_file_ = file;
    first_file_name_ = file_name;
    first_types_ = types;
  }
  if (!difference_.empty()) return;
  const auto [own, other] =
      std::ranges::mismatch(types, first_types_, {}, &ColumnType::stored, &ColumnType::stored);
  if (own == types.end() && other == first_types_.end()) {
    for (size_t i = 0; i < types.size(); ++i)
      if (types[i].held != first_types_[i].held) varied_columns_.insert(i);
    return;
  }
  difference_ = fmt::format(
      "{} has {} where {} has {}", file_name,
      own == types.end() ? "no column" : "the column " + quote(own->stored, 200), first_file_name_,
      other == first_types_.end() ? "none" : quote(other->stored, 200));
}

}  // namespace keysieve
