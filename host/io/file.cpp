#include "host/io/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <isa-l/crc.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <system_error>
#include <vector>

#include "host/io/paths.h"
#include "host/runtime/stop_scope.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

constexpr int kStopPollMilliseconds = 20;

bool wait_for(int descriptor, short event, int milliseconds) {
  pollfd requested{descriptor, event, 0};
  return poll(&requested, 1, milliseconds) > 0;
}

// The parent process may have left a standard stream non-blocking.
template <class Call>
ssize_t blocking(int descriptor, short event, Call call) {
  ssize_t result = call();
  for (; result < 0 && errno == EAGAIN; result = call()) wait_for(descriptor, event, -1);
  return result;
}

uint64_t to_nanoseconds(timespec time) {
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

// Waits until a pipe or socket is writable, and returns a size that write() takes without blocking.
size_t wait_for_pipe_capacity(int descriptor) {
  while (!wait_for(descriptor, POLLOUT, kStopPollMilliseconds)) StopScope::throw_if_stopped();
  int unread_bytes = 0;
  ioctl(descriptor, FIONREAD, &unread_bytes);
  // In the worst case, the pages of the unread bytes are half full.
  const int64_t free_bytes =
      fcntl(descriptor, F_GETPIPE_SZ) - 2 * (int64_t{unread_bytes} + PIPE_BUF);
  return static_cast<size_t>(std::max<int64_t>(free_bytes, PIPE_BUF));
}

}  // namespace

SystemError::SystemError(int code, std::string_view action, std::string_view name,
                         std::string_view advice)
    : Error(fmt::format("cannot {} {}: {}{}{}", action, name, std::generic_category().message(code),
                        advice.empty() ? "" : "; ", advice)),
      code_(code) {}

template <class Call>
auto File::checked(std::string_view action, Call call) const {
  const auto result = TEMP_FAILURE_RETRY(call());
  if (result < 0) throw SystemError(errno, action, name_, advice_);
  return static_cast<size_t>(result);
}

template <class Call>
size_t File::checked_write(Call call) const {
  const size_t count = checked("write", call);
  if (background_sync_) background_sync_->note_written(count);
  return count;
}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(locker_, other.locker_);
  name_.swap(other.name_);
  advice_.swap(other.advice_);
  background_sync_.swap(other.background_sync_);
  return *this;
}

File::~File() {
  background_sync_.reset();
  // A forked child's copy of the descriptor would keep the lock.
  if (locker_ != 0 && locker_ == getpid()) flock(descriptor_, LOCK_UN);
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::optional<File> File::try_open(const std::string& path, int flags, mode_t mode,
                                   std::initializer_list<int> tolerated, std::string name) {
  if (name.empty()) name = quote(path);
  const auto descriptor = TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (descriptor >= 0) return File(static_cast<int>(descriptor), std::move(name));
  if (std::ranges::contains(tolerated, errno)) return std::nullopt;
  throw SystemError(errno, (flags & O_ACCMODE) == O_RDONLY ? "read" : "write", name);
}

File File::open(const std::string& path, int flags, mode_t mode, std::string name) {
  return *try_open(path, flags, mode, {}, std::move(name));
}

File File::open_stream(const std::string& path, int flags) {
  const std::optional<struct stat> about =
      StopScope::is_active() ? get_file_status(path) : std::nullopt;
  if (!about || !S_ISFIFO(about->st_mode)) return open(path, flags);
  // A reader opens at once, and its poll() waits for a writer. A writer gets ENXIO until there is a
  // reader.
  for (;; poll(nullptr, 0, kStopPollMilliseconds)) {
    if (std::optional<File> file = try_open(path, flags | O_NONBLOCK, 0, {ENXIO}))
      return std::move(*file);
    StopScope::throw_if_stopped();
  }
}

File File::standard_input() { return {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3), "standard input"}; }

File File::standard_output() {
  return {fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "standard output"};
}

struct stat File::status() const {
  struct stat about{};
  checked("examine", [&] { return fstat(descriptor_, &about); });
  return about;
}

uint64_t File::position() const {
  return checked("read", [&] { return lseek(descriptor_, 0, SEEK_CUR); });
}

void File::seek(uint64_t position) const {
  checked("read", [&] { return lseek(descriptor_, static_cast<off_t>(position), SEEK_SET); });
}

bool File::wait_readable(std::chrono::milliseconds longest) const {
  return wait_for(descriptor_, POLLIN, static_cast<int>(longest.count()));
}

size_t File::read_some(MutableBytes into) const {
  return checked("read", [&] {
    return blocking(descriptor_, POLLIN,
                    [&] { return read(descriptor_, into.data(), into.size()); });
  });
}

size_t File::read_at(MutableBytes into, uint64_t offset) const {
  size_t done = 0;
  while (done < into.size()) {
    const size_t count = checked("read", [&] {
      return pread(descriptor_, into.data() + done, into.size() - done,
                   static_cast<off_t>(offset + done));
    });
    if (count == 0) break;
    done += count;
  }
  return done;
}

void File::write(Bytes bytes) const {
  const mode_t mode = StopScope::is_active() && !bytes.empty() ? status().st_mode : 0;
  const bool is_stoppable_pipe = S_ISFIFO(mode) || S_ISSOCK(mode);
  while (!bytes.empty()) {
    const size_t size =
        std::min(bytes.size(), is_stoppable_pipe ? wait_for_pipe_capacity(descriptor_) : SIZE_MAX);
    bytes = bytes.subspan(checked_write([&] {
      return blocking(descriptor_, POLLOUT,
                      [&] { return ::write(descriptor_, bytes.data(), size); });
    }));
  }
}

void File::write_at(Bytes bytes, uint64_t offset) const {
  for (size_t done = 0; done < bytes.size();) {
    done += checked_write([&] {
      return pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                    static_cast<off_t>(offset + done));
    });
  }
}

void File::sync_while_writing() {
  background_sync_ = std::make_unique<BackgroundSync>(
      [descriptor = descriptor_] { return TEMP_FAILURE_RETRY(fsync(descriptor)) < 0 ? errno : 0; });
}

void File::sync() const {
  if (const int code = background_sync_ ? background_sync_->stop() : 0; code != 0)
    throw SystemError(code, "save", name_, advice_);
  checked("save", [&] { return fsync(descriptor_); });
}

void File::sync_file_system() const {
  checked("save", [&] { return syncfs(descriptor_); });
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) < 0 && errno != EINTR) {
    throw SystemError(errno, "write", name_, advice_);
  }
}

bool File::await_reader() const {
  const mode_t kind = status().st_mode;
  if (!S_ISFIFO(kind) && !S_ISSOCK(kind)) return true;
  // No event says that a pipe is empty.
  constexpr long kLongestPauseNs = 20'000'000;
  for (timespec pause{0, 0};;
       pause.tv_nsec = std::min(2 * pause.tv_nsec + 20'000, kLongestPauseNs)) {
    StopScope::throw_if_stopped();
    pollfd reader{descriptor_, 0, 0};
    const bool has_left = ppoll(&reader, 1, &pause, nullptr) > 0;
    int unread = 0;
    checked("examine",
            [&] { return ioctl(descriptor_, S_ISFIFO(kind) ? FIONREAD : TIOCOUTQ, &unread); });
    if (unread > 0 && !has_left) continue;
    // A socket's queue is emptied when its reader leaves, which then sets an error.
    if (S_ISFIFO(kind) || unread > 0) return unread == 0;
    return poll(&reader, 1, 0) <= 0 || (reader.revents & POLLERR) == 0;
  }
}

bool File::is_terminal() const { return isatty(descriptor_) != 0; }

bool File::is_on_network() const {
  // NFS, SMB, CIFS, SMB2, FUSE, Ceph, 9P, Lustre, GPFS, BeeGFS and two kinds of AFS.
  constexpr std::array<uint32_t, 12> kKinds{0x6969,     0x517b,     0xff534d42, 0xfe534d42,
                                            0x65735546, 0x00c36400, 0x01021997, 0x0bd00bd0,
                                            0x47504653, 0x19830326, 0x5346414f, 0x6b414653};
  struct statfs about{};
  checked("examine", [&] { return fstatfs(descriptor_, &about); });
  return std::ranges::contains(kKinds, static_cast<uint32_t>(about.f_type));
}

// A read lease is refused while the file has a writer, and on a network for other reasons too.
bool File::is_open_for_writing() const {
  if (is_on_network()) return false;
  fcntl(descriptor_, F_SETSIG, SIGURG);  // the usual signal of a broken lease would end the process
  if (fcntl(descriptor_, F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  fcntl(descriptor_, F_SETLEASE, F_UNLCK);
  return false;
}

bool File::has_bytes_of(const File& other) const {
  const auto size = static_cast<uint64_t>(status().st_size);
  if (size != static_cast<uint64_t>(other.status().st_size)) return false;
  std::vector<uint8_t> own(64 * kKiB);
  std::vector<uint8_t> theirs(own.size());
  for (uint64_t at = 0; at < size; at += own.size()) {
    if (read_at(own, at) != other.read_at(theirs, at) || own != theirs) return false;
  }
  return true;
}

void File::copy_access(const std::string& path, const struct stat& from) const {
  const bool same_group = fchown(descriptor_, from.st_uid, from.st_gid) == 0 ||
                          fchown(descriptor_, static_cast<uid_t>(-1), from.st_gid) == 0;
  // Another group must not gain the old one's rights.
  mode_t mode = from.st_mode & (same_group ? 0777U : 0707U);
  for (const char* name : {kAccessList, kDefaultAccessList}) {
    if (name == kDefaultAccessList && !S_ISDIR(from.st_mode)) break;
    const std::string list = get_attribute(path, name);
    if (!list.empty() && same_group &&
        fsetxattr(descriptor_, name, list.data(), list.size(), 0) == 0)
      continue;
    // Without its list, the file is closed to all whom that may have kept out.
    if (!list.empty()) mode &= 0700U;
    checked("set the permissions of", [&] {
      return fremovexattr(descriptor_, name) == 0 || errno == ENODATA || errno == EOPNOTSUPP ? 0
                                                                                             : -1;
    });
  }
  const mode_t now = status().st_mode;
  if ((now & 0777U) == mode) return;
  checked("set the permissions of", [&] { return fchmod(descriptor_, mode | (now & S_ISGID)); });
}

bool File::link_as(const std::string& path) const {
  const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
  if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  if (errno == EEXIST) return false;
  throw SystemError(errno, "write", name_, advice_);
}

bool File::try_lock() const {
  locker_ = getpid();
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  throw SystemError(errno, "lock", name_);
}

void File::lock() const {
  locker_ = getpid();
  checked("lock", [&] { return flock(descriptor_, LOCK_EX); });
}

void File::bypass_cache() const { fcntl(descriptor_, F_SETFL, O_DIRECT); }

void File::evict(uint64_t offset, uint64_t bytes) const {
  posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(bytes),
                POSIX_FADV_DONTNEED);
}

void File::prefetch(uint64_t offset, uint64_t bytes) const {
  posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(bytes),
                POSIX_FADV_WILLNEED);
}

void File::widen_pipe() const { fcntl(descriptor_, F_SETPIPE_SZ, static_cast<int>(kMiB)); }

FileVersion FileVersion::of(const struct stat& about) {
  return {about.st_dev, about.st_ino, static_cast<uint64_t>(about.st_size),
          to_nanoseconds(about.st_mtim)};
}

uint64_t get_change_time_ns(const struct stat& about) { return to_nanoseconds(about.st_ctim); }

uint32_t checksum(Bytes bytes, uint32_t so_far) {
  return crc32_gzip_refl(so_far, bytes.data(), bytes.size());
}

}  // namespace keysieve
