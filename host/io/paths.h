// Operations on names.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace keysieve {

std::string get_parent(const std::string& path);
std::string get_last_part(const std::string& path);

// Follows links. Nothing if no such file exists.
std::optional<struct stat> get_file_status(const std::string& path);
// An empty path or "-".
bool is_standard_output(const std::string& path);
// The regular file that an output would replace or be added to.
std::optional<struct stat> regular_output_at(const std::string& path);
bool same_output_file(const std::string& path, const std::string& other);
void require_writable(const std::string& path);
// Where a chain of symbolic links ends, even if nothing is there yet. A chain that reaches an open
// descriptor, as /dev/stdout does, stops at it.
std::string follow_links(std::string path);
bool names_a_descriptor(const std::string& path);
// Whether writing a file at `path` would replace `other`, or land inside it. Neither need exist.
bool is_same_location(const std::string& path, const std::string& other);

// POSIX access control lists, as Linux keeps them.
inline constexpr const char* kAccessList = "system.posix_acl_access";
inline constexpr const char* kDefaultAccessList = "system.posix_acl_default";
// Empty if there is none.
std::string get_attribute(const std::string& path, const char* name);

void for_each_name(const std::string& directory,
                   const std::function<void(const std::string&)>& visit);
std::vector<std::string> names_in(const std::string& directory);
bool is_empty_directory(const std::string& directory);
// False if it is there already.
bool make_directory(const std::string& path, mode_t mode = 0777);
void rename_path(const std::string& from, const std::string& to);
void remove_quietly(const std::string& path) noexcept;
void sync_directory(const std::string& path);

}  // namespace keysieve
