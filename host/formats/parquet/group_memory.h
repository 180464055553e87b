// The memory with which one thread decodes and encodes row groups. Blocks are kept for the next
// page, since touching fresh ones costs more than filling them.
#pragma once

#include <functional>
#include <map>

#include "host/formats/parquet/parquet_module.h"
#include "host/runtime/memory.h"

namespace keysieve {

class GroupMemory final : public BudgetedMemory {
 public:
  GroupMemory() = default;
  GroupMemory(const GroupMemory&) = delete;
  GroupMemory& operator=(const GroupMemory&) = delete;
  ~GroupMemory() override { free_spares(); }

  // Returns the --memory option under which a thread would have `needed_bytes`.
  using SuggestMemory = std::function<std::string(size_t needed_bytes)>;

  // `borrow` may wait, and returns how many more bytes it lends. Past those, allocation throws
  // Error.
  void begin(size_t own_bytes, SuggestMemory suggest_memory, std::function<size_t()> borrow = {});
  void reserve(Use use, size_t bytes) override;
  bool has_reservation(Use use) const { return reserved_bytes_.at(static_cast<size_t>(use)) > 0; }
  // Gives back what it has borrowed.
  void end();

 private:
  void* do_allocate(size_t bytes, size_t alignment) override;
  void do_deallocate(void* block, size_t bytes, size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
  // Throws unless `bytes` more fit the limit.
  void ensure_capacity(size_t bytes);
  void free_spares(size_t min_size = 0, size_t max_size = SIZE_MAX);

  size_t own_bytes_ = 0;
  size_t max_bytes_ = 0;
  size_t held_ = 0;                         // with the spares and the reservations
  std::array<size_t, 4> reserved_bytes_{};  // for each Use
  SuggestMemory suggest_memory_;
  std::function<size_t()> borrow_;
  std::multimap<size_t, void*> spares_;
  std::map<void*, size_t> sizes_;  // of the spares that are in use again
};

}  // namespace keysieve
