#include "python/binding/interpreter_exit.h"

#include <Python.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

namespace keysieve::python {
namespace {

std::atomic<int> running_call_count{0};
std::terminate_handler default_terminate_handler = nullptr;

std::stop_source& get_exit_source() {
  static auto* source =
      new std::stop_source;  // threads may use it while static objects are destroyed
  return *source;
}

// A call whose thread has been suspended never ends, so the wait has a timeout.
void stop_running_calls() {
  get_exit_source().request_stop();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (running_call_count > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

// pthread_exit calls this from nanobind's GIL guards, which are noexcept. The module has its own
// copy of the C++ runtime, so the handler applies to no other code.
void handle_termination() {
  if (Py_IsInitialized() == 0 && gettid() != getpid()) suspend_thread();
  default_terminate_handler();
}

}  // namespace

void install_exit_handlers() {
  get_exit_source();
  default_terminate_handler = std::set_terminate(handle_termination);
  pthread_atfork(nullptr, nullptr, [] { running_call_count = 0; });
  Py_AtExit(stop_running_calls);
}

std::stop_token get_exit_token() { return get_exit_source().get_token(); }

void suspend_thread() {
  for (;;) pause();
}

RunningCall::RunningCall() { ++running_call_count; }

RunningCall::~RunningCall() { --running_call_count; }

}  // namespace keysieve::python
