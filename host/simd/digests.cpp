#include "host/simd/digests.h"

#include <bit>

#include "host/simd/digest_one_key.h"
#include "host/simd/length_bins.h"
#include "host/simd/padded_message.h"
#include "host/simd/sha_instructions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/digests.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/dispatch.h"
#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

#if HWY_TARGET == HWY_EMU128 || HWY_TARGET == HWY_SCALAR

// Emulated vectors are loops over their lanes, which take minutes to compile once a hash is
// unrolled.
template <class Hash>
// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes through it
void digest_with(TextKeys keys, size_t count, uint8_t* out) {
  for (size_t i = 0; i < count; ++i) digest_one_key<Hash>(keys, i, out);
}

#else

// An MD5 step is one long chain, so it takes several vectors to keep a core busy.
template <class Hash>
using DigestWords = Wide<hn::ScalableTag<uint32_t>, Hash::kStateWords == 4 ? 2 : 1>;

template <class Hash>
struct DigestLanes {
  using Words = DigestWords<Hash>;
  static constexpr size_t kLanes = Words::kLanes;

  uint8_t* out;

  HWY_NOINLINE HWY_FLATTEN void operator()(const KeyGroup<kLanes>& group) const {
    PaddedMessage messages[kLanes];
    uint32_t fewest = UINT32_MAX;
    uint32_t max_value = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      messages[lane].template assign<Hash>(
          {group.bytes[lane], static_cast<uint32_t>(group.sizes[lane])});
      fewest = std::min(fewest, messages[lane].blocks());
      max_value = std::max(max_value, messages[lane].blocks());
    }
    Words state[Hash::kStateWords];
    for (uint32_t word = 0; word < Hash::kStateWords; ++word)
      state[word] = Words(Hash::initial(word));
    for (uint32_t index = 0; index < max_value; ++index) {
      const uint8_t* blocks[kLanes];
      for (size_t lane = 0; lane < kLanes; ++lane) blocks[lane] = messages[lane].block(index);
      Words block[kDigestBlockWords];
      for (size_t word = 0; word < kDigestBlockWords; word += 4)
        load_columns(blocks, 4 * word, block + word);
      compress_block<Hash>(state, block);
      if (index + 1 < fewest) continue;

      uint32_t words[Hash::kStateWords][kLanes];
      for (uint32_t word = 0; word < Hash::kStateWords; ++word)
        in_byte_order<Hash>(state[word]).store(words[word]);
      for (size_t lane = 0; lane < kLanes; ++lane) {
        if (messages[lane].blocks() != index + 1) continue;
        uint8_t* digest = out + size_t{group.indexes[lane]} * Hash::kStateWords * 4;
        for (size_t word = 0; word < Hash::kStateWords; ++word)
          std::memcpy(digest + 4 * word, &words[word][lane], 4);
      }
    }
  }
};

template <class Hash>
// NOLINTNEXTLINE(readability-non-const-parameter): the lanes write through it
void digest_with(TextKeys keys, size_t count, uint8_t* out) {
  // A bin for each of the first block counts, then four for each doubling.
  constexpr uint32_t kExactBins = 16;
  constexpr uint32_t kBins = 48;
  constexpr uint32_t kMaxBlocks = 4096;
  LengthBins<DigestLanes<Hash>::kLanes, kBins, DigestLanes<Hash> > bins({out});
  for (uint32_t i = 0; i < count; ++i) {
    const KeySpan key = keys[i];
    const uint32_t blocks = digest_blocks(key.size);
    if (HWY_LIKELY(blocks < kExactBins)) {
      bins.add(blocks, key, i);
    } else if (blocks < kMaxBlocks) {
      const auto shift = static_cast<uint32_t>(std::bit_width(blocks)) - 3;
      bins.add(4 * (shift + 1) + (blocks >> shift), key, i);
    } else {  // too few such keys fit a batch to fill the lanes
      digest_one_key<Hash>(keys, i, out);
    }
  }
  bins.flush();
}

#endif

void digest_all(Digest digest, TextKeys keys, size_t count, uint8_t* out) {
  if (digest == Digest::md5) digest_with<Md5>(keys, count, out);
  if (digest == Digest::sha1) digest_with<Sha1>(keys, count, out);
  if (digest == Digest::sha256) digest_with<Sha256>(keys, count, out);
}

void write_all_hex(std::span<const uint8_t> bytes, uint8_t* HWY_RESTRICT out) {
  const auto digit = [](uint8_t value) {
    return static_cast<uint8_t>(value + (value < 10 ? '0' : 'a' - 10));
  };
  for (size_t i = 0; i < bytes.size(); ++i) {
    out[2 * i] = digit(bytes[i] >> 4);
    out[2 * i + 1] = digit(bytes[i] & 15);
  }
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keysieve {

void digest_lines(InstructionSet set, Digest digest, TextKeys keys, size_t count, uint8_t* out) {
  if (set != InstructionSet::baseline && digest_with_sha_instructions(digest, keys, count, out))
    return;
  KS_DISPATCH(set, digest_all)(digest, keys, count, out);
}

void write_hex(InstructionSet set, std::span<const uint8_t> bytes, uint8_t* out) {
  KS_DISPATCH(set, write_all_hex)(bytes, out);
}

}  // namespace keysieve
#endif
