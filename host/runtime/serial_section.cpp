#include "host/runtime/serial_section.h"

namespace keysieve {

[[gnu::weak]] void begin_serial_section(const void* /*owner*/, CallSite /*site*/) {}
[[gnu::weak]] void end_serial_section(const void* /*owner*/) {}
[[gnu::weak]] void begin_shareable_work() {}
[[gnu::weak]] void end_shareable_work() {}

}  // namespace keysieve
