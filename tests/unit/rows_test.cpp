// Keys that come as Arrow streams, and the set that stays open.
#include <map>
#include <set>

#include "host/backend/gpu/device_array.h"
#include "keysieve/jobs.h"
#include "keysieve/structures.h"
#include "tests/support/backend_test.h"
#include "tests/support/samples.h"

namespace keysieve::testing {
namespace {

using Mask = std::vector<uint8_t>;
using Texts = std::vector<std::optional<std::string>>;

// In chunks of several sizes, with no padding.
class TextStream {
 public:
  explicit TextStream(const Texts& texts)
      : validity_(texts.size() / 8 + 1), size_(std::ssize(texts)) {
    for (size_t i = 0; i < texts.size(); ++i) {
      if (texts[i]) validity_[i / 8] |= static_cast<uint8_t>(1 << i % 8);
      text_.append_range(texts[i].value_or(""));
      offsets_.push_back(static_cast<int32_t>(text_.size()));
    }
    text_.shrink_to_fit();
    buffers_ = {validity_.data(), offsets_.data(), text_.data()};
  }

  Rows rows() { return {&stream_}; }

 private:
  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    auto& self = *static_cast<TextStream*>(stream->private_data);
    const int64_t count = std::min(self.next_ / 2 + 1, self.size_ - self.next_);
    const int64_t nulls = self.next_ + count > self.size_ / 2 ? -1 : 0;
    *out = {count, nulls, self.next_, 3, 0, self.buffers_.data()};
    if (count > 0) out->release = [](ArrowArray* array) { array->release = nullptr; };
    self.next_ += count;
    return 0;
  }

  std::vector<uint8_t> validity_;
  std::vector<int32_t> offsets_{0};
  std::vector<char> text_;
  std::array<const void*, 3> buffers_{};
  int64_t size_;
  int64_t next_ = 0;
  ArrowArrayStream stream_{[](ArrowArrayStream*, ArrowSchema* out) {
                             *out = {"u"};
                             return 0;
                           },
                           get_next, nullptr, [](ArrowArrayStream*) {}, this};
};

// Only the later chunks have nulls, so the earlier ones are read in place.
Texts random_texts(uint64_t seed, size_t count) {
  Random random = seeded(seed);
  Texts texts(count);
  for (size_t i = 0; i < count; ++i) {
    const uint64_t number = random() % count;
    if (i <= count / 2 || number % 50 != 0)
      texts[i] = std::string(number % 97 == 0 ? 3000 : number % 60, 'x') + std::to_string(number);
  }
  return texts;
}

TEST_P(OnBackend, DuplicatedIsALoopOverTheRows) {
  const Texts texts = random_texts(1, quick() ? 4000 : 30'000);
  std::map<std::string, std::vector<size_t>> rows;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (texts[i]) rows[*texts[i]].push_back(i);
  }
  for (const Keep keep : {Keep::first, Keep::last, Keep::none}) {
    Mask expected(texts.size());
    for (const auto& [key, own] : rows) {
      for (const size_t row : own) expected[row] = own.size() > 1;
      if (keep != Keep::none) expected[keep == Keep::first ? own.front() : own.back()] = 0;
    }
    for (const size_t table_bytes : {0, 40'000}) {
      TextStream stream(texts);
      EXPECT_TRUE(duplicated(stream.rows(), {keep}, resources(3, 20'000, table_bytes)) == expected);
    }
  }
}

TEST_P(OnBackend, ASeenSetIsALoopAcrossFlushesAndCommits) {
  std::set<std::string> held;
  SeenSet seen(path("set"), {}, resources(3, 8000, 100'000));
  for (uint64_t round = 0; round < 7; ++round) {
    const Texts texts = random_texts(round, 3000);
    const bool removes = round % 3 == 1;
    Mask present;
    for (const auto& text : texts) present.push_back(text && held.contains(*text));
    EXPECT_TRUE(seen.query(TextStream(texts).rows()) == present);
    Mask changes;
    for (const auto& text : texts)
      changes.push_back(!text     ? !removes
                        : removes ? held.erase(*text) > 0
                                  : held.insert(*text).second);
    TextStream stream(texts);
    EXPECT_TRUE((removes ? seen.remove(stream.rows()) : seen.test_and_insert(stream.rows())) ==
                changes);
    EXPECT_EQ(seen.size(), held.size());
    if (round % 2 == 1) continue;
    seen.commit();
    EXPECT_EQ(check_seen(path("set")).keys, held.size());
  }
}

TEST_P(OnBackend, RowsAndSingleKeysMeetTheSameFilter) {
  BloomFilter filter({1000, 1e-9}, {.url = true}, resources());
  const Texts urls{"HTTP://A/?b=&a=", std::nullopt, "http://a:80/?a=&b=#c"};
  EXPECT_EQ(filter.test_and_insert(TextStream(urls).rows()), (Mask{1, 1, 0}));
  EXPECT_EQ(filter.query("http://a?a=&b="), 1);
  EXPECT_TRUE(filter.test_and_insert("http://a"));
  const Mask digests =
      Digester(Digest::md5, resources()).digest(TextStream({"", std::nullopt}).rows());
  EXPECT_EQ((Mask{digests.at(0), digests.at(15), digests.at(31)}), (Mask{0xd4, 0x7e, 0}));
}

TEST_P(OnBackend, DeviceKeysWaitForTheirEventAndAnswerOnTheHost) {
  Device* device = tuning().device.get();
  if (device == nullptr) return;
  const std::vector<uint64_t> values{5, 6, 5};
  const DeviceArray<uint64_t> placed = allocate<uint64_t>(*device, values.size());
  const std::unique_ptr<Stream> stream = device->make_stream();
  const std::unique_ptr<Event> event = device->make_event();
  stream->upload(placed.get(), values.data(), sizeof(uint64_t) * values.size());
  stream->record(*event);
  Keys keys = integer_keys(std::span<const uint64_t>(placed.get(), values.size())).on_device();
  // The layer does not show a real event's handle.
  is_simulated() ? static_cast<void>(keys.event = event.get()) : stream->synchronize();
  EXPECT_EQ(ExactSet({KeyType::u64}, resources()).test_and_insert(keys), (Mask{1, 1, 0}));
}

TEST_P(OnBackend, AStoppedJobCommitsNothing) {
  const std::stop_source stop;
  Resources stopping = resources(3, 1000);
  stopping.stop = stop.get_token();
  stopping.on_progress = [&](const Progress& progress) {
    if (progress.records > 5000) stop.request_stop();
  };
  const Input input = make_input(joined(Lines(50'000, "key")));
  EXPECT_THROW(dedup(input, {.output = {path("out")}}, stopping), Stopped);
  EXPECT_FALSE(std::filesystem::exists(path("out")));
}

}  // namespace
}  // namespace keysieve::testing
