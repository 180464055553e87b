// Finding line ends. The text is padded, as kernels/keys.h describes.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "host/runtime/memory.h"
#include "host/simd/instruction_set.h"

namespace keysieve {

// Returns the offset of each line, and then that of the end of the last.
std::span<const uint32_t> find_lines(InstructionSet set, std::span<const uint8_t> text,
                                     uint8_t terminator, size_t max_lines,
                                     Scratch<uint32_t>& starts);

// Writes the offset after each byte that is one of the four, and up to 8 spare entries.
size_t find_any_of(InstructionSet set, std::span<const uint8_t> text, std::array<uint8_t, 4> marks,
                   uint32_t* ends);

// Writes the line index that kernels/keys.h describes, and returns the number of lines.
size_t index_lines(InstructionSet set, std::span<const uint8_t> text, uint8_t terminator,
                   uint32_t* line_index);

size_t count_lines(InstructionSet set, std::span<const uint8_t> text, uint8_t terminator);

}  // namespace keysieve
