// Annotates the code that only one thread can run at a time, since the busiest such section bounds
// the speedup from more cores. The library's annotations do nothing. The scaling benchmark links
// definitions that measure.
#pragma once

#include <mutex>

namespace keysieve {

// As a default argument, it has the file and line of the call.
struct CallSite {
  explicit CallSite(const char* file_name = __builtin_FILE(), int line_number = __builtin_LINE())
      : file(file_name), line(line_number) {}

  const char* file;
  int line;
};

// `owner` identifies the lock or the ordered section.
void begin_serial_section(const void* owner, CallSite site = CallSite());
void end_serial_section(const void* owner);
// Around work within a serial section that an idle thread could have done.
void begin_shareable_work();
void end_shareable_work();

class SerialScope {
 public:
  explicit SerialScope(const void* owner, CallSite site = CallSite()) : owner_(owner) {
    begin_serial_section(owner, site);
  }
  SerialScope(const SerialScope&) = delete;
  SerialScope& operator=(const SerialScope&) = delete;
  ~SerialScope() { end_serial_section(owner_); }

 private:
  const void* owner_;
};

class ShareableScope {
 public:
  ShareableScope() { begin_shareable_work(); }
  ShareableScope(const ShareableScope&) = delete;
  ShareableScope& operator=(const ShareableScope&) = delete;
  ~ShareableScope() { end_shareable_work(); }
};

class AnnotatedMutex {
 public:
  explicit AnnotatedMutex(CallSite site = CallSite()) : site_(site) {}

  void lock() {
    mutex_.lock();
    begin_serial_section(this, site_);
  }
  void unlock() {
    end_serial_section(this);
    mutex_.unlock();
  }

 private:
  std::mutex mutex_;
  CallSite site_;
};

}  // namespace keysieve
