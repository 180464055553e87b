// What --near means for a job's keys.
#pragma once

#include "host/keys/token_options.h"
#include "keysieve/options.h"

namespace keysieve {

// Nothing for a similarity of 1, which compares token sequences exactly.
inline std::optional<Near> to_minhash_options(const std::optional<Near>& near) {
  return near && near->similarity < 1 ? near : std::nullopt;
}

inline TokenOptions to_token_options(const std::optional<Near>& near) {
  if (!near) return {};
  return {to_minhash_options(near) ? TokenMode::weighted_parts : TokenMode::sequence};
}

}  // namespace keysieve
