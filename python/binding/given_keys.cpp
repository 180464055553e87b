#include "python/binding/given_keys.h"
#include "kernels/keys.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

namespace keysieve::python {
namespace {

// Too few to be worth a thread that Ctrl-C can stop.
constexpr uint64_t kFewKeys = 1 << 16;
constexpr uint64_t kFewBytes = 16 << 20;

// Of Arrow's device interface.
struct DeviceArray {
  static constexpr int32_t kCpu = 1;
  static constexpr int32_t kCuda = 2;
  static constexpr int32_t kPinned = 3;

  ArrowArray array;
  int64_t device_id;
  int32_t device_type;
  void** sync_event;
};

template <class Structure>
Structure& inside(const nb::capsule& capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) nb::raise_python_error();
  return *static_cast<Structure*>(pointer);
}

[[noreturn]] void reject_device_type() {
  throw UsageError("keys on a GPU are strings, bytes, or integers of 32 or 64 bits, with no nulls");
}

Keys device_integers(const void* values, size_t first, size_t count, size_t width, bool is_signed) {
  if (width != 4 && width != 8) reject_device_type();
  const KeyType type = width == 4 ? (is_signed ? KeyType::i32 : KeyType::u32)
                                  : (is_signed ? KeyType::i64 : KeyType::u64);
  return Keys{type, count, static_cast<const char*>(values) + first * width}.on_device();
}

Keys device_keys(const ArrowSchema& schema, const ArrowArray& array) {
  const std::string_view format = schema.format;
  const bool is_text = std::string_view("uzUZ").contains(format);
  if (format.size() != 1 || !(is_text || std::string_view("iIlL").contains(format)) ||
      schema.dictionary != nullptr || array.n_buffers != (is_text ? 3 : 2) || array.length < 0 ||
      array.offset < 0 || (array.null_count != 0 && array.buffers[0] != nullptr)) {
    reject_device_type();
  }
  const auto first = static_cast<size_t>(array.offset);
  const auto count = static_cast<size_t>(array.length);
  const size_t width = std::string_view("uziI").contains(format) ? 4 : 8;
  if (!is_text) return device_integers(array.buffers[1], first, count, width, format[0] >= 'a');
  // The interface does not tell the size of the text.
  const size_t text_bytes = array.buffers[2] == nullptr ? 0 : INT64_MAX;
  return Keys{KeyType::text,
              count,
              array.buffers[2],
              text_bytes,
              static_cast<const char*>(array.buffers[1]) + first * width,
              width}
      .on_device();
}

// False also where the size of the values is not known at once.
bool is_small_array(const ArrowSchema& schema, const ArrowArray& array) {
  if (std::cmp_greater(array.length, kFewKeys) || schema.dictionary != nullptr) return false;
  const std::string_view format = schema.format;
  if (format.size() != 1) return format.starts_with('t');
  if (!std::string_view("uzUZ").contains(format)) return true;
  if (array.n_buffers < 2 || array.buffers[1] == nullptr || array.offset < 0 || array.length < 0)
    return true;
  const IntegerKeys offsets{array.buffers[1], format[0] >= 'a' ? 4U : 8U, true};
  return offsets[static_cast<size_t>(array.offset + array.length)] -
             offsets[static_cast<size_t>(array.offset)] <=
         kFewBytes;
}

}  // namespace

void KeyArgument::take_list(nb::handle items) {
  rows_.stream = list_.emplace(items).stream();
  rows_.likely_count = std::max<uint64_t>(list_->size(), 1);
  is_short_ = list_->size() <= kFewKeys && list_->count_text_bytes() <= kFewBytes;
}

void KeyArgument::take_stream(const nb::capsule& stream, uint64_t likely_count) {
  foreign_stream_ = &inside<ArrowArrayStream>(stream, "arrow_array_stream");
  if (foreign_stream_->release == nullptr) throw UsageError("the Arrow stream has been released");
  capsules_.push_back(stream);
  static constexpr auto kGetSource = [](ArrowArrayStream* own) {
    return static_cast<KeyArgument*>(own->private_data)->foreign_stream_;
  };
  // The producer may be a Python generator.
  stream_ = {
      .get_schema =
          [](ArrowArrayStream* own, ArrowSchema* out) {
            return kGetSource(own)->get_schema(kGetSource(own), out);
          },
      .get_next =
          [](ArrowArrayStream* own, ArrowArray* out) {
            return suspend_on_thread_exit(
                [&] { return kGetSource(own)->get_next(kGetSource(own), out); });
          },
      .get_last_error =
          [](ArrowArrayStream* own) { return kGetSource(own)->get_last_error(kGetSource(own)); },
      .release = [](ArrowArrayStream*) {},
      .private_data = this};
  rows_.stream = &stream_;
  rows_.likely_count = likely_count;
}

void KeyArgument::take_array(const nb::capsule& schema, const nb::capsule& array) {
  capsules_ = {schema, array};
  stream_array(inside<ArrowSchema>(schema, "arrow_schema"),
               inside<ArrowArray>(array, "arrow_array"));
  is_short_ = is_small_array(schema_, array_);
}

void KeyArgument::take_device_array(const nb::capsule& schema, const nb::capsule& array) {
  capsules_ = {schema, array};
  const auto& device = inside<DeviceArray>(array, "arrow_device_array");
  stream_array(inside<ArrowSchema>(schema, "arrow_schema"), device.array);
  if (device.device_type == DeviceArray::kCpu ||
      (device.device_type == DeviceArray::kPinned && device.sync_event == nullptr)) {
    is_short_ = is_small_array(schema_, array_);
    return;
  }
  if (device.device_type != DeviceArray::kCuda)
    throw UsageError("the array is neither in host memory nor in that of an NVIDIA GPU");
  on_device_ = device_keys(schema_, array_);
  if (device.sync_event != nullptr) on_device_->event = *device.sync_event;
}

void KeyArgument::take_buffer(const Buffer& values, std::string format,
                              const std::optional<Buffer>& validity) {
  arrays_.emplace_back(values);
  if (validity) arrays_.emplace_back(*validity);
  format_ = std::move(format);
  buffers_ = {validity ? validity->data() : nullptr, values.data()};
  stream_array({.format = format_.c_str(), .release = [](ArrowSchema*) {}},
               {.length = static_cast<int64_t>(values.size()),
                .null_count = validity ? -1 : 0,
                .n_buffers = std::ssize(buffers_),
                .buffers = buffers_.data(),
                .release = [](ArrowArray*) {}});
  is_short_ = is_small_array(schema_, array_);
}

// The caller has asked the DLPack producer to order its work before the legacy default stream.
void KeyArgument::take_tensor(const Tensor& values) {
  arrays_.emplace_back(values);
  const auto code = static_cast<nb::dlpack::dtype_code>(values.dtype().code);
  const bool is_signed = code == nb::dlpack::dtype_code::Int;
  if (!is_signed && code != nb::dlpack::dtype_code::UInt) reject_device_type();
  on_device_ = device_integers(values.data(), 0, values.size(), values.itemsize(), is_signed);
}

void KeyArgument::stream_array(const ArrowSchema& schema, const ArrowArray& array) {
  if (schema.release == nullptr || array.release == nullptr || schema.format == nullptr)
    throw UsageError("the Arrow array has been released");
  schema_ = schema;
  array_ = array;
  schema_.release = [](ArrowSchema* lent) { lent->release = nullptr; };
  array_.release = [](ArrowArray* lent) { lent->release = nullptr; };
  stream_ = {.get_schema =
                 [](ArrowArrayStream* stream, ArrowSchema* out) {
                   *out = static_cast<KeyArgument*>(stream->private_data)->schema_;
                   return 0;
                 },
             .get_next =
                 [](ArrowArrayStream* stream, ArrowArray* out) {
                   *out =
                       std::exchange(static_cast<KeyArgument*>(stream->private_data)->array_, {});
                   return 0;
                 },
             .get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; },
             .release = [](ArrowArrayStream*) {},
             .private_data = this};
  rows_.stream = &stream_;
  rows_.likely_count = std::max<uint64_t>(static_cast<uint64_t>(array.length), 1);
}

void KeyArgument::name_fields(const Input& input) {
  rows_.key = input.key;
  rows_.except = input.except;
  rows_.nulls = input.nulls;
}

void bind_keys(nb::module_& module) {
  nb::class_<KeyArgument>(module, "Keys")
      .def(nb::init<>())
      .def("take_list", &KeyArgument::take_list)
      .def("take_stream", &KeyArgument::take_stream)
      .def("take_array", &KeyArgument::take_array)
      .def("take_device_array", &KeyArgument::take_device_array)
      .def("take_buffer", &KeyArgument::take_buffer, nb::arg(), nb::arg(), nb::arg().none())
      .def("take_tensor", &KeyArgument::take_tensor, nb::arg().noconvert());
}

}  // namespace keysieve::python
