#include "host/library/key_feeder.h"
#include "keysieve/structures.h"

namespace keysieve {

struct Digester::State {
  State(Digest requested, const Resources& resources)
      : digest(requested),
        feeder(resources, {.extra_bytes_per_record = digest_bytes(requested)}, {}) {}

  KeyFeeder::Task task() const {
    return {.result_bytes = digest_bytes(digest),
            .work = [this](Batch& batch) { return batch.keys->digests(digest); }};
  }

  Digest digest;
  KeyFeeder feeder;
};

Digester::Digester(Digest digest, const Resources& resources)
    : state_(std::make_unique<State>(digest, resources)) {}
Digester::Digester(Digester&& other) noexcept = default;
Digester& Digester::operator=(Digester&& other) noexcept = default;
Digester::~Digester() = default;

void Digester::digest(const Keys& keys, std::span<uint8_t> out) const {
  const std::unique_lock lock = state_->feeder.lock();
  state_->feeder.feed(keys, out, state_->task());
}

std::vector<uint8_t> Digester::digest(const AnyKeys& keys) const {
  struct Digested {
    ByteBuffer digests;
  };
  KeyFeeder::Task task = state_->task();
  if (std::holds_alternative<Rows>(keys)) {
    task.on_keys = [&](Batch& batch, size_t first_key_index) {
      ByteBuffer& all = batch.scratch<Digested>().digests;
      all.truncate(first_key_index * task.result_bytes);
      all.append(
          Bytes(batch.keys->digests(state_->digest), batch.keys->size() * task.result_bytes));
    };
    task.work = [](Batch& batch) { return batch.scratch<Digested>().digests.data(); };
  }
  const std::unique_lock lock = state_->feeder.lock();
  return state_->feeder.feed(keys, task);
}

}  // namespace keysieve
