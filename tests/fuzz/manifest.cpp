// The seen-set's manifest reader. What it accepts has the size that its header gives.
#include "host/seen/manifest.h"

#include "host/records/stored_settings.h"
#include "tests/fuzz/saved_file.h"

namespace keysieve {
namespace {

void repair(uint8_t options, std::vector<uint8_t>& content) {
  if ((options & 1) != 0 && content.size() > kCrcBytes)
    seal(std::span(content).first(content.size() - kCrcBytes));
}

void check(size_t bytes) {
  const std::optional<Manifest> manifest = Manifest::read(".");
  require(manifest.has_value());
  const size_t first_version = 44 + 16 * manifest->runs.size() + 24 * manifest->outputs.size();
  const size_t second_version =
      first_version + 32 + 8 * stored_words(manifest->settings, manifest->columns).size();
  const size_t third_version = second_version + 16 + 16 * manifest->runs.size();
  require(bytes == first_version || bytes == second_version || bytes == third_version);
}

}  // namespace
}  // namespace keysieve

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  return keysieve::fuzz_saved_file(keysieve::kManifestName, {bytes, size}, keysieve::repair,
                                   keysieve::check);
}
