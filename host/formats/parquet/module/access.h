// Lends keysieve's memory and files to Apache's libraries, and brings their failures back.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <parquet/exception.h>

#include "host/formats/parquet/parquet_module.h"
#include "keysieve/error.h"

namespace keysieve {

// For a message, with control characters escaped.
std::string quote_name(const std::string& name);

// One thread's. The libraries expect no exception from a pool or a file, so it keeps the first.
class Access final : public arrow::MemoryPool {
 public:
  explicit Access(std::pmr::memory_resource& memory) : memory_(memory) {}
  explicit Access(BudgetedMemory& memory) : memory_(memory), budget_(&memory) {}

  // For memory that the libraries take from the heap, and not from this pool.
  void reserve(BudgetedMemory::Use use, size_t bytes) {
    if (budget_ != nullptr) budget_->reserve(use, bytes);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file(const ParquetModule::ReadAt& read_at,
                                                    uint64_t bytes);

  // Runs calls into the libraries.
  template <class Calls>
  auto guard(Calls calls) {
    try {
      return calls();
    } catch (const Error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      if (failure_) std::rethrow_exception(failure_);
      fail_as_unreadable(error.what());
    }
  }
  [[noreturn]] static void fail_as_unreadable(std::string_view cause);

  // Runs calls that the libraries make.
  arrow::Status answer(const std::function<void()>& calls);

  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override;
  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                           uint8_t** memory) override;
  void Free(uint8_t* memory, int64_t size, int64_t alignment) override;
  int64_t bytes_allocated() const override { return 0; }
  int64_t total_bytes_allocated() const override { return 0; }
  int64_t num_allocations() const override { return 0; }
  std::string backend_name() const override { return "keysieve"; }

 private:
  std::pmr::memory_resource& memory_;
  BudgetedMemory* budget_ = nullptr;
  std::exception_ptr failure_;
};

// Names the column in the message of an exception that the libraries throw in `calls`.
template <class Calls>
auto with_column_name(const std::string& name, Calls calls) {
  try {
    return calls();
  } catch (const parquet::ParquetException& error) {
    throw parquet::ParquetException("column ", quote_name(name), ": ", error.what());
  }
}

inline void require(const arrow::Status& status) {
  if (!status.ok()) throw parquet::ParquetException(status.message());
}

template <class T>
T get_value(arrow::Result<T> result) {
  require(result.status());
  return result.MoveValueUnsafe();
}

}  // namespace keysieve
