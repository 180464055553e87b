// The last step of every job.
#pragma once

#include <chrono>

#include "keysieve/error.h"
#include "keysieve/options.h"

namespace keysieve {

// The outputs are prepared, so that commit() has only to name them.
template <class Commit>
Summary commit_job(const Resources& resources, Summary summary, Commit commit) {
  const auto start = std::chrono::steady_clock::now();
  if (resources.stop.stop_requested()) throw Stopped();
  if (resources.before_commit) resources.before_commit(summary);
  commit();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  summary.seconds += time.count();
  summary.phase_seconds.writing += time.count();
  return summary;
}

}  // namespace keysieve
