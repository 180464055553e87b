#include "host/formats/text/field_check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "host/runtime/text.h"

namespace keysieve {

void FieldCheck::add(const FilePart& part, const std::string& file_name, bool ends_input) {
  const size_t named = scan_options_.named_fields().size();
  if (part.records > 0) {
    has_records_ = file_has_records_ = true;
    met_in_file_ |= part.seen_field_mask;
    met_ |= part.seen_field_mask;
  }
  if (!part.ends_file) return;
  const bool has_key = !scan_options_.key.empty();
  const bool lacks_all =
      std::countr_zero(std::exchange(met_in_file_, 0)) >= static_cast<int>(named);
  if (std::exchange(file_has_records_, false) && has_key && lacks_all) {
    throw Error(fmt::format("{}: no record has the key {}; check {}", file_name, names_outside(0),
                            scan_options_.key_option));
  }
  if (!ends_input || !has_records_) return;
  const auto reject_if = [&](const std::string& names, std::string_view advice) {
    throw Error(fmt::format("{}{}: no record has {}{}", file_name,
                            part.file > 0 ? " and the files before it" : "", names, advice));
  };
  if (!has_seen_all_fields() && has_key)
    reject_if(missing(), ", which is part of the key; check " + scan_options_.key_option);
  if (!has_seen_all_fields() && !scan_options_.may_lack_excepted)
    reject_if(missing(), "; check --except, which takes top-level names only");
  for (size_t bit = named; const ValueField& value : scan_options_.value_fields) {
    if ((met_ >> bit++ & 1) == 0) reject_if(quote(value.field.name), "; check " + value.option);
  }
}

// Empty if there are none.
std::string FieldCheck::names_outside(uint64_t fields) const {
  std::vector<std::string> names;
  for (size_t i = 0; i < scan_options_.named_fields().size(); ++i) {
    if ((fields >> i & 1) == 0) names.push_back(scan_options_.named_fields()[i].name);
  }
  return names.empty() ? "" : quote(fmt::format("{}", fmt::join(names, ",")));
}

}  // namespace keysieve
