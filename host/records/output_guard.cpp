#include "host/records/output_guard.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "host/io/paths.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

const Source* source_at(const Sources& sources, const std::string& output) {
  const std::optional<struct stat> about = regular_output_at(output);
  if (!about) return nullptr;
  const auto found = std::ranges::find_if(
      sources.files, [&](const Source& source) { return source.version.is_of(*about); });
  return found == sources.files.end() ? nullptr : &*found;
}

}  // namespace

void fail_as_input(const std::string& input, std::string_view what) {
  throw UsageError(fmt::format("{} would replace or extend the input {}; name another file", what,
                               quote(input)));
}

void validate_output_is_not_input(const Sources& sources, const std::string& path,
                                  std::string_view what) {
  if (const Source* source = source_at(sources, path)) fail_as_input(source->path, what);
}

ReplacedInput::ReplacedInput(const Sources& sources, const std::string& output)
    : output_(output), source_(source_at(sources, output)) {}

void ReplacedInput::validate_not_modified() const {
  if (source_ == nullptr) return;
  const File file = File::open(output_, O_RDONLY);
  const bool has_writer = file.is_open_for_writing();
  if (!has_writer && FileVersion::of(file.status()) == source_->version) return;
  throw Error(fmt::format(
      "{} {}, so replacing it could lose records; stop what writes to it, or name another output",
      file.name(), has_writer ? "is open for writing" : "changed while it was being read"));
}

}  // namespace keysieve
