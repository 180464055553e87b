// What a filter or a set does with the chunks that its feeder brings.
#pragma once

#include "host/library/key_feeder.h"
#include "keysieve/structures.h"

namespace keysieve {

enum class Call { insert, query, test_and_insert };

struct Structure::Core {
  Core(const Resources& resources, const MemoryRequirements& requirements,
       const KeySettings& settings)
      : feeder(resources, requirements, settings) {}
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  virtual ~Core() = default;

  // These run under the feeder's lock. The first fills in the work.
  virtual void plan(Call call, KeyFeeder::Task& task) = 0;
  // A short cut for one plain key.
  virtual std::optional<uint8_t> answer_at_once(Call /*call*/, std::string_view /*key*/) {
    return std::nullopt;
  }
  // In a forked child: whether the files that it would change or remove are the parent's.
  virtual bool is_inherited() const { return false; }
  virtual void check(const Keys& /*keys*/) const {}

  KeyFeeder feeder;
};

}  // namespace keysieve
