// The ways in which tables protect delimiters and line ends within cells.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>

#include "keysieve/options.h"

namespace keysieve {

using Traits = uint8_t;
inline constexpr Traits kQuotes = 1;          // a quote at the start of a cell opens it
inline constexpr Traits kEscapesWithin = 2;   // a backslash escapes, between such quotes
inline constexpr Traits kEscapesOutside = 4;  // and elsewhere
inline constexpr Traits kEscapes = kEscapesWithin | kEscapesOutside;

enum class Quoting : Traits {
  none = 0,
  doubled = kQuotes,
  escaped_quotes = kQuotes | kEscapesWithin,  // Spark
  escaped = kEscapesOutside,                  // MySQL
  escaped_or_quoted = kQuotes | kEscapes,     // MySQL with ENCLOSED BY
};

constexpr bool has(Quoting quoting, Traits traits) {
  return (static_cast<Traits>(quoting) & traits) != 0;
}

// Each has a bit.
class Quotings {
 public:
  constexpr Quotings() = default;
  constexpr Quotings(std::initializer_list<Quoting> members) {
    for (const Quoting quoting : members) add(quoting);
  }
  // Those that a value of --quote allows.
  static Quotings of(Quote option);

  constexpr void add(Quoting quoting) { bits_ |= 1U << static_cast<Traits>(quoting); }
  bool contains(Quoting quoting) const { return (bits_ >> static_cast<Traits>(quoting) & 1) != 0; }
  bool empty() const { return bits_ == 0; }
  Quotings operator&(Quotings other) const { return Quotings(bits_ & other.bits_); }
  Quotings operator|(Quotings other) const { return Quotings(bits_ | other.bits_); }
  Quotings without(Quoting quoting) const { return Quotings(bits_ & ~Quotings{quoting}.bits_); }
  bool operator==(const Quotings&) const = default;

  // The member that takes the least work to read.
  Quoting simplest() const { return static_cast<Quoting>(std::countr_zero(bits_)); }
  // The traits in which some member differs from this quoting.
  Traits differences_from(Quoting quoting) const;

 private:
  explicit Quotings(int bits) : bits_(static_cast<uint8_t>(bits)) {}

  uint8_t bits_ = 0;
};

// What the rows of a file have shown so far.
struct alignas(2) QuotingState {
  Quotings live;             // these all read the rows alike, and that is how they have been read
  Quotings tied_candidates;  // these find the same rows and cells, but other text in some

  bool operator==(const QuotingState&) const = default;
};

// As a value of --quote.
std::string name_of(Quoting quoting);

}  // namespace keysieve
