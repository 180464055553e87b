// Structures that stay open and take batches of keys.
//
// Order: a call answers as a loop over its keys would, on any device and any number of threads.
// Threads: any thread may call. Calls to one object take turns, and each uses the threads that its
// Resources allow. DeviceChoice::automatic means the CPU here.
// Results: a byte for each key. A span is in the kind of memory that holds the keys.
// Errors: a UsageError changes nothing. After any other failure in mid-update, every later call to
// that object throws, since it would hold only a part of the batch. But a filter outlives bad
// Rows, and has the keys of the pieces before them.
#pragma once

#include <memory>

#include "keysieve/digest.h"
#include "keysieve/filter.h"
#include "keysieve/keys.h"
#include "keysieve/seen.h"

namespace keysieve {

// What the filters and the sets share. A row that has no key is always new, and never present.
class Structure {
 public:
  Structure(Structure&& other) noexcept;
  Structure& operator=(Structure&& other) noexcept;
  virtual ~Structure();

  void insert(const Keys& keys);
  // 0: never inserted. 1: inserted, or for a filter probably so. A CounterFilter says 2 for
  // probably more than once.
  void query(const Keys& keys, std::span<uint8_t> matches) const;
  std::vector<uint8_t> query(const AnyKeys& keys) const;
  uint8_t query(std::string_view key) const;
  // Inserts each key, and says 1 for those that did not match just before.
  void test_and_insert(const Keys& keys, std::span<uint8_t> is_new);
  std::vector<uint8_t> test_and_insert(const AnyKeys& keys);
  bool test_and_insert(std::string_view key);

  const KeySettings& settings() const;

  struct Core;

 protected:
  explicit Structure(std::unique_ptr<Core> core);
  template <class State>
  State& state() const {
    return static_cast<State&>(*core_);
  }

 private:
  std::unique_ptr<Core> core_;
};

// What BloomFilter and CounterFilter share. Their files are those of the jobs in filter.h.
class ResidentFilter : public Structure {
 public:
  // Reads the whole filter. Past its capacity the error grows, and only this and save() tell.
  FilterInfo info() const;
  // Replaces the file whole or not at all. Refuses a filter that has twice its promised error.
  void save(const std::string& path) const;

 protected:
  struct Saved {
    explicit Saved(const std::string& name) : path(name) {}
    const std::string& path;
  };

  ResidentFilter(FilterKind kind, const FilterSizing& sizing, const KeySettings& settings,
                 const Resources& resources);
  ResidentFilter(FilterKind kind, const std::string& path, const Resources& resources);
};

class BloomFilter : public ResidentFilter {
 public:
  // The sizing needs a capacity, or bits and hashes.
  explicit BloomFilter(const FilterSizing& sizing, const KeySettings& settings = {},
                       const Resources& resources = {})
      : ResidentFilter(FilterKind::bloom, sizing, settings, resources) {}
  static BloomFilter load(const std::string& path, const Resources& resources = {}) {
    return BloomFilter(Saved{path}, resources);
  }

 private:
  BloomFilter(Saved file, const Resources& resources)
      : ResidentFilter(FilterKind::bloom, file.path, resources) {}
};

// An array of 2-bit counters. It never calls a repeated key single.
class CounterFilter : public ResidentFilter {
 public:
  explicit CounterFilter(const FilterSizing& sizing, const KeySettings& settings = {},
                         const Resources& resources = {})
      : ResidentFilter(FilterKind::counter, sizing, settings, resources) {}
  static CounterFilter load(const std::string& path, const Resources& resources = {}) {
    return CounterFilter(Saved{path}, resources);
  }

 private:
  CounterFilter(Saved file, const Resources& resources)
      : ResidentFilter(FilterKind::counter, file.path, resources) {}
};

// Grows as it needs to, and throws when the memory cap or the GPU has no more room.
class ExactSet : public Structure {
 public:
  explicit ExactSet(const KeySettings& settings = {}, const Resources& resources = {});
  // From a seen-set, with its key settings.
  static ExactSet load(const std::string& path, const Resources& resources = {});

  // Makes room for `key_count` keys in all, so that inserts need not grow the set. Throws Error,
  // and leaves the set usable, if they would not fit.
  void reserve(uint64_t key_count);
  uint64_t size() const;
  // Makes a seen-set, or adds to one that this set was loaded from or saved to, in one commit.
  void save(const std::string& path) const;

 private:
  explicit ExactSet(std::unique_ptr<Core> core);
};

struct SeenOptions {
  std::optional<KeySettings> settings;  // by default those of the set, or plain text
  bool read_only = false;               // needs a set that exists, and refuses changes
  std::optional<Lifetime> expire;       // a key is new again so long after it was last inserted
};

// A seen-set that stays open, and need not fit in memory. It is made if it is absent. Its changes
// show at once in its own answers, and in the directory at commit(); the destructor drops the rest.
// It keeps other writers waiting for as long as it lives. A forked child may use it only if it is
// read_only.
class SeenSet : public Structure {
 public:
  explicit SeenSet(const std::string& path, const SeenOptions& options = {},
                   const Resources& resources = {});

  // Says 1 for the keys that it held.
  std::vector<uint8_t> remove(const AnyKeys& keys);
  // These two are as in seen.h, and rewrite the set.
  SeenChange expire(Lifetime lifetime);
  SeenChange merge(const std::vector<std::string>& others);
  void commit();

  // With the keys that have expired but are still stored.
  uint64_t size() const;
};

class Digester {
 public:
  explicit Digester(Digest digest, const Resources& resources = {});
  Digester(Digester&& other) noexcept;
  Digester& operator=(Digester&& other) noexcept;
  ~Digester();

  // Writes digest_bytes() for each text key. In device memory, `out` is aligned to 4 bytes.
  void digest(const Keys& keys, std::span<uint8_t> out) const;
  // The same in host memory. Any value counts by its text, and a row with no key gets zeros.
  std::vector<uint8_t> digest(const AnyKeys& keys) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keysieve
