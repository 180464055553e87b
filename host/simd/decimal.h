// Decimal text to integers.
#pragma once

#include "host/simd/instruction_set.h"
#include "kernels/keys.h"

namespace keysieve {

enum class DecimalError { none, not_a_number, out_of_range };

struct DecimalResult {
  size_t parsed;  // the index of the faulty line, if there is one
  DecimalError fault;
};

// Reads lines of an optional sign and digits into `out`, an array of 4- or 8-byte integers. The
// text needs kPadding readable bytes before it too.
DecimalResult parse_decimals(InstructionSet set, TextKeys lines, size_t count, uint32_t width,
                             bool is_signed, void* out);

}  // namespace keysieve
