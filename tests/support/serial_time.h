// Measures the processor time of the sections that host/runtime/serial_section.h annotates.
#pragma once

#include <string>

namespace keysieve::testing {

struct SerialTime {
  double seconds = 0;
  std::string site;
};

// Before any thread starts.
void start_measuring_serial_time();
SerialTime get_busiest_serial_section();

}  // namespace keysieve::testing
