// What the CPU and the GPU executor share: they run a query in this process.
#pragma once

#include "host/executors/executor.h"

namespace keysieve {

class LocalExecutor : public Executor {
 public:
  void select(const SelectQuery& query) final;
  Totals count(QueryInput input) final;

  // For a query that has its own callbacks.
  Totals group(const GroupQuery& query, const MatchRule& match_rule = {});
  // Scans the keys. The filter must be one of the engine's backend.
  virtual void insert(KeySequence& keys, Filter& filter) = 0;

 protected:
  explicit LocalExecutor(Engine& engine) : engine_(engine) {}

  virtual Totals group_equal_keys(const GroupQuery& query) = 0;

  Engine& engine_;
};

// Chooses by the engine's backend.
std::unique_ptr<LocalExecutor> make_local_executor(Engine& engine);

}  // namespace keysieve
