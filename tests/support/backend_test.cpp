#include "tests/support/backend_test.h"

#include <fstream>

#include "tests/support/simulated_device.h"

namespace keysieve::testing {

bool quick() { return secure_getenv("KEYSIEVE_TEST_QUICK") != nullptr; }

std::filesystem::path public_data() {
  const char* directory = secure_getenv("KEYSIEVE_DATA");
  return directory != nullptr && std::filesystem::is_directory(directory) ? directory : "";
}

std::string joined(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  return text;
}

std::string read_content(const std::filesystem::path& path) {
  std::string content(std::filesystem::file_size(path), 0);
  std::ifstream(path, std::ios::binary)
      .read(content.data(), static_cast<std::streamsize>(content.size()));
  return content;
}

FileTest::FileTest()
    : directory_(std::filesystem::temp_directory_path() /
                 ("keysieve-test-" + std::to_string(std::random_device()()))) {
  std::filesystem::create_directory(directory_);
}

FileTest::~FileTest() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

Input FileTest::make_input(const std::string& content, const std::string& name) const {
  std::filesystem::remove(path(name));
  std::ofstream(path(name), std::ios::binary) << content;
  return {{path(name)}};
}

void OnBackend::SetUp() {
  const std::string name = GetParam();
  resources_.device = DeviceChoice::gpu;
  resources_.memory = 4 * kGiB;
  if (is_simulated()) {
    tuning_.device = make_simulated_device();
  } else if (name == "real_gpu") {
    try {
      tuning_.device = open_cuda_device(0);
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  } else {
    const Lines sets = instruction_sets();
    resources_.device = DeviceChoice::cpu;
    resources_.instruction_set = name == "baseline" ? sets.back() : name;
    if (std::count(sets.begin(), sets.end(), resources_.instruction_set) == 0)
      GTEST_SKIP() << "this processor has no " << name;
  }
}

const Resources& OnBackend::resources(unsigned threads, size_t block_bytes,
                                      size_t structure_bytes) {
  resources_.threads = threads;
  tuning_.block_bytes = block_bytes;
  tuning_.structure_bytes = structure_bytes;
  return resources_;
}

void OnBackend::in_batches(Engine& engine, size_t items, size_t batch_size,
                           const std::function<void(Batch&, size_t, size_t)>& work) {
  engine.run_ranges(items, batch_size,
                    [&](Batch& batch, size_t count) { work(batch, batch.first_key_index, count); });
}

INSTANTIATE_TEST_SUITE_P(Backends, OnBackend,
                         ::testing::Values("avx512", "avx2", "baseline", "simulated", "real_gpu"),
                         [](const auto& backend) { return std::string(backend.param); });

}  // namespace keysieve::testing
