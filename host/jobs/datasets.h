// The one place where jobs meet the formats.
#pragma once

#include "host/records/dataset.h"

namespace keysieve {

// Throws UsageError for options that don't fit the input's format.
std::unique_ptr<Dataset> open_dataset(Input input, const Resources& resources);
std::unique_ptr<Dataset> make_dataset(Sources sources, const Resources& resources);

// For a job whose keys meet none but the other's, and whose result does not depend on their hashes.
void use_native_key_type(Dataset& dataset, Dataset* other = nullptr);

}  // namespace keysieve
