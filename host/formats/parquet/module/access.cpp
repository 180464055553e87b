#include "host/formats/parquet/module/access.h"

#include <arrow/buffer.h>

#include <bit>
#include <nlohmann/json.hpp>

namespace keysieve {
namespace {

// Few sizes, so that a freed block fits a later need.
size_t block_for(int64_t size) {
  const size_t padded = static_cast<size_t>(size) + kPadding;
  return round_up(padded, std::bit_floor(padded) / 4);
}

class ArrowFileAdapter final : public arrow::io::RandomAccessFile {
 public:
  ArrowFileAdapter(Access& access, const ParquetModule::ReadAt& read_at, uint64_t bytes)
      : access_(access), read_at_(read_at), bytes_(static_cast<int64_t>(bytes)) {}

  arrow::Result<int64_t> GetSize() override { return bytes_; }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return {};
  }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    size_t count = 0;
    ARROW_RETURN_NOT_OK(access_.answer([&] {
      count = read_at_({static_cast<uint8_t*>(out), static_cast<size_t>(size)},
                       static_cast<uint64_t>(position_));
    }));
    position_ += static_cast<int64_t>(count);
    return static_cast<int64_t>(count);
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::ResizableBuffer> buffer,
                          arrow::AllocateResizableBuffer(size, &access_));
    ARROW_ASSIGN_OR_RAISE(const int64_t count, Read(size, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(count, false));
    return buffer;
  }

 private:
  Access& access_;
  const ParquetModule::ReadAt& read_at_;
  int64_t bytes_;
  int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> Access::file(const ParquetModule::ReadAt& read_at,
                                                          uint64_t bytes) {
  return std::make_shared<ArrowFileAdapter>(*this, read_at, bytes);
}

std::string quote_name(const std::string& name) {
  return nlohmann::json(name.substr(0, 200))
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void Access::fail_as_unreadable(std::string_view cause) {
  throw Error("it is damaged, or is Parquet that cannot be read: " +
              std::string(cause.substr(0, std::min<size_t>(cause.find('\n'), 300))));
}

arrow::Status Access::answer(const std::function<void()>& calls) {
  try {
    calls();
    return {};
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
    return arrow::Status::IOError("refused");
  }
}

arrow::Status Access::Allocate(int64_t size, int64_t alignment, uint8_t** out) {
  if (size < 0 || size > INT64_MAX / 2) return arrow::Status::Invalid("a size is impossible");
  return answer([&] {
    *out = static_cast<uint8_t*>(memory_.allocate(block_for(size), static_cast<size_t>(alignment)));
  });
}

arrow::Status Access::Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                                 uint8_t** memory) {
  if (new_size >= 0 && block_for(old_size) == block_for(new_size)) return {};
  uint8_t* moved = nullptr;
  ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
  std::copy_n(*memory, std::min(old_size, new_size), moved);
  Free(std::exchange(*memory, moved), old_size, alignment);
  return {};
}

void Access::Free(uint8_t* memory, int64_t size, int64_t alignment) {
  memory_.deallocate(memory, block_for(size), static_cast<size_t>(alignment));
}

}  // namespace keysieve
