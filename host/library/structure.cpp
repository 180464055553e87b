#include "host/library/structure_core.h"

namespace keysieve {
namespace {

KeyFeeder::Task get_task(Structure::Core& core, Call call, const Keys* keys) {
  if (keys != nullptr) core.check(*keys);
  KeyFeeder::Task task{.result_bytes = call == Call::insert ? 0U : 1U,
                       .updates = call != Call::query,
                       .without_key = call == Call::query ? kNo : kYes};
  core.plan(call, task);
  return task;
}

void feed(Structure::Core& core, Call call, const Keys& keys, std::span<uint8_t> results) {
  const std::unique_lock lock = core.feeder.lock();
  core.feeder.feed(keys, results, get_task(core, call, &keys));
}

std::vector<uint8_t> feed(Structure::Core& core, Call call, const AnyKeys& keys) {
  const std::unique_lock lock = core.feeder.lock();
  return core.feeder.feed(keys, get_task(core, call, std::get_if<Keys>(&keys)));
}

uint8_t feed(Structure::Core& core, Call call, std::string_view key) {
  const std::unique_lock lock = core.feeder.lock();
  if (const std::optional<uint8_t> answer = core.answer_at_once(call, key)) return *answer;
  const std::array<int64_t, 2> offsets{0, std::ssize(key)};
  uint8_t answer = 0;
  core.feeder.feed(text_keys(key, offsets), {&answer, 1}, get_task(core, call, nullptr));
  return answer;
}

}  // namespace

Structure::Structure(std::unique_ptr<Core> core) : core_(std::move(core)) {}
Structure::Structure(Structure&& other) noexcept = default;
Structure& Structure::operator=(Structure&& other) noexcept = default;
Structure::~Structure() {
  if (core_ && core_->is_inherited()) std::ignore = core_.release();
}

const KeySettings& Structure::settings() const { return core_->feeder.settings(); }

void Structure::insert(const Keys& keys) { feed(*core_, Call::insert, keys, {}); }

void Structure::query(const Keys& keys, std::span<uint8_t> matches) const {
  feed(*core_, Call::query, keys, matches);
}
std::vector<uint8_t> Structure::query(const AnyKeys& keys) const {
  return feed(*core_, Call::query, keys);
}
uint8_t Structure::query(std::string_view key) const { return feed(*core_, Call::query, key); }

void Structure::test_and_insert(const Keys& keys, std::span<uint8_t> is_new) {
  feed(*core_, Call::test_and_insert, keys, is_new);
}
std::vector<uint8_t> Structure::test_and_insert(const AnyKeys& keys) {
  return feed(*core_, Call::test_and_insert, keys);
}
bool Structure::test_and_insert(std::string_view key) {
  return feed(*core_, Call::test_and_insert, key) != 0;
}

}  // namespace keysieve
