#include "host/formats/csv/quoting.h"

namespace keysieve {

Quotings Quotings::of(Quote option) {
  switch (option) {
    case Quote::doubled:
      return {Quoting::doubled};
    case Quote::backslash:
      return {Quoting::escaped_quotes, Quoting::escaped, Quoting::escaped_or_quoted};
    case Quote::none:
      return {Quoting::none};
    default:
      return of(Quote::doubled) | of(Quote::backslash) | of(Quote::none);
  }
}

Traits Quotings::differences_from(Quoting quoting) const {
  Traits differences = 0;
  for (unsigned rest = bits_; rest != 0; rest &= rest - 1)
    differences |= std::countr_zero(rest) ^ static_cast<Traits>(quoting);
  return differences;
}

std::string name_of(Quoting quoting) {
  if (has(quoting, kEscapes)) return "backslash";
  return has(quoting, kQuotes) ? "double" : "none";
}

}  // namespace keysieve
