// --matches: a file with a row for each record that has matched another.
#pragma once

#include "host/records/dataset.h"
#include "host/records/table_writer.h"
#include "host/similarity/near_duplicates.h"

namespace keysieve {

// With an empty path, it does nothing.
class MatchReport {
 public:
  struct Options {
    std::string path;
    bool has_shared_text = false;  // in place of the similarity
    OutputPermissions permissions{};
    // One of these locates the records of the build side.
    RecordInput* other_records = nullptr;
    NearHistory* history = nullptr;
  };

  // Throws UsageError for a path whose extension specifies another format, or that one of the job's
  // outputs has.
  static void validate_path(const std::string& path, const Output& output,
                            const std::string& dropped);
  // Also for the ids.
  static MemoryRequirements add_requirements(const std::string& path, bool reads_ids,
                                             MemoryRequirements requirements);

  MatchReport(Engine& engine, const Sources& sources, RecordInput& records, Options options);

  // Null with an empty path.
  OnMatch get_callback();
  void prepare();
  void commit();

 private:
  void write_match(const Match& match);

  RecordInput& records_;
  Options options_;
  std::optional<ByteWriter> file_;
  std::array<TableColumn, 7> columns_;
  std::unique_ptr<TableWriter> table_;
  std::array<ByteBuffer, 2> ids_;
  std::array<ByteBuffer, 3> repaired_texts_;
};

}  // namespace keysieve
