// cuCollections' filter and set, on the keys and at the sizes that gpu_limits uses.
#include <cuco/bloom_filter.cuh>
#include <cuco/static_set.cuh>

#include "bench/programs/gpu_timing.cuh"

namespace keysieve {
namespace {

void print(const char* name, size_t keys, double rate) {
  std::printf("peer    %-40s%8.2f G keys/s, %zu keys a call\n", name, rate, keys);
  std::fflush(stdout);
}

// Its default has blocks of eight 32-bit words, with a bit in each, as keysieve has at k = 8.
void measure_filter(const uint64_t* keys, uint8_t* answers) {
  cuco::bloom_filter<uint64_t> filter(kStructureBytes / 32);
  for (const size_t count : kFilterCalls) {
    filter.clear();
    print("bloom_filter::add", count, compute_rate(count, [&] { filter.add(keys, keys + count); }));
    print("bloom_filter::contains", count,
          compute_rate(count, [&] { filter.contains(keys, keys + count, answers); }));
    require_ones(answers, count, count, count, "bloom_filter");
  }
}

// It cannot grow, and gets twice as many slots as keys.
template <class Set>
void measure_set(const char* probing, const uint64_t* keys, uint8_t* answers) {
  std::printf("static_set, %s\n", probing);
  Set set(2 * kSetKeys, cuco::empty_key<uint64_t>{0});
  print("static_set::insert", kSetKeys,
        compute_rate(
            kSetKeys, [&] { set.insert_async(keys, keys + kSetKeys); }, [&] { set.clear(); }));
  print("static_set::contains", kSetKeys,
        compute_rate(kSetKeys, [&] { set.contains(keys, keys + kSetKeys, answers); }));
  require_ones(answers, kSetKeys, kSetKeys, kSetKeys, "static_set");
}

using LinearSet = cuco::static_set<uint64_t, cuco::extent<size_t>, cuda::thread_scope_device,
                                   cuda::std::equal_to<uint64_t>,
                                   cuco::linear_probing<1, cuco::default_hash_function<uint64_t>>>;

}  // namespace
}  // namespace keysieve

int main() {
  const uint64_t* keys = keysieve::different_integers();
  auto* answers = keysieve::on_device<uint8_t>(keysieve::kMaxKeys);
  keysieve::measure_filter(keys, answers);
  keysieve::measure_set<cuco::static_set<uint64_t>>("as it comes", keys, answers);
  keysieve::measure_set<keysieve::LinearSet>("with linear probing", keys, answers);
}
