#include "host/library/key_feeder.h"

#include <fmt/format.h>

#include "host/backend/gpu/device_array.h"
#include "host/formats/arrow/arrow_feed.h"
#include "host/records/input_options.h"

namespace keysieve {
namespace {

// Offsets within a chunk are 32-bit.
constexpr uint64_t kMaxDeviceBytes = 2 * kGiB;
// Hashing text takes 27 bytes a key of device memory.
constexpr size_t kMaxDeviceTextKeys = size_t{1} << 26;

struct ChunkBuffers {
  ByteBuffer padded;
  Scratch<uint32_t> starts;
};

template <class Offset>
Keys keys_at_offsets(std::string_view text, std::span<const Offset> offsets) {
  return {KeyType::text,  std::max<size_t>(offsets.size(), 1) - 1,
          text.data(),    text.size(),
          offsets.data(), sizeof(Offset)};
}

const uint8_t* bytes_in(const Keys& keys) { return static_cast<const uint8_t*>(keys.values); }
IntegerKeys integers_in(const Keys& keys) {
  return {keys.values, get_key_width(keys.type), is_signed(keys.type)};
}
IntegerKeys offsets_in(const Keys& keys) {
  return {keys.offsets, static_cast<uint32_t>(keys.offset_bytes), true};
}

uint64_t offset_at(const Keys& keys, size_t index, KeyBatch& batch) {
  return keys.in_device_memory ? batch.device_keys()->read_offset(offsets_in(keys), index)
                               : offsets_in(keys)[index];
}

// The keys' count, if they are all sound.
size_t find_first_invalid_key(const Keys& keys, KeyBatch& batch) {
  const IntegerKeys offsets = offsets_in(keys);
  if (keys.in_device_memory)
    return batch.device_keys()->find_first_invalid_key(offsets, keys.count, keys.text_bytes,
                                                       kLongestRecord);
  size_t i = 0;
  while (i < keys.count && is_valid_key(offsets, i, keys.text_bytes, kLongestRecord)) ++i;
  return i;
}

// How many of `count` text keys make a chunk. Keys in host memory that lack padding, which are the
// last few, come in a chunk of their own.
size_t keys_that_fit(const Keys& keys, size_t first, size_t count, uint64_t max_bytes,
                     KeyBatch& batch) {
  const uint64_t begin = offset_at(keys, first, batch);
  uint64_t end = begin + max_bytes;
  if (!keys.in_device_memory && begin + kPadding < keys.text_bytes)
    end = std::min<uint64_t>(end, keys.text_bytes - kPadding);
  const auto fits = [&](size_t size) { return offset_at(keys, first + size, batch) <= end; };
  if (fits(count)) return count;
  size_t size = 1;
  for (size_t too_many = count; too_many - size > 1;) {
    const size_t middle = (size + too_many) / 2;
    (fits(middle) ? size : too_many) = middle;
  }
  return size;
}

void load_from_device(const Keys& keys, size_t first, size_t count, uint8_t* results,
                      KeyBatch& batch) {
  if (keys.type != KeyType::text)
    return batch.device_keys()->borrow_integers(integers_in(keys).from(first), count, results);
  batch.device_keys()->borrow_text(bytes_in(keys), offsets_in(keys).from(first), count,
                                   offset_at(keys, first, batch),
                                   offset_at(keys, first + count, batch), results);
}

}  // namespace

Keys text_keys(std::string_view text, std::span<const int32_t> offsets) {
  return keys_at_offsets(text, offsets);
}
Keys text_keys(std::string_view text, std::span<const int64_t> offsets) {
  return keys_at_offsets(text, offsets);
}

KeyFeeder::KeyFeeder(Resources resources, const MemoryRequirements& requirements,
                     const KeySettings& settings)
    : resources_(std::move(resources)),
      engine_(resources_, requirements),
      scan_options_{{.settings = settings}, engine_.instruction_set()},
      checker_(engine_.backend().make_batch({})) {
  check_settings(settings);
}

std::unique_lock<ForkAwareMutex> KeyFeeder::lock() {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    if (ArrowFeed::is_called_by_stream_of(engine_))
      throw UsageError("a stream of keys cannot use the filter or set that is reading it");
    if (!mutex_.lock_unless_orphaned())
      throw Error(
          "this process was forked while another thread was using the filter or set, so its copy "
          "is incomplete; fork when no call is running, or load it in the child");
    lock = {mutex_, std::adopt_lock};
  }
  if (broken_) throw Error("an earlier update failed part of the way, so this cannot be used");
  return lock;
}

void KeyFeeder::check(const Keys& keys, std::span<uint8_t> results, size_t result_bytes) const {
  if (keys.type != settings().type) {
    throw UsageError(fmt::format("these keys are {}, and keys of type {} are expected",
                                 name_of(keys.type), name_of(settings().type)));
  }
  if (results.size() != keys.count * result_bytes) {
    throw UsageError(fmt::format("{} keys have {} bytes of results, and there is room for {}",
                                 keys.count, keys.count * result_bytes, results.size()));
  }
  if (keys.count == 0) return;
  if (keys.in_device_memory) check_device_memory(keys, results, result_bytes);
  if (keys.type != KeyType::text) return;
  if (const size_t key = find_first_invalid_key(keys, *checker_); key < keys.count) {
    throw UsageError(
        fmt::format("key {} has bad offsets: offsets must be non-decreasing, within the {} bytes "
                    "of text, and at most 1 GiB apart",
                    key, keys.text_bytes));
  }
}

void KeyFeeder::check_device_memory(const Keys& keys, std::span<uint8_t> results,
                                    size_t result_bytes) const {
  Device* device = engine_.device();
  if (device == nullptr)
    throw UsageError(
        "keys in device memory need a structure on the GPU: DeviceChoice::gpu, or device=\"gpu\"");
  const bool text = keys.type == KeyType::text;
  if (text && settings() != KeySettings{})
    throw UsageError("ignore_case, trim and url work on keys in host memory only");
  const auto require = [&](const void* memory, const char* what) {
    if (!device->holds(memory))
      throw UsageError(fmt::format("the {} are not in the memory of GPU {}", what, resources_.gpu));
  };
  if (!text || keys.text_bytes > 0) require(keys.values, "keys");
  if (text) require(keys.offsets, "offsets");
  if (!results.empty()) require(results.data(), "results");
  if (result_bytes > 1 && reinterpret_cast<uintptr_t>(results.data()) % 4 != 0)
    throw UsageError("digests in device memory must be aligned to 4 bytes");
  device->await_foreign(keys.stream);
  if (keys.event != nullptr) device->await_foreign_event(keys.event);
}

void KeyFeeder::load_from_host(const Keys& keys, size_t first, size_t count, Batch& batch) const {
  if (keys.type != KeyType::text)
    return batch.keys->load_integers(integers_in(keys).from(first), count);
  const IntegerKeys offsets = offsets_in(keys).from(first);
  auto& own = batch.scratch<ChunkBuffers>();
  Bytes bytes(bytes_in(keys) + offsets[0], offsets[count] - offsets[0]);
  if (offsets[count] + kPadding > keys.text_bytes) {
    own.padded.clear();
    own.padded.append(bytes);
    bytes = own.padded.bytes();
  }
  uint32_t* starts = own.starts.reserve(count + 1);
  const NarrowOffsets narrow{offsets, offsets[0], starts};
  for (size_t i = 0; i <= count; ++i) narrow(i);
  const TextKeys texts{bytes.data(), starts, false, 0};
  if (settings() == KeySettings{}) return batch.keys->load_packed(texts, count);

  KeyPacker packer(scan_options_, batch, count, bytes.size());
  for (size_t i = 0; i < count; ++i)
    packer.add_key(packer.trimmed({texts[i].bytes, texts[i].size}));
  packer.finish();
}

void KeyFeeder::feed(const Keys& keys, std::span<uint8_t> results, const Task& task) {
  check(keys, results, task.result_bytes);
  broken_ = task.updates;
  for (size_t done = 0; done < keys.count;) {
    const uint64_t available =
        task.ensure_space ? task.ensure_space(keys.count - done) : keys.count;
    const size_t end = done + std::min<uint64_t>(available, keys.count - done);
    feed_range(keys, std::exchange(done, end), end, results, task);
  }
  broken_ = false;
  if (task.updates) keys_added_ += keys.count;
}

void KeyFeeder::feed_range(const Keys& keys, size_t begin, size_t end, std::span<uint8_t> results,
                           const Task& task) {
  const bool on_device = keys.in_device_memory;
  const size_t block = engine_.plan().limits.block_bytes;
  const bool text = keys.type == KeyType::text;
  const size_t max_keys = on_device
                              ? std::min(task.max_device_keys, text ? kMaxDeviceTextKeys : SIZE_MAX)
                              : block / 8 + 1;
  const uint64_t max_bytes = on_device ? kMaxDeviceBytes : block;

  const auto get_size = [&](Batch& batch) {
    const size_t first = begin + batch.first_key_index;
    const size_t count = std::min<size_t>(max_keys, end - first);
    return text ? keys_that_fit(keys, first, count, max_bytes, *batch.keys) : count;
  };
  const auto visit = [&](Batch& batch, size_t count) {
    const size_t first = begin + batch.first_key_index;
    batch.first_key_index = keys_added_ + first;
    uint8_t* own_results = results.data() + first * task.result_bytes;
    if (on_device) {
      load_from_device(keys, first, count, own_results, *batch.keys);
      task.work(batch);
    } else {
      load_from_host(keys, first, count, batch);
      std::copy_n(task.work(batch), count * task.result_bytes, own_results);
    }
  };
  const uint64_t host_bytes =
      text && !on_device ? offsets_in(keys)[end] - offsets_in(keys)[begin] : 0;
  // One stream keeps the GPU busy when nothing is copied.
  engine_.run_chunks(end - begin,
                     on_device ? 1 : std::max((end - begin) / max_keys, host_bytes / block) + 1,
                     get_size, visit);
}

std::vector<uint8_t> KeyFeeder::feed(const AnyKeys& any, const Task& task) {
  const Keys* keys = std::get_if<Keys>(&any);
  if (keys == nullptr) return feed_rows(std::get<Rows>(any), task);
  std::vector<uint8_t> results(keys->count * task.result_bytes);
  Device* device = engine_.device();
  if (!keys->in_device_memory || device == nullptr || results.empty()) {
    feed(*keys, results, task);
    return results;
  }
  const DeviceArray<uint8_t> on_device = allocate<uint8_t>(*device, results.size());
  const std::unique_ptr<Stream> stream = device->make_stream();
  feed(*keys, {on_device.get(), results.size()}, task);
  stream->download(results.data(), on_device.get(), results.size());
  stream->synchronize();
  return results;
}

std::vector<uint8_t> KeyFeeder::feed_rows(const Rows& rows, const Task& task) {
  ArrowFeed feed(engine_, rows, scan_options_);
  const size_t size = task.result_bytes;
  std::vector<uint8_t> results;
  results.reserve(std::min<uint64_t>(rows.likely_count * size, engine_.plan().host_bytes));
  OrderedSection ordered_section;
  std::atomic<bool> has_changed{false};
  std::atomic<bool> has_failed{false};
  const auto visit = [&](Batch& batch) {
    batch.first_key_index = keys_added_ + batch.first_record;
    const uint8_t* own = nullptr;
    try {
      own = task.work(batch);
    } catch (...) {
      if (!batch.sequence_token.is_cancelled()) has_failed = true;
      throw;
    }
    has_changed = true;
    const size_t keys = batch.keys->size();
    batch.sequence_token.run_in_order(ordered_section, [&] {
      if (keys == batch.record_count) return results.append_range(Bytes(own, keys * size));
      results.resize(results.size() + batch.record_count * size, task.without_key);
      for (size_t key = 0; key < keys; ++key)
        std::copy_n(own + key * size, size,
                    &results[(batch.first_record + batch.get_record_index(key)) * size]);
    });
  };
  std::exception_ptr failure;
  try {
    while (!feed.at_end()) {
      uint64_t available = UINT64_MAX;
      if (task.ensure_space) guarded([&] { available = task.ensure_space(UINT64_MAX); });
      feed.run(visit, task.on_keys, {}, available);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (task.updates) keys_added_ += feed.records();
  if (!failure) return results;
  broken_ |= task.updates && (has_failed || (has_changed && !task.outlives_bad_rows));
  std::rethrow_exception(failure);
}

}  // namespace keysieve
