// The instruction sets that vector code is compiled for. A job picks one and passes it down.
#pragma once

#include <string>

namespace keysieve {

// `baseline` is NEON on arm64, and portable code elsewhere.
enum class InstructionSet { avx512, avx2, baseline };

// The best one for an empty name. Throws UsageError for one that this processor lacks.
InstructionSet instruction_set_named(const std::string& name);

std::string name_of(InstructionSet set);

}  // namespace keysieve
