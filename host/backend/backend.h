// The batch interface. Jobs are written once against it, and it knows no file format.
#pragma once

#include <functional>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>

#include "host/runtime/bytes.h"
#include "host/runtime/pipeline.h"
#include "kernels/entries.h"
#include "kernels/filter.h"
#include "kernels/keys.h"
#include "kernels/minhash.h"
#include "keysieve/digest.h"

namespace keysieve {

// For keys that a program has in device memory already. All pointers are to that.
class DeviceKeys {
 public:
  // In place of a load. The selection flags or digests go to `results`, and none come to the host.
  virtual void borrow_integers(IntegerKeys keys, size_t count, uint8_t* results) = 0;
  // The offsets are from `first_byte` to `end_byte`.
  virtual void borrow_text(const uint8_t* text, IntegerKeys offsets, size_t count,
                           uint64_t first_byte, uint64_t end_byte, uint8_t* results) = 0;

  virtual uint64_t read_offset(IntegerKeys offsets, size_t index) = 0;
  // The first of the keys that is not sound, or their count.
  virtual size_t find_first_invalid_key(IntegerKeys offsets, size_t count, uint64_t text_bytes,
                                        uint64_t longest) = 0;

 protected:
  ~DeviceKeys() = default;
};

// One thread's current batch of keys, wherever the backend keeps it. What a load call is given must
// stay unchanged until the next one, and what any call returns lasts as long.
class KeyBatch {
 public:
  virtual ~KeyBatch() = default;

  // The keys begin at 0, and their text is padded.
  virtual void load_packed(TextKeys keys, size_t count) = 0;
  // For whole lines that are their own keys, padded on both sides. Returns their number, or nothing
  // if the backend does not find line ends itself.
  virtual std::optional<size_t> try_load_lines(Bytes /*text*/, uint8_t /*terminator*/) {
    return std::nullopt;
  }
  virtual void load_integers(IntegerKeys keys, size_t count) = 0;
  virtual void load_fingerprints(std::span<const Fingerprint> keys) = 0;

  // Null on the CPU.
  virtual DeviceKeys* device_keys() { return nullptr; }

  size_t size() const { return size_; }

  // While this is set, a structure's call may return before the backend has read the keys or
  // written the results. The keys must then stay unchanged, and the results unread, until wait().
  void set_async(bool is_async) { is_async_ = is_async; }
  virtual bool is_pending() const { return false; }
  virtual void wait() {}

  virtual const Fingerprint* fingerprints() = 0;
  // Of text keys, one after another.
  virtual const uint8_t* digests(Digest digest) = 0;
  // Of keys in host memory that are token text, and end in a byte that is no part of a token.
  virtual Shingles shingles(ShingleSpec spec) = 0;
  virtual MinHashes min_hashes(ShingleSpec spec) = 0;

 protected:
  void set_size(size_t size) { size_ = size; }
  bool is_async() const { return is_async_; }

 private:
  size_t size_ = 0;
  bool is_async_ = false;
};

// A byte a record. It belongs to the KeyBatch, and the caller may change it.
using SelectionMask = std::span<uint8_t>;

// A result for each record: a selection flag, or if it is wide a value.
struct Results {
  SelectionMask selection_mask;
  std::span<uint64_t> values;
};

struct Totals {
  uint64_t distinct = 0;
  uint64_t repeated = 0;

  void operator+=(const Totals& more) {
    distinct += more.distinct;
    repeated += more.repeated;
  }
};

// Many threads call the structures below at once, each with its own batch. Every batch of a pass
// makes the same call, and the result is that of making them in sequence order.

// Takes the aggregates that exceed a threshold, and returns the updated threshold. Any
// thread may call.
using TopKCallback = std::function<Aggregate(std::span<const KeyAggregate>)>;

class HashTable {
 public:
  struct ApplyResult : Results {
    size_t deferred = 0;  // only 0 or 1 for keys in device memory
    size_t added = 0;     // zero where asking would cost a wait
  };

  virtual ~HashTable() = default;

  // The records' positions run on from the first. With ResultKind::nothing, the selection flags
  // tell only which are kDeferred, and may be empty if none is.
  virtual ApplyResult apply(TableOp op, KeyBatch& keys, uint64_t first_position,
                            const SequenceToken& sequence_token) = 0;

  // The rest is for between passes. Keys count as repeated only under Update::add.
  virtual Totals totals() = 0;
  virtual size_t bytes() = 0;
  // Small parts of the table, which threads may list side by side, each into its own batch.
  virtual size_t chunks() = 0;
  virtual std::span<KeyAggregate> list(size_t chunk, Aggregate threshold, KeyBatch& into) = 0;
  // Gives `ranking` every key that it may want. Returns false if listing the chunks is faster.
  virtual bool try_rank(const TopKCallback& /*ranking*/) { return false; }
  // Grows to hold `key_count` keys in all. Returns false, with no key lost, if they cannot fit.
  virtual bool reserve(uint64_t key_count) = 0;
};

// The work of a partition, whose build-side entries come before its probe-side ones.
struct AggregationSpec {
  TableOp build_side;
  TableOp probe_side;
  EntryKind entries;  // scored ones are all probe-side
  TopKCallback ranking{};

  size_t entry_bytes() const {
    return with_entry_type(entries, [](auto entry) { return sizeof entry; });
  }
};

// Aggregates whole partitions, one after another, for one thread. All updates come before any
// result.
class PartitionAggregator {
 public:
  // The results of the next probe-side entries: a multiple of eight, unless they are the last.
  using Sink = std::function<void(Results)>;

  virtual ~PartitionAggregator() = default;

  virtual void begin(size_t build_side, size_t probe_side) = 0;
  virtual void add(Bytes entries) = 0;
  // False if frequent keys would make finish() take too much memory.
  virtual bool is_balanced() = 0;
  virtual Totals finish(const Sink& sink) = 0;
};

// Exact counts of 32-bit integers, with a 2-bit cell for each value. It takes one pass.
class CounterArray {
 public:
  virtual ~CounterArray() = default;

  virtual void add(KeyBatch& keys, const SequenceToken& sequence_token) = 0;
  virtual Totals totals() = 0;
};

class Filter {
 public:
  virtual ~Filter() = default;

  virtual void insert(KeyBatch& keys, const SequenceToken& sequence_token) = 0;
  // 1 for a record whose key did not match before it.
  virtual SelectionMask test_and_insert(KeyBatch& keys, const SequenceToken& sequence_token) = 0;
  // In a pass without inserts: 0 for absent, 1 for present, 2 for repeated in a counter filter.
  virtual SelectionMask query(KeyBatch& keys) = 0;

  // Between passes, for one key with no batch around it. Nothing if the backend needs one.
  virtual std::optional<uint8_t> test_and_insert_alone(Fingerprint /*key*/) { return std::nullopt; }
  virtual std::optional<uint8_t> query_alone(Fingerprint /*key*/) { return std::nullopt; }

  // Between passes: the whole filter in chunks of whole blocks, in order.
  virtual void load(const std::function<void(std::span<Block>)>& fill) = 0;
  virtual void store(const std::function<void(std::span<const Block>)>& take) = 0;
};

struct HashTableSpec {
  // Otherwise counts stop at two, and only a key's first record can be its best. The CPU then keeps
  // one bit beside each fingerprint, and relies on positions that rise.
  bool keeps_aggregates;
  size_t max_bytes;
  uint64_t estimate_distinct_keys;  // a cautious guess, which sets the first size
  // The latest guess at the number of records, or 0. Any thread may ask.
  std::function<uint64_t()> estimated_records{};
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;
  // Memory that the backend reads fastest.
  virtual std::pmr::memory_resource* input_memory() = 0;

  virtual std::unique_ptr<KeyBatch> make_batch(HashKey hash_key) = 0;
  virtual std::unique_ptr<HashTable> make_hash_table(const HashTableSpec& spec) = 0;
  // For partitions of up to `max_entries`, which is below 2^31.
  virtual std::unique_ptr<PartitionAggregator> make_partition_aggregator(
      const AggregationSpec& spec, size_t max_entries) = 0;
  // Of the memory that structures take.
  virtual size_t get_aggregator_bytes_per_entry(const AggregationSpec& spec) const = 0;
  virtual std::unique_ptr<CounterArray> make_counter_array() = 0;
  virtual std::unique_ptr<Filter> make_filter(FilterShape shape) = 0;
};

}  // namespace keysieve
