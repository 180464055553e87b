// The steps of a dotted path from a list on: `messages.-1.content` and `messages.*.content`.
#pragma once

#include <optional>
#include <vector>

#include "host/formats/arrow/column.h"

namespace keysieve {

struct PathStep {
  enum class Kind : uint8_t { member, index, wildcard };

  Kind kind;
  int64_t
      index;  // of a struct's member, or of a list's element; a negative one counts from the end
};

// Nothing unless `path` fits the type of `list`.
std::optional<std::vector<PathStep>> resolve_list_path(const ArrowSchema& list,
                                                       std::string_view path);

// Takes the steps before the first wildcard from `steps`, and returns the cell that they lead to.
Cell follow_steps(Cell cell, std::span<const PathStep>& steps);

// Returns the text of the value at `steps`, or nothing if that is missing. A wildcard gives a list
// with an element for each one that it selects, unless all those are null.
std::optional<Bytes> select_value_text(Cell cell, std::span<const PathStep> steps,
                                       ByteBuffer& scratch);

}  // namespace keysieve
