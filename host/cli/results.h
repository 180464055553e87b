// Results that are figures: as lines of name, tab and value, or as JSON.
#pragma once

#include "host/cli/command_table.h"
#include "host/io/new_file.h"
#include "keysieve/bench.h"
#include "keysieve/jobs.h"
#include "keysieve/seen.h"

namespace keysieve::cli {

// For an output that holds no records. Throws if it is one of the input's files, and else returns
// who may read those.
OutputPermissions check_apart(const std::string& output, const Input& input, std::string_view what);

// These are JSON.
std::string read_task_report(const std::string& command, const Summary& summary);
std::string get_statistics(const FilterInfo& info);

// Made before the job, so that a bad path shows at once.
class ResultOutput {
 public:
  // A name that ends in .json asks for JSON too.
  ResultOutput(const std::string& path, bool json, const OutputPermissions& permissions = {});
  explicit ResultOutput(const Arguments& arguments, const OutputPermissions& permissions = {});

  void write(const Counts& counts);
  void write(const FilterInfo& info);
  void write(const SeenInfo& info);
  void write(const BenchResult& result);
  void write(const SeenUndo& undone);
  void write(const SeenChange& change);
  void write_text(std::string_view text);

  // A report is written before its job commits, and named after.
  void prepare(const std::string& command, const Summary& summary);
  void commit() { file_.commit(Durability::sync_on_replace); }

 private:
  void prepare_text(std::string_view text);
  template <class Fields>
  void write_statistics(const Fields& fields);

  NewFile file_;
  std::string path_;
  bool json_;
  std::function<void(const std::string&)> take_statistics_;
};

}  // namespace keysieve::cli
