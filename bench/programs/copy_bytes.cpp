// The copy limit of a job: reads its inputs and writes as many bytes as it does, with no other
// work, on several threads and through buffers that stay in the cache.
//
//   copy_bytes THREADS OUTPUT OUTPUT_BYTES INPUT...
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <future>

#include "bench/programs/program.h"

namespace {

constexpr size_t kBufferBytes = size_t{256} << 10;
constexpr size_t kChunkBytes = 16 * kBufferBytes;

struct Chunk {
  const std::string* path;
  size_t start;
  size_t end;
};

size_t checked(ssize_t result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return static_cast<size_t>(result);
}

void copy(const Words& words) {
  const uint64_t threads = number_in(words.at(0));
  const size_t output_bytes = number_in(words.at(2));
  std::vector<Chunk> chunks;
  size_t input_bytes = 0;
  for (size_t i = 3; i < words.size(); ++i) {
    const size_t bytes = std::filesystem::file_size(words[i]);
    for (size_t at = 0; at < bytes; at += kChunkBytes)
      chunks.push_back({&words[i], at, std::min(at + kChunkBytes, bytes)});
    input_bytes += bytes;
  }
  const int output = open(words[1].c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  checked(output);
  // Only a hint: blocks that are allotted in one step make the writes cheaper.
  static_cast<void>(fallocate(output, 0, 0, static_cast<off_t>(output_bytes)));

  std::atomic<size_t> next_chunk = 0;
  std::atomic<size_t> bytes_read = 0;
  const auto output_offset = [&](size_t read) {
    return static_cast<size_t>(static_cast<__uint128_t>(read) * output_bytes / input_bytes);
  };
  const auto work = [&] {
    std::vector<char> buffer(kBufferBytes);
    for (size_t i = next_chunk++; i < chunks.size(); i = next_chunk++) {
      const int input = open(chunks[i].path->c_str(), O_RDONLY);
      for (size_t at = chunks[i].start; at < chunks[i].end; at += kBufferBytes) {
        const size_t got =
            checked(pread(input, buffer.data(), kBufferBytes, static_cast<off_t>(at)));
        const size_t before = bytes_read.fetch_add(got);
        for (size_t to = output_offset(before), end = output_offset(before + got); to < end;) {
          to += checked(pwrite(output, buffer.data(), std::min(end - to, kBufferBytes),
                               static_cast<off_t>(to)));
        }
      }
      close(input);
    }
  };
  std::vector<std::future<void>> others;
  for (uint64_t i = 1; i < threads; ++i) others.push_back(std::async(std::launch::async, work));
  work();
  for (auto& other : others) other.get();
}

}  // namespace

int main(int count, char** words) { return run_program(count, words, copy); }
