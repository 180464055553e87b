// Python's own values as keys.
#pragma once

#include "keysieve/arrow.h"
#include "python/binding/calls.h"

namespace keysieve::python {

// The bytes of a str, bytes, int or bool, which last while it and `spelled` do. Nothing for None
// and NaN. Throws TypeError for the rest.
std::optional<std::string_view> key_bytes(PyObject* value, nb::object& spelled);

// A list or a tuple, as an Arrow stream of bytes. Each chunk takes the GIL for as long as it is
// copied.
class ListStream {
 public:
  explicit ListStream(nb::handle items);
  ListStream(const ListStream&) = delete;
  ListStream& operator=(const ListStream&) = delete;

  // These need the GIL. The first throws as key_bytes() would.
  void check_items() const;
  size_t size() const { return static_cast<size_t>(PySequence_Fast_GET_SIZE(items_.ptr())); }
  // The total length of its strings and bytes.
  size_t count_text_bytes() const;
  void rethrow_failure() const;

  ArrowArrayStream* stream() { return &stream_; }

 private:
  struct Chunk {
    std::vector<int64_t> offsets{};
    std::vector<char> text{};
    std::vector<uint8_t> validity{};
    std::array<const void*, 3> buffers{};
    std::atomic<bool> is_lent{false};
  };

  void fill(ArrowArray& out);
  Chunk& free_chunk();

  nb::object items_;
  size_t next_ = 0;
  std::exception_ptr failure_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
  ArrowArrayStream stream_;
};

}  // namespace keysieve::python
