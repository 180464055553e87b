#include "host/simd/instruction_set.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/detect_targets.h>

#include "host/runtime/text.h"
#include "keysieve/error.h"
#include "keysieve/options.h"

namespace keysieve {
namespace {

// Highway's own test is in its library, which spends 3 ms timing a clock when it is loaded.
std::vector<InstructionSet> available_sets() {
  std::vector<InstructionSet> sets;
#if HWY_ARCH_X86_64
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                    __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd");
  if (avx512 && (HWY_TARGETS & HWY_AVX3) != 0) sets.push_back(InstructionSet::avx512);
  if (avx2 && (HWY_TARGETS & HWY_AVX2) != 0) sets.push_back(InstructionSet::avx2);
#endif
  sets.push_back(InstructionSet::baseline);
  return sets;
}

}  // namespace

std::string name_of(InstructionSet set) {
  if (set == InstructionSet::avx512) return "avx512";
  if (set == InstructionSet::avx2) return "avx2";
  return HWY_ARCH_ARM_A64 != 0 ? "neon" : "portable";
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const InstructionSet set : available_sets()) names.push_back(name_of(set));
  return names;
}

InstructionSet instruction_set_named(const std::string& name) {
  for (const InstructionSet set : available_sets()) {
    if (name.empty() || name == name_of(set)) return set;
  }
  throw UsageError(fmt::format("this processor has no instruction set {}; it has {}", quote(name),
                               fmt::join(instruction_sets(), ", ")));
}

}  // namespace keysieve
