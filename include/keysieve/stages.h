// dedup, count, intersect, subtract and build_filter on several machines that share a file system.
// The library divides the job, and a scheduler of the program's choice runs the tasks.
#pragma once

#include <span>

#include "keysieve/options.h"

namespace keysieve {

enum class Stage { partition, settle, decide, write };

std::string name_of(Stage stage);

struct Task {
  std::string folder;  // of its job, which has all else that it needs
  Stage stage = Stage::partition;
  uint64_t index = 0;
  double share = 1;  // of its stage's work
};

// For Resources::workers. The calls come from the job's own thread. If one throws, the job's
// finished tasks are kept, and the same job goes on from them.
struct Workers {
  // False if the task has met bad input, so that the others may be left out.
  using OnDone = std::function<bool(const Task&)>;

  unsigned threads = 1;     // of all of them
  uint64_t task_bytes = 0;  // of input; 0: by its size and the threads
  // Has each worker call check_worker(directory).
  std::function<void(const std::string& directory)> check;
  // Has some worker call run_task() for each, and returns when all have ended. It may tell of each
  // that has, for the job's progress.
  std::function<void(std::span<const Task>, const OnDone&)> run;
};

// Throws unless this process has the job's version of keysieve, and sees its files.
void check_worker(const std::string& directory);

// A task may run twice, and at once. It throws only if another try, or more memory, may help: bad
// input is for the job to report.
void run_task(const Task& task, const Resources& resources = {});

}  // namespace keysieve
