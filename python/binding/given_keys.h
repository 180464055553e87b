// The keys of one call, where they lie.
#pragma once

#include "keysieve/error.h"
#include "python/binding/list_stream.h"

namespace keysieve::python {

class KeyArgument {
 public:
  KeyArgument() = default;
  KeyArgument(const KeyArgument&) = delete;
  KeyArgument& operator=(const KeyArgument&) = delete;

  // One of these comes first. The capsules are those of Arrow's Python protocols.
  void take_list(nb::handle items);
  void take_stream(const nb::capsule& stream, uint64_t likely_count);
  void take_array(const nb::capsule& schema, const nb::capsule& array);
  void take_device_array(const nb::capsule& schema, const nb::capsule& array);
  using Buffer = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  void take_buffer(const Buffer& values, std::string format, const std::optional<Buffer>& validity);
  using Tensor = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cuda>;
  void take_tensor(const Tensor& values);

  void name_fields(const Input& input);
  // Before an update that must not fail in the middle.
  void check_items() const {
    if (list_) list_->check_items();
  }

  // Calls work(keys) without the GIL. Ctrl-C stops a long one.
  template <class Work>
  auto use(const std::stop_source& stop, Work work) {
    if (std::exchange(is_used_, true)) throw nb::value_error("these keys have been used");
    rows_.stop = stop.get_token();
    const AnyKeys keys = on_device_ ? AnyKeys(*on_device_) : AnyKeys(rows_);
    try {
      if (!on_device_ && !is_short_) return interruptibly(stop, [&] { return work(keys); });
      return run_without_gil([&] { return work(keys); });
    } catch (const Error&) {
      if (list_) list_->rethrow_failure();
      throw;
    }
  }

 private:
  void stream_array(const ArrowSchema& schema, const ArrowArray& array);

  std::vector<nb::object> capsules_;
  std::vector<nb::ndarray<nb::ro>> arrays_;
  std::optional<ListStream> list_;
  Rows rows_;
  std::optional<Keys> on_device_;
  bool is_short_ = false;
  bool is_used_ = false;

  ArrowArrayStream* foreign_stream_ = nullptr;
  // Forwards to that, or else gives one array, which others own.
  ArrowArrayStream stream_{};
  ArrowSchema schema_{};
  ArrowArray array_{};
  std::string format_;
  std::array<const void*, 2> buffers_{};
};

}  // namespace keysieve::python
