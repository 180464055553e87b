// Open files.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "host/io/background_sync.h"
#include "host/runtime/bytes.h"
#include "keysieve/error.h"

namespace keysieve {

class SystemError : public Error {
 public:
  // "cannot ACTION NAME: REASON; ADVICE"
  SystemError(int code, std::string_view action, std::string_view name,
              std::string_view advice = {});
  int code() const { return code_; }

 private:
  int code_;
};

class File {
 public:
  File() = default;
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  // `name` stands for the file in messages, and is the quoted path by default.
  static File open(const std::string& path, int flags, mode_t mode = 0, std::string name = {});
  // Nothing if opening fails with one of the `tolerated` codes.
  static std::optional<File> try_open(const std::string& path, int flags, mode_t mode,
                                      std::initializer_list<int> tolerated, std::string name = {});
  // As open(), for a path that may be a FIFO. Within a StopScope, the wait for its peer can be
  // stopped.
  static File open_stream(const std::string& path, int flags);
  static File standard_input();
  static File standard_output();

  explicit operator bool() const { return descriptor_ >= 0; }
  const std::string& name() const { return name_; }
  void advise_on_failure(std::string advice) { advice_ = std::move(advice); }

  struct stat status() const;
  uint64_t position() const;
  void seek(uint64_t position) const;

  bool wait_readable(std::chrono::milliseconds longest) const;
  // Zero at the end.
  size_t read_some(MutableBytes into) const;
  // Short only at the end.
  size_t read_at(MutableBytes into, uint64_t offset) const;
  void write(Bytes bytes) const;
  void write_at(Bytes bytes, uint64_t offset) const;

  // Leaves less for sync() to wait for. That must follow, and reports any failure.
  void sync_while_writing();
  void sync() const;
  void sync_file_system() const;
  // Reports a delayed write error, which the destructor cannot.
  void close();

  // Waits until the reader of a pipe or socket has taken every byte. False if it leaves before.
  bool await_reader() const;
  bool is_terminal() const;
  // There, a failed write may show only at a sync.
  bool is_on_network() const;
  // By any process. False where the system does not tell, as to any but the file's owner.
  bool is_open_for_writing() const;
  bool has_bytes_of(const File& other) const;

  // Gives the file another's permissions and access lists and, where this user may, its owner.
  void copy_access(const std::string& path, const struct stat& from) const;
  // Names a file that was opened with O_TMPFILE. False if the path is taken.
  bool link_as(const std::string& path) const;
  // An advisory lock, which ends when the file closes or the process dies.
  bool try_lock() const;
  void lock() const;
  // Asks for direct I/O, which needs buffers, offsets and sizes of whole pages. Where the file
  // system refuses it, the page cache serves.
  void bypass_cache() const;
  // Starts to write out a range, and frees the page cache of what has been written.
  void evict(uint64_t offset, uint64_t bytes) const;
  // Starts to read a range into the page cache.
  void prefetch(uint64_t offset, uint64_t bytes) const;
  // Fewer, larger transfers, if this is a pipe.
  void widen_pipe() const;

 private:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  template <class Call>
  auto checked(std::string_view action, Call call) const;
  template <class Call>
  size_t checked_write(Call call) const;

  int descriptor_ = -1;
  mutable pid_t locker_ = 0;
  std::string name_;
  std::string advice_;
  std::unique_ptr<BackgroundSync> background_sync_;
};

inline bool same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// Tells a file again later, and whether it has changed.
struct FileVersion {
  uint64_t device;
  uint64_t inode;
  uint64_t bytes;
  uint64_t modified_ns;

  static FileVersion of(const struct stat& about);
  bool is_of(const struct stat& about) const {
    return device == about.st_dev && inode == about.st_ino;
  }
  bool operator==(const FileVersion&) const = default;
};

uint64_t get_change_time_ns(const struct stat& about);

// CRC-32, as gzip and zlib compute it.
uint32_t checksum(Bytes bytes, uint32_t so_far = 0);

}  // namespace keysieve
