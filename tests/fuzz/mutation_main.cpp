// Drives a fuzz target without libFuzzer: runs it on a seed file and on seeded mutations of it.
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size);

int main(int argument_count, char** arguments) {
  constexpr int kInputCount = 5000;
  if (argument_count != 2) return EXIT_FAILURE;
  std::ifstream file(arguments[1], std::ios::binary);
  const std::vector<uint8_t> seed(std::istreambuf_iterator<char>(file), {});
  if (seed.empty()) return EXIT_FAILURE;

  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int index = 0; index < kInputCount; ++index) {
    std::vector<uint8_t> input = seed;
    for (int edit = 0; edit < index % 6 && !input.empty(); ++edit) {
      const auto position = input.begin() + static_cast<ptrdiff_t>(random() % input.size());
      const uint8_t byte =
          random() % 2 == 0 ? seed[random() % seed.size()] : static_cast<uint8_t>(random());
      switch (random() % 3) {
        case 0:
          *position = byte;
          break;
        case 1:
          input.insert(position, byte);
          break;
        default:
          input.erase(position);
      }
    }
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
  return EXIT_SUCCESS;
}
