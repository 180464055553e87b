// Records that are their own keys: raw integers.
#include <fmt/format.h>

#include "host/formats/text/syntax.h"

namespace keysieve {
namespace {

struct AlignedIntegers {
  explicit AlignedIntegers(std::pmr::memory_resource* memory) : words(memory) {}

  Scratch<uint64_t> words;
};

class BinaryEnds final : public RecordEnds {
 public:
  explicit BinaryEnds(KeyType type) : RecordEnds(std::nullopt), width_(get_key_width(type)) {}

  size_t last_end(Bytes text, ScanState& state, bool /*at_end*/) const override {
    state.part_of_key = static_cast<uint8_t>((state.part_of_key + text.size()) % width_);
    return text.size() - std::min<size_t>(state.part_of_key, text.size());
  }

  void check_unfinished(Bytes record, const ScanState& /*state*/, bool at_end) const override {
    if (!at_end) return;
    throw RecordError(
        0,
        fmt::format("it ends {} bytes into a key of {} bytes; it is cut short, or --type is wrong",
                    record.size(), width_));
  }

 private:
  uint32_t width_;
};

class BinaryFinder final : public KeyFinder {
 public:
  explicit BinaryFinder(KeyType type) : width_(get_key_width(type)), signed_(is_signed(type)) {}

  void find(TextBatch& batch) const override {
    const void* values = batch.bytes.data();
    if (reinterpret_cast<uintptr_t>(values) % width_ != 0) {  // a pipe delivered part of a key
      values =
          std::memcpy(batch.scratch<AlignedIntegers>().words.reserve(batch.bytes.size() / 8 + 1),
                      values, batch.bytes.size());
    }
    batch.record_count = batch.bytes.size() / width_;
    batch.spans = {batch.bytes.data(), nullptr, nullptr, width_};
    batch.integer_keys = {values, width_, signed_};
    batch.keys->load_integers(batch.integer_keys, batch.record_count);
  }

 private:
  uint32_t width_;
  bool signed_;
};

class BinaryFormatter final : public RecordFormatter {
 public:
  explicit BinaryFormatter(KeyType type) : width_(get_key_width(type)), signed_(is_signed(type)) {}

  void write_key(TextBatch& /*batch*/, Bytes record, ByteBuffer& out) const override {
    alignas(uint64_t) uint8_t value[8] = {};
    const void* aligned = std::memcpy(value, record.data(), width_);
    append_decimal({aligned, width_, signed_}, 0, out);
    out.push_back('\n');
  }

 private:
  uint32_t width_;
  bool signed_;
};

}  // namespace

Syntax make_binary_syntax(const ScanOptions& scan_options) {
  const KeyType type = scan_options.input.settings.type;
  return {std::make_unique<BinaryEnds>(type), std::make_unique<BinaryFinder>(type),
          std::make_unique<BinaryFormatter>(type)};
}

}  // namespace keysieve
