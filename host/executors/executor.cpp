#include "host/executors/executor.h"

#include <fmt/format.h>

#include "host/executors/cluster/cluster_executor.h"
#include "host/executors/local_executor.h"

namespace keysieve {

std::unique_ptr<Executor> make_executor(Engine& engine, const Resources& resources) {
  if (resources.workers != nullptr) return std::make_unique<ClusterExecutor>(engine, resources);
  return make_local_executor(engine);
}

void validate_distributed_option(const Resources& resources, bool has_option,
                                 std::string_view option) {
  if (resources.workers != nullptr && has_option)
    throw UsageError(
        fmt::format("{} runs on one machine only; run the job without a cluster", option));
}

}  // namespace keysieve
