// The same work on each backend, from keys in host memory.
#pragma once

#include "keysieve/options.h"

namespace keysieve {

struct BenchRow {
  std::string work;
  double cpu_keys_per_second = 0;
  std::optional<double> gpu_keys_per_second;
  bool identical = true;
};

struct BenchResult {
  std::string cpu;
  std::string gpu;  // its name, or why none is usable
  bool has_gpu = false;
  std::vector<BenchRow> rows;
};

BenchResult compare_backends(uint64_t keys, const Resources& resources = {});

}  // namespace keysieve
