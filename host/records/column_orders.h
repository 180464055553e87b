// Whole rows are hashed with their cells in the order of the first header that had their columns.
// A filter or seen-set stores these orders, so that they hold for later jobs too.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace keysieve {

class ColumnOrders {
 public:
  static constexpr size_t kMaxWords = 250'000;

  // Nothing if the words are not what words() gives.
  static std::optional<ColumnOrders> from_words(std::span<const uint64_t> words);
  // For each order, its number of columns and then a hash of each name.
  const std::vector<uint64_t>& words() const { return words_; }

  // The place in the order of each of a header's columns, or nothing if all keep their own.
  std::vector<uint32_t> get_column_permutation(const std::vector<std::string>& names);
  bool has_order(const std::vector<std::string>& names) const;

  // Throws Error, naming the columns, unless they are those of the job's earlier tables and of the
  // stored rows. Otherwise {a, b} would equal {a, c}.
  void validate_columns(std::vector<std::string> names);
  // For whole rows that have one column besides partition columns or a pandas index. Throws Error
  // if the saved keys may be that column alone, for which no order is stored.
  void validate_widened_column(const std::vector<std::string>& names) const;
  // For whole JSON records. Throws Error unless the saved keys have the same partition columns.
  void validate_record_partitions(const std::vector<std::string>& names);
  void mark_as_having_saved_keys() { has_saved_keys_ = true; }
  // Each call of a filter or a set is a job of its own.
  void begin_job() { job_columns_.reset(); }

  // False if the two have different columns, or the same in different orders.
  bool merge(const ColumnOrders& other);

 private:
  // Empty if these columns have no order yet.
  std::span<const uint64_t> find_order(std::span<const uint64_t> columns) const;
  // Returns the order of these columns, which becomes theirs if they had none.
  std::span<const uint64_t> find_or_add_order(std::span<const uint64_t> columns);

  std::vector<uint64_t> words_;
  bool has_saved_keys_ = false;
  std::multimap<uint64_t, size_t> starts_;               // by the sum of the hashes
  std::optional<std::vector<std::string>> job_columns_;  // sorted, and not stored
};

}  // namespace keysieve
