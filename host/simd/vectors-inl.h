// Vectors that behave like one integer, so that the templates in kernels/ run on many keys at once.
// Highway includes this once for each instruction set.
#if defined(KEYSIEVE_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEYSIEVE_VECTORS_INL_H
#undef KEYSIEVE_VECTORS_INL_H
#else
#define KEYSIEVE_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <utility>

#include "kernels/portable.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Runs a statement for each `i` below `Parts`, with no loop. An unrolled hash has thousands of
// these, and the optimizer takes minutes over so many loops.
#define KS_FOR_EACH_PART(...) \
  for_each_part([&](size_t i) HWY_ATTR { __VA_ARGS__; }, std::make_index_sequence<Parts>())

template <class Statement, size_t... Indexes>
HWY_INLINE void for_each_part(Statement statement, std::index_sequence<Indexes...> /*indexes*/) {
  (statement(Indexes), ...);
}

// Several vectors hide each other's latency. The operators must not force inlining: the templates
// that call them have no instruction set until they are inlined themselves.
template <class Tag, size_t Parts>
struct Wide {
  using Lane = hn::TFromD<Tag>;
  static constexpr size_t kParts = Parts;
  static constexpr size_t kPartLanes = hn::MaxLanes(Tag());
  static constexpr size_t kLanes = Parts * kPartLanes;

  hn::Vec<Tag> part[Parts];

  Wide() {}  // NOLINT(modernize-use-equals-default): a defaulted one has no instruction set
  explicit Wide(Lane value) { KS_FOR_EACH_PART(part[i] = hn::Set(Tag(), value)); }
  static Wide load(const Lane* lanes) {
    Wide out;
    for (size_t i = 0; i < Parts; ++i) out.part[i] = hn::LoadU(Tag(), lanes + i * kPartLanes);
    return out;
  }
  void store(Lane* lanes) const {
    for (size_t i = 0; i < Parts; ++i) hn::StoreU(part[i], Tag(), lanes + i * kPartLanes);
  }
  bool is_zero() const {
    auto any = part[0];
    for (size_t i = 1; i < Parts; ++i) any = hn::Or(any, part[i]);
    return hn::AllTrue(Tag(), hn::Eq(any, hn::Zero(Tag())));
  }

#define KS_WIDE_OPERATOR(symbol, Right, expression) \
  Wide operator symbol(Right right) const {         \
    Wide out;                                       \
    KS_FOR_EACH_PART(out.part[i] = (expression));   \
    return out;                                     \
  }
  KS_WIDE_OPERATOR(+, const Wide&, hn::Add(part[i], right.part[i]))
  KS_WIDE_OPERATOR(-, const Wide&, hn::Sub(part[i], right.part[i]))
  KS_WIDE_OPERATOR(*, const Wide&, hn::Mul(part[i], right.part[i]))
  KS_WIDE_OPERATOR(&, const Wide&, hn::And(part[i], right.part[i]))
  KS_WIDE_OPERATOR(|, const Wide&, hn::Or(part[i], right.part[i]))
  KS_WIDE_OPERATOR(^, const Wide&, hn::Xor(part[i], right.part[i]))
  KS_WIDE_OPERATOR(<<, const Wide&, hn::Shl(part[i], right.part[i]))
  KS_WIDE_OPERATOR(>>, const Wide&, hn::Shr(part[i], right.part[i]))
  KS_WIDE_OPERATOR(<<, int, hn::ShiftLeftSame(part[i], right))
  KS_WIDE_OPERATOR(>>, int, hn::ShiftRightSame(part[i], right))
#undef KS_WIDE_OPERATOR
};

template <class Tag, size_t Parts>
inline Wide<Tag, Parts> smaller(const Wide<Tag, Parts>& a, const Wide<Tag, Parts>& b) {
  Wide<Tag, Parts> out;
  for (size_t i = 0; i < Parts; ++i) out.part[i] = hn::Min(a.part[i], b.part[i]);
  return out;
}

// Rearranges each lane's bytes: byte i comes from byte source(i).
template <class Tag, class Source>
HWY_INLINE hn::Vec<Tag> move_bytes(Tag tag, hn::Vec<Tag> vector, Source /*source*/) {
  constexpr size_t kWidth = sizeof(hn::TFromD<Tag>);
#if HWY_TARGET == HWY_SCALAR
  hn::TFromD<Tag> moved = 0;
  for (size_t i = 0; i < kWidth; ++i)
    moved |= (hn::GetLane(vector) >> 8 * Source()(i) & 0xff) << 8 * i;
  return hn::Set(tag, moved);
#else
  const hn::Repartition<uint8_t, Tag> bytes;
  alignas(64) static constexpr auto kOrder = [] {
    std::array<uint8_t, 64> order{};
    for (size_t i = 0; i < 64; ++i)
      order[i] = static_cast<uint8_t>(i % 16 - i % kWidth + Source()(i % kWidth));
    return order;
  }();
  return hn::BitCast(
      tag, hn::TableLookupBytes(hn::BitCast(bytes, vector), hn::Load(bytes, kOrder.data())));
#endif
}

template <int Bits, class Tag, size_t Parts>
inline Wide<Tag, Parts> rotate_left(const Wide<Tag, Parts>& words) {
  constexpr size_t kWidth = sizeof(hn::TFromD<Tag>);
  Wide<Tag, Parts> out;
  // AVX2 has no rotate, and one shuffle beats two shifts and an OR.
  if constexpr (HWY_TARGET == HWY_AVX2 && Bits % 8 == 0) {
    const auto get_source = [](size_t byte) { return (byte + kWidth - Bits / 8) % kWidth; };
    KS_FOR_EACH_PART(out.part[i] = move_bytes(Tag(), words.part[i], get_source));
  } else {
    KS_FOR_EACH_PART(out.part[i] = hn::RotateRight<8 * kWidth - Bits>(words.part[i]));
  }
  return out;
}

template <class Tag, size_t Parts>
inline Wide<Tag, Parts> swap_bytes(const Wide<Tag, Parts>& words) {
  Wide<Tag, Parts> out;
  for (size_t i = 0; i < Parts; ++i)
    out.part[i] = move_bytes(Tag(), words.part[i], [](size_t byte) { return 3 - byte; });
  return out;
}

// 16 bytes from each of keys[0], keys[Stride], keys[2 * Stride] and so on.
template <size_t Stride, class Tag>
HWY_INLINE hn::Vec<Tag> load_rows(Tag tag, const uint8_t* const* keys, size_t offset) {
#if HWY_TARGET != HWY_SCALAR
  constexpr size_t kRows = hn::MaxLanes(Tag()) * sizeof(hn::TFromD<Tag>) / 16;
  if constexpr (kRows == 1) {
    return hn::BitCast(tag, hn::LoadU(hn::Repartition<uint8_t, Tag>(), keys[0] + offset));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_rows<Stride>(half, keys + kRows / 2 * Stride, offset),
                       load_rows<Stride>(half, keys, offset));
  }
#else
  hn::TFromD<Tag> word = 0;
  std::memcpy(&word, keys[0] + offset, sizeof word);
  return hn::Set(tag, word);
#endif
}

// Transposes 16 bytes of each key: words[w] gets word w of key k in lane k.
template <class Tag, size_t Parts>
HWY_INLINE void load_columns(const uint8_t* const* keys, size_t offset, Wide<Tag, Parts>* words) {
  constexpr size_t kWords = 16 / sizeof(hn::TFromD<Tag>);
  const Tag tag;
  for (size_t p = 0; p < Parts; ++p, keys += hn::MaxLanes(tag)) {
#if HWY_TARGET == HWY_SCALAR
    for (size_t w = 0; w < kWords; ++w) {
      words[w].part[p] = load_rows<1>(tag, keys, offset + w * 16 / kWords);
    }
#else
    hn::Vec<Tag> rows[kWords];
    for (size_t row = 0; row < kWords; ++row)
      rows[row] = load_rows<kWords>(tag, keys + row, offset);
    // Each perfect shuffle moves one bit of the row number into the column number.
    for (size_t shuffled = 1; shuffled < kWords; shuffled *= 2) {
      for (size_t row = 0; row < kWords / 2; ++row) {
        words[2 * row].part[p] = hn::InterleaveLower(tag, rows[row], rows[row + kWords / 2]);
        words[2 * row + 1].part[p] = hn::InterleaveUpper(tag, rows[row], rows[row + kWords / 2]);
      }
      for (size_t row = 0; row < kWords; ++row) rows[row] = words[row].part[p];
    }
#endif
  }
}

// Bit i is set where items[i] equals the value.
template <size_t Count, class T>
HWY_INLINE uint64_t equal_bits(const T* items, T value) {
  const hn::CappedTag<T, Count> tag;
  uint64_t all = 0;
  for (size_t at = 0; at < Count; at += hn::MaxLanes(tag)) {
    uint64_t bits = 0;
    hn::StoreMaskBits(tag, hn::Eq(hn::LoadU(tag, items + at), hn::Set(tag, value)),
                      reinterpret_cast<uint8_t*>(&bits));
    all |= bits << at;
  }
  return all;
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
