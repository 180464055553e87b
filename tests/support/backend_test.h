// The fixture that runs a test on each instruction set, the simulated device and the real GPU.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "host/engine/engine.h"
#include "tests/support/tuning_override.h"

namespace keysieve::testing {

using Lines = std::vector<std::string>;

// Under a sanitizer, large cases shrink.
bool quick();
// Empty if the public test data is absent.
std::filesystem::path public_data();

std::string joined(const Lines& lines);
std::string read_content(const std::filesystem::path& path);

class FileTest : public ::testing::Test {
 protected:
  FileTest();
  ~FileTest() override;

  std::string path(const std::string& name) const { return directory_ / name; }
  Input make_input(const std::string& content, const std::string& name = "input") const;

 private:
  std::filesystem::path directory_;
};

class OnBackend : public FileTest, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override;

  // Zero leaves a size to the plan.
  const Resources& resources(unsigned threads = 2, size_t block_bytes = 0,
                             size_t structure_bytes = 0);
  Tuning& tuning() { return tuning_; }
  bool is_simulated() const { return std::string_view(GetParam()) == "simulated"; }
  bool is_real_gpu() const { return std::string_view(GetParam()) == "real_gpu"; }

  // Calls work(batch, first) for each run of `batch_size` items, on the engine's threads.
  static void in_batches(Engine& engine, size_t items, size_t batch_size,
                         const std::function<void(Batch&, size_t first, size_t count)>& work);

 private:
  Resources resources_;
  Tuning tuning_;
  TuningOverride tuned_{tuning_};
};

}  // namespace keysieve::testing
