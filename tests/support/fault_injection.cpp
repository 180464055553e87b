// Stands in for the calls in wrapped_calls.txt, and makes one of them go wrong.
//
//   KEYSIEVE_TEST_FAULT         a name in kFaults
//   KEYSIEVE_TEST_FAULT_AT      which of the calls that it applies to, from 1
//   KEYSIEVE_TEST_FAULT_MARKER  a file that is made when that call comes
//   KEYSIEVE_TEST_NO_TMPFILE    refuses unnamed files, as NFS and older overlayfs do
#include "tests/support/fault_injection.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <string_view>

// The linker fixes these names.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
extern "C" {
int __real_open(const char* path, int flags, ...);
ssize_t __real_read(int file, void* into, size_t size);
ssize_t __real_pread(int file, void* into, size_t size, off_t offset);
ssize_t __real_write(int file, const void* bytes, size_t size);
ssize_t __real_pwrite(int file, const void* bytes, size_t size, off_t offset);
int __real_close(int file);
int __real_fsync(int file);
int __real_syncfs(int file);
int __real_linkat(int from_directory, const char* from, int to_directory, const char* to,
                  int flags);
int __real_rename(const char* from, const char* to);
int __real_mkdir(const char* path, mode_t mode);
int __real_fchmod(int file, mode_t mode);
int __real_flock(int file, int operation);
void* __real_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset);
void* __real__Znwm(size_t size);
}

namespace {

enum Call : unsigned {
  kRead = 1,
  kWrite = 2,
  kCreate = 4,
  kSync = 8,
  kName = 16,
  kMap = 32,
  kOther = 64,
  kNew = 128,
  kChange = kWrite | kCreate | kSync | kName,
};

// With neither an error nor a signal, the call moves half its bytes.
struct Fault {
  std::string_view name;
  unsigned calls = 0;
  int error = 0;
  int signal = 0;
};

constexpr std::array kFaults{
    Fault{"no-space", kWrite | kCreate, ENOSPC},
    Fault{"io-error", kRead | kWrite | kCreate | kOther, EIO},
    Fault{"short", kRead | kWrite},
    Fault{"sync", kSync, EIO},
    Fault{"rename", kName, EIO},
    Fault{"memory", kMap, ENOMEM},
    Fault{"heap", kNew, ENOMEM},
    Fault{"SIGKILL", kChange, 0, SIGKILL},
    Fault{"SIGTERM", kChange, 0, SIGTERM},
    Fault{"SIGINT", kChange, 0, SIGINT},
    // Holds the program still while a test acts.
    Fault{"stop", kChange | kRead | kOther, 0, SIGSTOP},
};

const char* setting(const char* name) {
  const char* text = secure_getenv(name);
  return text == nullptr ? "" : text;
}

Fault chosen_fault() {
  for (const Fault& fault : kFaults) {
    if (fault.name == setting("KEYSIEVE_TEST_FAULT")) return fault;
  }
  return {};
}

// Returns whether the call fails, with errno set.
bool fails(Call call, size_t* size = nullptr) {
  static const Fault fault = chosen_fault();
  static const uint64_t at = std::strtoull(setting("KEYSIEVE_TEST_FAULT_AT"), nullptr, 10);
  static std::atomic<uint64_t> calls = 0;
  // The option parser allocates a thousand times before any file is touched.
  static std::atomic<bool> started = false;
  if (call != kNew) started = true;
  if (!started || (fault.calls & call) == 0 || ++calls != at) return false;
  keysieve::testing::mark_fault();
  if (fault.signal == SIGSTOP) {
    static_cast<void>(std::raise(SIGSTOP));
  } else if (fault.signal != 0) {
    kill(getpid(), fault.signal);
    usleep(3000);  // lets the signal act here, unless this thread holds it back with a lock
  } else if (fault.error == 0 && size != nullptr) {
    *size -= *size / 2;
  }
  errno = fault.error;
  return fault.error != 0;
}

}  // namespace

void keysieve::testing::mark_fault() {
  __real_close(__real_open(setting("KEYSIEVE_TEST_FAULT_MARKER"), O_CREAT | O_WRONLY, 0600));
}

extern "C" {

int __wrap_open(const char* path, int flags, ...) {
  const bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  const bool creates = unnamed || (flags & O_CREAT) != 0;
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (unnamed && *setting("KEYSIEVE_TEST_NO_TMPFILE") != 0) {
    errno = EOPNOTSUPP;
    return -1;
  }
  return fails(creates ? kCreate : kOther) ? -1 : __real_open(path, flags, mode);
}

ssize_t __wrap_read(int file, void* into, size_t size) {
  return fails(kRead, &size) ? -1 : __real_read(file, into, size);
}

ssize_t __wrap_pread(int file, void* into, size_t size, off_t offset) {
  return fails(kRead, &size) ? -1 : __real_pread(file, into, size, offset);
}

ssize_t __wrap_write(int file, const void* bytes, size_t size) {
  return fails(kWrite, &size) ? -1 : __real_write(file, bytes, size);
}

ssize_t __wrap_pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return fails(kWrite, &size) ? -1 : __real_pwrite(file, bytes, size, offset);
}

// A close that fails still frees the descriptor.
int __wrap_close(int file) { return __real_close(file) < 0 || fails(kOther) ? -1 : 0; }

int __wrap_fsync(int file) { return fails(kSync) ? -1 : __real_fsync(file); }

int __wrap_syncfs(int file) { return fails(kSync) ? -1 : __real_syncfs(file); }

int __wrap_linkat(int from_directory, const char* from, int to_directory, const char* to,
                  int flags) {
  return fails(kName) ? -1 : __real_linkat(from_directory, from, to_directory, to, flags);
}

int __wrap_rename(const char* from, const char* to) {
  return fails(kName) ? -1 : __real_rename(from, to);
}

int __wrap_mkdir(const char* path, mode_t mode) {
  return fails(kCreate) ? -1 : __real_mkdir(path, mode);
}

int __wrap_fchmod(int file, mode_t mode) { return fails(kOther) ? -1 : __real_fchmod(file, mode); }

int __wrap_flock(int file, int operation) {
  return fails(kOther) ? -1 : __real_flock(file, operation);
}

void* __wrap_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) {
  return fails(kMap) ? MAP_FAILED : __real_mmap(address, size, protection, flags, file, offset);
}

// operator new(size_t)
void* __wrap__Znwm(size_t size) {
  if (fails(kNew)) throw std::bad_alloc();
  return __real__Znwm(size);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
