// What is kept of a key's records, and what can be read off it. Records may be added in any order
// and in any groups, so every table, partition and backend gives the same answer.
#pragma once

#include "kernels/fingerprint.h"

namespace keysieve {

// Which of a key's records is its best.
enum class Prefer : uint8_t { nothing, first, last };

// The best record has the highest rank. Zero is that of none.
KS_HD uint64_t get_rank(Prefer prefer, uint64_t position) {
  if (prefer == Prefer::nothing) return 0;
  return prefer == Prefer::first ? ~position : position + 1;
}
KS_HD uint64_t get_position(Prefer prefer, uint64_t rank) {
  return prefer == Prefer::first ? ~rank : rank - 1;
}

struct Aggregate {
  uint64_t count;
  uint64_t best;  // a rank

  KS_HD void merge(const Aggregate& other) {
    count += other.count;
    best = best < other.best ? other.best : best;
  }

  // As one number, so that a scan does not branch on whether the counts are equal.
  KS_HD bool is_greater(const Aggregate& other) const {
    return (__uint128_t{count} << 64 | best) > (__uint128_t{other.count} << 64 | other.best);
  }
};

// That of a key with no records. Every other exceeds it.
inline constexpr Aggregate kNoRecords{0, 0};

struct KeyAggregate {
  Fingerprint key;
  Aggregate aggregate;
};

// What a record learns of its key.
enum class ResultKind : uint8_t {
  nothing,
  is_best,
  is_single,
  is_in_build_side,
  is_in_build_side_and_best,
  count_if_best,  // zero for the key's other records
  best_position,  // kNoPosition if there is none
};

inline constexpr uint64_t kNoPosition = ~uint64_t{0};

// The others are kYes or kNo.
KS_HD constexpr bool is_numeric_result(ResultKind result_kind) {
  return result_kind >= ResultKind::count_if_best;
}
// Whether several records of a key can have a result other than kNo.
KS_HD constexpr bool is_shared(ResultKind result_kind) {
  return result_kind == ResultKind::is_in_build_side || result_kind == ResultKind::best_position;
}

// What a record does to its key.
enum class Update : uint8_t {
  none,
  store,        // adds the key, whose count is then only known not to be zero
  add,          // adds the key, counts, and competes to be the best
  update_best,  // only competes
};

// One pass of records over a table or a partition.
struct TableOp {
  Update update;
  Prefer prefer;
  ResultKind result_kind;
  uint64_t min_count = 0;  // for a wide result, a key with fewer records has no best

  KS_HD constexpr bool adds_keys() const {
    return update == Update::store || update == Update::add;
  }
  KS_HD constexpr bool competes() const {
    return update >= Update::add && prefer != Prefer::nothing;
  }

  // The partial aggregate of `count` records, whose best is at this position.
  KS_HD Aggregate make_aggregate(uint64_t count, uint64_t position) const {
    return {adds_keys() ? count : 0, competes() ? get_rank(prefer, position) : 0};
  }

  // For the record at this position, once it and all that could outrank it have made their updates.
  KS_HD uint64_t read(const Aggregate& key, uint64_t position) const {
    const uint64_t is_best = key.best == get_rank(prefer, position) ? 1 : 0;
    const uint64_t is_in_build_side = key.count > 0 ? 1 : 0;
    switch (result_kind) {
      case ResultKind::is_best:
        return is_best;
      case ResultKind::is_single:
        return key.count == 1 ? 1 : 0;
      case ResultKind::is_in_build_side_and_best:
        return is_in_build_side & is_best;
      case ResultKind::count_if_best:
        return key.count >= min_count ? is_best * key.count : 0;
      case ResultKind::best_position:
        return key.best == 0 || key.count < min_count ? kNoPosition
                                                      : get_position(prefer, key.best);
      default:
        return is_in_build_side;
    }
  }
};

// Yes for the first record of each key.
inline constexpr TableOp kInsert{Update::add, Prefer::first, ResultKind::is_best};
inline constexpr TableOp kContains{Update::none, Prefer::nothing, ResultKind::is_in_build_side};

// A table that has run out of room answers kDeferred for every key that it does not hold.
enum SelectionFlag : uint8_t { kNo = 0, kYes = 1, kDeferred = 2 };

}  // namespace keysieve
