// Runs the engine without the GIL, and brings its results and failures back.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <future>

#include "host/cli/command_table.h"
#include "host/runtime/stop_scope.h"
#include "python/binding/interpreter_exit.h"

namespace keysieve::python {

namespace nb = nanobind;

// Each is an option's long name, and its value.
using OptionArguments = std::vector<std::pair<std::string, nb::bytes>>;
using ByteArray = nb::ndarray<nb::numpy, uint8_t>;

std::string get_string(const nb::bytes& bytes);
std::vector<std::string> get_strings(const std::vector<nb::bytes>& all);
ByteArray get_array(std::vector<uint8_t> bytes);

const cli::Command& command_named(std::string_view name);
// As the command would take them.
cli::Arguments get_arguments(const cli::Command& command, const OptionArguments& given);

// Makes the exception that is being handled Python's.
void raise_current();

template <class Work>
auto run_without_gil(Work work) {
  const nb::gil_scoped_release released;
  const RunningCall running;
  return work();
}

// Python handles signals only on its main thread, so the work goes to another.
template <class Work>
auto interruptibly(const std::stop_source& stop, Work work) {
  const std::stop_callback stop_at_exit(get_exit_token(), [&] { stop.request_stop(); });
  auto result = std::async(std::launch::async, [&, token = stop.get_token()] {
    const RunningCall running;
    const StopScope stop_scope(token);
    return work();
  });
  const auto is_ready = [&] {
    const nb::gil_scoped_release released;
    return result.wait_for(std::chrono::milliseconds(30)) == std::future_status::ready;
  };
  while (!is_ready()) {
    if (PyErr_CheckSignals() == 0) continue;
    const nb::python_error interrupt;
    stop.request_stop();
    while (!is_ready()) {
    }
    throw nb::python_error(interrupt);
  }
  return result.get();
}

void bind_jobs(nb::module_& module);
void bind_keys(nb::module_& module);
void bind_structures(nb::module_& module);

}  // namespace keysieve::python
