// An output is what its name says, or is refused.
#pragma once

#include "keysieve/options.h"

namespace keysieve {

// Throws UsageError. Any name but a foreign one or Parquet's fits `Format::by_extension`.
void check_output_name(const std::string& path, Format content, std::string_view description);

}  // namespace keysieve
