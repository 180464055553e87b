#include "tests/support/serial_time.h"

#include <cstdint>
#include <ctime>
#include <map>

#include "host/runtime/serial_section.h"

namespace keysieve {
namespace {

struct OpenSection {
  CallSite site;
  uint64_t start_nanoseconds = 0;
};

struct SectionTime {
  CallSite site;
  uint64_t nanoseconds = 0;
};

bool is_measuring = false;
thread_local uint64_t shareable_nanoseconds = 0;
thread_local uint64_t shareable_start = 0;
thread_local unsigned shareable_depth = 0;
thread_local std::map<const void*, OpenSection> open_sections;

std::mutex times_mutex;
// By the owner and the line, since a later owner may have the same address.
std::map<std::pair<const void*, int>, SectionTime> section_times;

// Leaves out the shareable work that has ended.
uint64_t get_thread_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec) - shareable_nanoseconds;
}

}  // namespace

void begin_serial_section(const void* owner, CallSite site) {
  if (is_measuring) open_sections[owner] = {site, get_thread_nanoseconds()};
}

void end_serial_section(const void* owner) {
  if (!is_measuring) return;
  const OpenSection section = open_sections.extract(owner).mapped();
  const uint64_t nanoseconds = get_thread_nanoseconds() - section.start_nanoseconds;
  const std::lock_guard lock(times_mutex);
  SectionTime& time = section_times[{owner, section.site.line}];
  time = {section.site, time.nanoseconds + nanoseconds};
}

void begin_shareable_work() {
  if (is_measuring && shareable_depth++ == 0) shareable_start = get_thread_nanoseconds();
}

void end_shareable_work() {
  if (is_measuring && --shareable_depth == 0)
    shareable_nanoseconds += get_thread_nanoseconds() - shareable_start;
}

void testing::start_measuring_serial_time() { is_measuring = true; }

testing::SerialTime testing::get_busiest_serial_section() {
  const std::lock_guard lock(times_mutex);
  SectionTime busiest;
  for (const auto& [key, time] : section_times)
    if (time.nanoseconds > busiest.nanoseconds) busiest = time;
  return {static_cast<double>(busiest.nanoseconds) * 1e-9,
          std::string(busiest.site.file) + ":" + std::to_string(busiest.site.line)};
}

}  // namespace keysieve
