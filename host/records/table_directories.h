// Recognizes the directories of table formats whose log decides which files are current. Reading
// all their files would bring back deleted rows and old values.
#pragma once

#include <string>

namespace keysieve {

// For an entry of a directory that is being listed. Throws Error if `name` is a table's log.
void validate_directory_entry(const std::string& directory, const std::string& name);

// For a directory that is named as an input. Throws Error if it holds data files of an enclosing
// table.
void validate_not_within_table(const std::string& directory);

}  // namespace keysieve
