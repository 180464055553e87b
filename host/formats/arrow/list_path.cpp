#include "host/formats/arrow/list_path.h"

#include "host/formats/arrow/arrow_schema.h"
#include "host/formats/arrow/value_text.h"
#include "host/records/path_steps.h"

namespace keysieve {
namespace {

// Returns whether any selected value is not null.
// NOLINTNEXTLINE(misc-no-recursion): each call takes a step
bool append_selection(Cell cell, std::span<const PathStep> steps, ByteBuffer& out) {
  cell = follow_steps(cell, steps);
  if (cell.column == nullptr || steps.empty()) {
    append_nested(cell, out);
    return cell.column != nullptr;
  }
  bool has_value = false;
  const auto [first, end] = cell.column->items(cell.at);
  out.push_back('[');
  for (size_t i = first; i < end; ++i) {
    if (i > first) out.push_back(',');
    has_value |= append_selection(cell.column->children()[0].cell(i), steps.subspan(1), out);
  }
  out.push_back(']');
  return has_value;
}

}  // namespace

std::optional<std::vector<PathStep>> resolve_list_path(const ArrowSchema& list,
                                                       std::string_view path) {
  std::vector<PathStep> steps;
  for (const ArrowSchema* schema = &list; !path.empty();) {
    const std::string_view step = pop_step(path);
    if (is_list(*schema)) {
      const std::optional<int64_t> index = parse_index_step(step);
      if (!index && step != kWildcardStep) return std::nullopt;
      steps.push_back(
          {index ? PathStep::Kind::index : PathStep::Kind::wildcard, index.value_or(0)});
      schema = schema->children[0];
      continue;
    }
    const std::vector<size_t> members =
        is_struct(*schema) ? columns_named(get_member_names(*schema), std::string(step))
                           : std::vector<size_t>();
    if (members.size() != 1) return std::nullopt;
    steps.push_back({PathStep::Kind::member, static_cast<int64_t>(members[0])});
    schema = schema->children[members[0]];
  }
  return steps.empty() ? std::nullopt : std::optional(std::move(steps));
}

Cell follow_steps(Cell cell, std::span<const PathStep>& steps) {
  for (; cell.column != nullptr && !steps.empty() && steps[0].kind != PathStep::Kind::wildcard;
       steps = steps.subspan(1)) {
    if (steps[0].kind == PathStep::Kind::member) {
      cell = cell.column->children()[static_cast<size_t>(steps[0].index)].cell(cell.at);
      continue;
    }
    const auto [first, end] = cell.column->items(cell.at);
    const std::optional<size_t> offset = resolve_index(steps[0].index, end - first);
    cell = offset ? cell.column->children()[0].cell(first + *offset) : Cell{};
  }
  return cell;
}

std::optional<Bytes> select_value_text(Cell cell, std::span<const PathStep> steps,
                                       ByteBuffer& scratch) {
  cell = follow_steps(cell, steps);
  if (is_missing(cell)) return std::nullopt;
  if (steps.empty()) return value_text(cell, scratch);
  scratch.clear();
  return append_selection(cell, steps, scratch) ? std::optional(scratch.bytes()) : std::nullopt;
}

}  // namespace keysieve
