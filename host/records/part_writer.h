// Distributes records to the files of a new directory.
#pragma once

#include <fmt/format.h>

#include "host/engine/batch.h"
#include "host/io/new_file.h"

namespace keysieve {

// A part's file is open only while it is written to, so the limit on open files doesn't matter.
class PartWriter {
 public:
  virtual ~PartWriter() = default;

  // For each batch, with each record's part.
  virtual void write(Batch& batch, std::span<const uint32_t> parts) = 0;
  virtual void prepare() = 0;
  void commit() { directory_.commit(Durability::sync_on_replace); }

 protected:
  PartWriter(const std::string& directory, const OutputPermissions& permissions, uint32_t parts,
             std::string extension)
      : directory_(directory, permissions), extension_(std::move(extension)) {
    for (size_t part = 0; part < parts; ++part) directory_.create(file_name(part)).close();
  }

  void append(size_t part, Bytes bytes) const {
    if (bytes.empty()) return;
    File file = directory_.append_to(file_name(part));
    file.write(bytes);
    file.close();
  }

 private:
  std::string file_name(size_t part) const {
    return fmt::format("part-{:05}.{}", part, extension_);
  }

  NewDirectory directory_;
  std::string extension_;
};

}  // namespace keysieve
