// The files of a seen-set's directory. Readers see one commit or the next; writers run one at a
// time.
#pragma once

#include <deque>

#include "host/seen/run_reader.h"
#include "keysieve/seen.h"

namespace keysieve {

// A commit of the set, with its files held open.
struct SeenSnapshot {
  explicit SeenSnapshot(const std::string& directory);

  // Of an exact set.
  std::vector<OpenRun> runs() const;

  Manifest manifest;
  std::deque<File> files;
};

SeenInfo get_info(const Manifest& manifest);

Date current_date();
// Keys with no later date have expired.
Date compute_cutoff(std::optional<Lifetime> lifetime, Date now);

// Waits for any other writer. If there is no set, it makes this empty one, and says whether it did.
std::pair<File, bool> lock_or_create(const std::string& directory, const Manifest& empty,
                                     const Resources& resources);

// What an exact set and an index of near-duplicates share: the lock, the manifest and the commit.
class SeenDirectory {
 public:
  enum class Access { read, write };

  // A writer makes the set if it is absent, and waits for any other writer.
  SeenDirectory(std::string directory, const KeySettings& settings, Access access,
                const Resources& resources, HashKey key_if_new);
  SeenDirectory(const SeenDirectory&) = delete;
  SeenDirectory& operator=(const SeenDirectory&) = delete;
  virtual ~SeenDirectory() = default;

  // As last committed.
  const Manifest& manifest() const { return manifest_; }
  HashKey hash_key() const { return manifest_.hash_key; }
  const std::shared_ptr<ColumnOrders>& column_orders() const { return columns_; }

  // Everything that needs much space. The directory's set is unchanged until commit().
  virtual void prepare() {}
  // The output may be standard output.
  void commit(const std::optional<std::string>& output);
  // In place of those two.
  void undo();

 protected:
  struct Change {
    uint64_t keys;  // that the set then holds
    bool can_undo;
  };
  // Gives the prepared runs their names, and lists them in `next`. Nothing if the set is unchanged.
  virtual std::optional<Change> commit_runs(Manifest& /*next*/) { return std::nullopt; }

  bool is_writer() const { return static_cast<bool>(lock_); }

  std::string directory_;
  Manifest manifest_;
  std::deque<File> run_files_;  // as the manifest listed them at the start

 private:
  void publish(const std::function<Manifest()>& make);
  void remove_stale_files() const noexcept;

  File lock_;
  std::shared_ptr<ColumnOrders> columns_ = std::make_shared<ColumnOrders>();
};

}  // namespace keysieve
