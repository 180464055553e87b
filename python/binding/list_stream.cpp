#include "python/binding/list_stream.h"
#include "python/binding/interpreter_exit.h"

#include <cmath>
#include <cstring>

namespace keysieve::python {
namespace {

constexpr size_t kChunkKeys = 8192;
constexpr size_t kChunkBytes = size_t{400} << 10;
constexpr size_t kItemsAhead = 16;

PyObject* checked(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return result;
}

std::string_view get_ascii(PyObject* text) {
  return {static_cast<const char*>(PyUnicode_DATA(text)),
          static_cast<size_t>(PyUnicode_GET_LENGTH(text))};
}

std::string_view bytes_in(PyObject* bytes) {
  return {PyBytes_AS_STRING(bytes), static_cast<size_t>(PyBytes_GET_SIZE(bytes))};
}

std::optional<std::string_view> other_key_bytes(PyObject* value, nb::object& spelled) {
  if (PyBytes_Check(value)) return bytes_in(value);
  if (value == Py_None || (PyFloat_Check(value) && std::isnan(PyFloat_AS_DOUBLE(value))))
    return std::nullopt;
  if (PyBool_Check(value)) return value == Py_True ? "true" : "false";
  // Python code may run from here on, and take the value out of its list.
  const nb::object held = nb::borrow(value);
  if (PyUnicode_Check(value)) {
    // A lone surrogate is written as JSON's escape of it is.
    spelled = nb::steal(checked(PyUnicode_AsEncodedString(value, "utf-8", "surrogatepass")));
  } else if (PyIndex_Check(value)) {
    spelled = nb::steal(checked(PyNumber_ToBase(value, 10)));
    return get_ascii(spelled.ptr());
  } else if (PyByteArray_Check(value) || PyMemoryView_Check(value)) {
    spelled = nb::steal(checked(PyBytes_FromObject(value)));
  } else {
    PyErr_Format(PyExc_TypeError,
                 "a key is a str, bytes, an int or None, not %.100s; other types go in an Arrow or "
                 "NumPy array",
                 Py_TYPE(value)->tp_name);
    nb::raise_python_error();
  }
  return bytes_in(spelled.ptr());
}

void prefetch(const PyObject* value) {
  __builtin_prefetch(value);
  __builtin_prefetch(reinterpret_cast<const char*>(value) + 64);
}

}  // namespace

std::optional<std::string_view> key_bytes(PyObject* value, nb::object& spelled) {
  if (PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT_ASCII(value)) return get_ascii(value);
  return other_key_bytes(value, spelled);
}

ListStream::ListStream(nb::handle items)
    : items_(nb::steal(checked(PySequence_Fast(items.ptr(), "keys are a list or a tuple")))) {
  stream_ = {.get_schema =
                 [](ArrowArrayStream*, ArrowSchema* out) {
                   *out = {.format = "Z",
                           .release = [](ArrowSchema* schema) { schema->release = nullptr; }};
                   return 0;
                 },
             .get_next =
                 [](ArrowArrayStream* stream, ArrowArray* out) {
                   auto& self = *static_cast<ListStream*>(stream->private_data);
                   const nb::gil_scoped_acquire held;
                   try {
                     if (held) suspend_on_thread_exit([&] { self.fill(*out); });
                     return held ? 0 : ECANCELED;
                   } catch (...) {
                     self.failure_ = std::current_exception();
                     return EINVAL;
                   }
                 },
             .get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; },
             .release = [](ArrowArrayStream*) {},
             .private_data = this};
}

void ListStream::check_items() const {
  nb::object spelled;
  for (size_t i = 0; i < size(); ++i) {
    PyObject* const* items = PySequence_Fast_ITEMS(items_.ptr());
    if (i + kItemsAhead < size()) __builtin_prefetch(items[i + kItemsAhead]);
    if (!PyUnicode_Check(items[i]) && !PyLong_Check(items[i])) key_bytes(items[i], spelled);
  }
}

size_t ListStream::count_text_bytes() const {
  size_t bytes = 0;
  for (PyObject* item : std::span(PySequence_Fast_ITEMS(items_.ptr()), size())) {
    if (PyUnicode_Check(item)) bytes += static_cast<size_t>(PyUnicode_GET_LENGTH(item));
    if (PyBytes_Check(item) || PyByteArray_Check(item)) bytes += static_cast<size_t>(Py_SIZE(item));
  }
  return bytes;
}

void ListStream::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

ListStream::Chunk& ListStream::free_chunk() {
  for (const std::unique_ptr<Chunk>& chunk : chunks_) {
    if (!chunk->is_lent) return *chunk;
  }
  return *chunks_.emplace_back(std::make_unique<Chunk>());
}

void ListStream::fill(ArrowArray& out) {
  out = {};
  if (next_ >= size()) return;
  Chunk& chunk = free_chunk();
  const size_t max_value = std::min(kChunkKeys, size() - next_);
  chunk.offsets.resize(max_value + 1);
  chunk.validity.assign(max_value / 8 + 1, 0xff);
  nb::object spelled;
  size_t bytes = 0;
  size_t count = 0;
  int64_t nulls = 0;
  for (; count < max_value && bytes < kChunkBytes && next_ < size(); ++count) {
    PyObject* const* items = PySequence_Fast_ITEMS(items_.ptr());
    if (next_ + kItemsAhead < size()) prefetch(items[next_ + kItemsAhead]);
    if (const std::optional<std::string_view> key = key_bytes(items[next_++], spelled)) {
      if (bytes + key->size() >= chunk.text.size())
        chunk.text.resize(std::max(bytes + key->size() + 1, 2 * bytes + 64 * max_value));
      std::memcpy(&chunk.text[bytes], key->data(), key->size());
      bytes += key->size();
    } else {
      chunk.validity[count / 8] ^= static_cast<uint8_t>(1U << count % 8);
      ++nulls;
    }
    chunk.offsets[count + 1] = static_cast<int64_t>(bytes);
  }
  chunk.buffers = {chunk.validity.data(), chunk.offsets.data(), chunk.text.data()};
  chunk.is_lent = true;
  out = {.length = static_cast<int64_t>(count),
         .null_count = nulls,
         .n_buffers = std::ssize(chunk.buffers),
         .buffers = chunk.buffers.data(),
         .release =
             [](ArrowArray* array) {
               array->release = nullptr;
               static_cast<Chunk*>(array->private_data)->is_lent = false;
             },
         .private_data = &chunk};
}

}  // namespace keysieve::python
