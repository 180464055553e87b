// Keeps a job from replacing the only copy of records whose keys a seen-set holds back.
#pragma once

#include "host/records/sources.h"
#include "host/seen/manifest.h"

namespace keysieve {

// Throws if the file or directory is there, saying whether its keys were committed.
void validate_replaceable(const Manifest& manifest, const std::string& output);
void validate_not_committed_output(const Manifest& manifest, const std::string& output);

// These throw UsageError for a file in the set's own directory.
void validate_set_is_not_input(const std::string& directory, const Sources& sources);
void validate_set_is_not_output(const std::string& directory, const std::string& output);

}  // namespace keysieve
