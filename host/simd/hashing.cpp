#include "host/simd/hashing.h"

#include "host/runtime/steps.h"
#include "host/simd/length_bins.h"
#include "kernels/siphash.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/hashing.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/dispatch.h"
#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

using SipWords = Wide<hn::ScalableTag<uint64_t>, 2>;
using SipGroup = KeyGroup<SipWords::kLanes>;

// Hashes keys that have the same number of whole words, so no lane waits for another.
struct SipLanes {
  HashKey hash_key;
  Fingerprint* out;

  HWY_NOINLINE HWY_FLATTEN void operator()(const SipGroup& group) const {
    const size_t whole = group.sizes[0] / 8 * 8;
    SipState<SipWords> state(hash_key);
    SipWords words[2];
    size_t at = 0;
    for (; at + 16 <= whole; at += 16) {
      load_columns(group.bytes, at, words);
      state.absorb(words[0]);
      state.absorb(words[1]);
    }
    load_columns(group.bytes, at, words);
    if (at < whole) {
      state.absorb(words[0]);
      words[0] = words[1];
    }
    const SipWords sizes = SipWords::load(group.sizes);
    const SipWords one(1);
    const SipWords tail = words[0] & ((one << ((sizes & SipWords(7)) << 3)) - one);
    state.finish(tail, sizes, words[0], words[1]);

    uint64_t halves[2][SipWords::kLanes];
    words[0].store(halves[0]);
    words[1].store(halves[1]);
    for (size_t lane = 0; lane < SipWords::kLanes; ++lane) {
      out[group.indexes[lane]] = {halves[0][lane], halves[1][lane]};
    }
  }
};

using SipBins = LengthBins<SipWords::kLanes, kLeafBytes / 8 + 1, SipLanes>;

void hash_long_lines(HashKey hash_key, TextKeys keys, std::span<Fingerprint> out,
                     Scratch<Fingerprint>& scratch) {
  Fingerprint* leaves =
      scratch.reserve(max_leaves(keys.starts[out.size()]) + kPadding / sizeof(Fingerprint));
  SipBins leaf_bins({leaf_key(hash_key), leaves});
  for (uint32_t i = 0, next = 0; i < out.size(); ++i) {
    for (uint32_t leaf = 0; leaf < leaf_count(keys[i].size); ++leaf) {
      const KeySpan bytes = get_leaf(keys[i], leaf);
      leaf_bins.add(bytes.size / 8, bytes, next++);
    }
  }
  leaf_bins.flush();

  SipBins root_bins({root_key(hash_key), out.data()});
  for (uint32_t i = 0; i < out.size(); ++i) {
    const uint32_t count = leaf_count(keys[i].size);
    const KeySpan root = root_message(leaves, count);
    leaves += count;
    if (root.size > kLeafBytes) {
      out[i] = siphash(root_key(hash_key), root);
    } else if (count > 0) {
      root_bins.add(root.size / 8, root, i);
    }
  }
  root_bins.flush();
}

void hash_all_lines(HashKey hash_key, TextKeys keys, std::span<Fingerprint> out,
                    Scratch<Fingerprint>& leaves) {
  SipBins bins({hash_key, out.data()});
  bool any_long = false;
  in_steps(
      out.size(), [=](size_t i) { return keys[i]; },
      [&](size_t i, KeySpan key) {
        if (HWY_UNLIKELY(key.size > kLeafBytes)) {
          any_long = true;
        } else {
          bins.add(key.size / 8, key, static_cast<uint32_t>(i));
        }
      });
  bins.flush();
  if (any_long) hash_long_lines(hash_key, keys, out, leaves);
}

void hash_all_integers(HashKey hash_key, IntegerKeys keys, std::span<Fingerprint> out) {
  for (size_t i = 0; i < out.size(); ++i) out[i] = fingerprint_integer(hash_key, keys[i]);
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keysieve {

void hash_text_keys(InstructionSet set, HashKey hash_key, TextKeys keys, std::span<Fingerprint> out,
                    Scratch<Fingerprint>& leaves) {
  KS_DISPATCH(set, hash_all_lines)(hash_key, keys, out, leaves);
}

void hash_integers(InstructionSet set, HashKey hash_key, IntegerKeys keys,
                   std::span<Fingerprint> out) {
  KS_DISPATCH(set, hash_all_integers)(hash_key, keys, out);
}

}  // namespace keysieve
#endif
