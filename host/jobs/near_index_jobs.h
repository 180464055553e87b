// `seen add` and `seen query` for an index of near-duplicates.
#pragma once

#include "keysieve/seen.h"

namespace keysieve {

// Throws UsageError unless an index can have these options.
void validate_near_index_options(const Near& near, const KeySettings& settings);

Summary add_to_near_index(const std::string& path, const Input& input, const Near& near,
                          std::optional<Lifetime> expire, const Resources& resources);
Summary query_near_index(const std::string& path, const Input& input, const Near& near,
                         const SeenQuery& query, const Resources& resources);

}  // namespace keysieve
