// What a job does with its text files before it reads them in earnest.
#pragma once

#include <stop_token>

#include "host/engine/device_choice.h"
#include "host/records/sources.h"

namespace keysieve {

// From the start of the largest file. The input must be lines in regular, uncompressed files.
Workload estimate_line_workload(const Sources& sources);

// Starts to read the beginning of the input into the page cache.
void prefetch_input(const Sources& sources, const std::stop_token& stop) noexcept;

}  // namespace keysieve
