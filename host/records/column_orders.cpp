#include "host/records/column_orders.h"

#include <isa-l/crc64.h>

#include <fmt/format.h>
#include <numeric>

#include "host/records/key_columns.h"
#include "host/runtime/bytes.h"
#include "host/runtime/text.h"
#include "kernels/fingerprint.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

// Stands for the line of a JSON record, in an order whose other columns are partition columns.
constexpr uint64_t kRecordColumn = UINT64_MAX;

std::vector<uint64_t> compute_hashes(const std::vector<std::string>& names) {
  std::vector<uint64_t> columns;
  columns.reserve(names.size());
  for (const std::string& name : names)
    columns.push_back(crc64_ecma_refl(0, to_bytes(name).data(), name.size()));
  return columns;
}

// The same in any order.
uint64_t compute_sum(std::span<const uint64_t> columns) {
  uint64_t sum = 0;
  for (const uint64_t column : columns) sum += mix(column);
  return sum;
}

// Columns of one name keep their order.
std::vector<uint32_t> sorted_by_name(std::span<const uint64_t> columns) {
  std::vector<uint32_t> indexes(columns.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  std::ranges::sort(indexes, {}, [&](uint32_t i) { return std::pair(columns[i], i); });
  return indexes;
}

// Calls visit(columns) for each order until it returns false, and returns whether all were visited.
template <class Callback>
bool for_each_order(std::span<const uint64_t> words, Callback visit) {
  for (; !words.empty(); words = words.subspan(1 + words[0])) {
    if (words[0] >= words.size() || !visit(words.subspan(1, words[0]))) return false;
  }
  return true;
}

}  // namespace

std::optional<ColumnOrders> ColumnOrders::from_words(std::span<const uint64_t> words) {
  ColumnOrders orders;
  const auto add = [&](std::span<const uint64_t> columns) {
    return std::ranges::equal(orders.find_or_add_order(columns), columns);
  };
  if (words.size() > kMaxWords || !for_each_order(words, add) ||
      orders.words_.size() != words.size())
    return std::nullopt;
  return orders;
}

std::span<const uint64_t> ColumnOrders::find_order(std::span<const uint64_t> columns) const {
  const uint64_t sum = compute_sum(columns);
  const auto sorted = [](std::span<const uint64_t> hashes) {
    std::vector<uint64_t> copy(hashes.begin(), hashes.end());
    std::ranges::sort(copy);
    return copy;
  };
  for (auto [found, end] = starts_.equal_range(sum); found != end; ++found) {
    const auto order = std::span(words_).subspan(found->second + 1, words_[found->second]);
    if (sorted(order) == sorted(columns)) return order;
  }
  return {};
}

bool ColumnOrders::has_order(const std::vector<std::string>& names) const {
  return !find_order(compute_hashes(names)).empty();
}

std::span<const uint64_t> ColumnOrders::find_or_add_order(std::span<const uint64_t> columns) {
  if (const std::span<const uint64_t> order = find_order(columns); !order.empty()) return order;
  if (words_.size() + 1 + columns.size() > kMaxWords)
    throw Error("whole rows can have at most " + with_commas(kMaxWords) + " columns; give a --key");
  starts_.emplace(compute_sum(columns), words_.size());
  words_.push_back(columns.size());
  words_.insert(words_.end(), columns.begin(), columns.end());
  return columns;
}

std::vector<uint32_t> ColumnOrders::get_column_permutation(const std::vector<std::string>& names) {
  if (names.size() < 2) return {};
  const std::vector<uint64_t> columns = compute_hashes(names);
  const std::span<const uint64_t> order = find_or_add_order(columns);
  if (std::ranges::equal(order, columns)) return {};
  const std::vector<uint32_t> own = sorted_by_name(columns);
  const std::vector<uint32_t> theirs = sorted_by_name(order);
  std::vector<uint32_t> places(columns.size());
  for (size_t i = 0; i < places.size(); ++i) places[own[i]] = theirs[i];
  return places;
}

void ColumnOrders::validate_columns(std::vector<std::string> names) {
  constexpr std::string_view kAdvice =
      "name the columns to compare with --key, or those to ignore with --except";
  std::ranges::sort(names);
  if (job_columns_ && names != *job_columns_) {
    Names added;
    Names missing;
    std::ranges::set_difference(names, *job_columns_, std::back_inserter(added));
    std::ranges::set_difference(*job_columns_, names, std::back_inserter(missing));
    throw Error(fmt::format(
        "whole rows cannot be compared with those of an earlier input, since this one {}{}{}; {}",
        added.empty() ? "" : "also has the columns " + format_name_list(added),
        added.empty() || missing.empty() ? "" : " and ",
        missing.empty() ? "" : "lacks the columns " + format_name_list(missing), kAdvice));
  }
  if (!job_columns_ && names.size() > 1 && !words_.empty() && !has_order(names)) {
    throw Error(fmt::format("the set or filter holds whole rows whose columns are not {}; {}",
                            format_name_list(names), kAdvice));
  }
  job_columns_ = std::move(names);
}

void ColumnOrders::validate_widened_column(const std::vector<std::string>& names) const {
  if (!has_saved_keys_ || !words_.empty()) return;
  throw Error(fmt::format(
      "the set or filter holds no whole rows with the columns {}, which include partition columns "
      "or a pandas index; name the columns to compare with --key, or those to ignore with --except",
      format_name_list(names)));
}

void ColumnOrders::validate_record_partitions(const std::vector<std::string>& names) {
  std::vector<uint64_t> columns = compute_hashes(names);
  columns.insert(columns.begin(), kRecordColumn);
  const bool has_no_record_order = for_each_order(words_, [](std::span<const uint64_t> order) {
    return order.empty() || order[0] != kRecordColumn;
  });
  if (names.empty() ? has_no_record_order : std::ranges::equal(find_order(columns), columns))
    return;
  if (has_saved_keys_) {
    throw Error(fmt::format(
        "the set or filter holds whole records whose partition columns are not [{}]; name the "
        "same directory level as its earlier jobs did, or start a new one with a --key",
        format_name_list(names)));
  }
  if (!names.empty()) find_or_add_order(columns);
}

bool ColumnOrders::merge(const ColumnOrders& other) {
  const auto includes = [](const ColumnOrders& all, const ColumnOrders& some) {
    return for_each_order(some.words_, [&](std::span<const uint64_t> columns) {
      return !all.find_order(columns).empty();
    });
  };
  if (!includes(*this, other) && !includes(other, *this)) return false;
  return for_each_order(other.words_, [&](std::span<const uint64_t> columns) {
    return std::ranges::equal(find_or_add_order(columns), columns);
  });
}

}  // namespace keysieve
