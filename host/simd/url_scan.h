// Tells at a glance the many URLs that are normal already.
#pragma once

#include "host/runtime/bytes.h"
#include "host/simd/instruction_set.h"

namespace keysieve {

// Bits, as whole bools would be returned by way of memory.
struct UrlScanResult {
  // It begins with http:// or https://, a host in lower case and a slash, and has neither a byte
  // that needs an escape, nor a fragment, nor a segment that begins with a dot.
  bool is_plain : 1;
  bool has_escapes : 1;
  bool has_ampersand : 1;
};

// Texts are padded.
struct UrlScans {
  UrlScanResult (*glance_at)(Bytes text);
  // These give the place of the first byte that is no letter, digit, hyphen or dot; and of the
  // first that is a % or needs an escape. Or else the size.
  size_t (*end_of_name)(Bytes text);
  size_t (*first_to_escape)(Bytes text);
};

UrlScans get_url_scans(InstructionSet set);

}  // namespace keysieve
