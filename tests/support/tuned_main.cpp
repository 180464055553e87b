// The program, with test settings from the environment.
#include <cstdlib>
#include <fstream>

#include "host/cli/program.h"
#include "host/engine/plan.h"
#include "tests/support/fault_injection.h"
#include "tests/support/null_device.h"
#include "tests/support/serial_time.h"
#include "tests/support/simulated_device.h"
#include "tests/support/tuning_override.h"

namespace {

uint64_t number_in(const char* name, uint64_t otherwise = 0) {
  const char* text = secure_getenv(name);
  return text == nullptr ? otherwise : std::strtoull(text, nullptr, 10);
}

}  // namespace

int main(int count, char** words) {
  keysieve::Tuning tuning{number_in("KEYSIEVE_TEST_BLOCK_BYTES"),
                          number_in("KEYSIEVE_TEST_STRUCTURE_BYTES")};
  if (const uint64_t records = number_in("KEYSIEVE_TEST_TABLE_RECORDS"))
    tuning.table_records = records;
  if (number_in("KEYSIEVE_TEST_SIMULATED") != 0) {
    keysieve::testing::Simulation simulation;
    simulation.allocations = number_in("KEYSIEVE_TEST_DEVICE_ALLOCATIONS", UINT64_MAX);
    simulation.failing_call = number_in("KEYSIEVE_TEST_DEVICE_FAULT");
    simulation.on_fault = keysieve::testing::mark_fault;
    // The unit tests sweep faults through the known-answer tests.
    simulation.is_verified = simulation.failing_call != 0 || simulation.allocations != UINT64_MAX;
    tuning.device = keysieve::testing::make_simulated_device(simulation);
  }
  if (number_in("KEYSIEVE_TEST_NULL_DEVICE") != 0)
    tuning.device = keysieve::testing::make_null_device();
  const char* serial_time_file = secure_getenv("KEYSIEVE_TEST_SERIAL_TIME");
  if (serial_time_file != nullptr) keysieve::testing::start_measuring_serial_time();
  const keysieve::TuningOverride tuned(tuning);
  const int status = keysieve::cli::run_program({words + 1, words + count});
  if (serial_time_file != nullptr) {
    const keysieve::testing::SerialTime busiest = keysieve::testing::get_busiest_serial_section();
    std::ofstream(serial_time_file) << busiest.seconds << ' ' << busiest.site << '\n';
  }
  return status;
}
