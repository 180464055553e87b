// Lets the interpreter exit while a daemon thread is inside a call.
//
// Before Python 3.14, a thread that asks for the GIL during finalization is ended by pthread_exit,
// which aborts the process as it unwinds C++ frames. Such a thread is suspended instead, as later
// versions do themselves. Running jobs are stopped before static objects are destroyed.
#pragma once

#include <cxxabi.h>

#include <stop_token>

namespace keysieve::python {

void install_exit_handlers();

// Requests a stop once the interpreter has been finalized.
std::stop_token get_exit_token();

[[noreturn]] void suspend_thread();

// For code that may run Python, and so may lose and ask for the GIL.
template <class Call>
auto suspend_on_thread_exit(Call call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    suspend_thread();
  }
}

// The process waits briefly for these before it destroys static objects.
class RunningCall {
 public:
  RunningCall();
  RunningCall(const RunningCall&) = delete;
  RunningCall& operator=(const RunningCall&) = delete;
  ~RunningCall();
};

}  // namespace keysieve::python
