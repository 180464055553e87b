// Plain structs as bytes, for another process of the same version of keysieve. The same value gives
// the same bytes, and a new member needs no code here.
#pragma once

#include <optional>
#include <ranges>
#include <string>

#include "host/runtime/bytes.h"
#include "keysieve/error.h"

// Only a structured binding pack can list any struct's members.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wc++26-extensions"

namespace keysieve {

struct Archive {
  template <class T>
  static std::string pack(const T& value) {
    std::string bytes;
    put(value, bytes);
    return bytes;
  }

  template <class T>
  static T unpack(std::string_view bytes) {
    T value{};
    take(value, bytes);
    return value;
  }

 private:
  template <class T>
  static constexpr bool kIsOptional = requires(T value) { value.has_value(); };
  template <class T>
  static constexpr bool kIsList = requires(T value) { value.clear(); };

  template <class T>
  static void put(const T& value, std::string& to) {
    if constexpr (std::is_scalar_v<T>) {
      to += to_text(to_bytes(std::span(&value, 1)));
    } else if constexpr (kIsOptional<T>) {
      put(value.has_value(), to);
      if (value) put(*value, to);
    } else if constexpr (kIsList<T>) {
      put(uint64_t{value.size()}, to);
      for (const auto& item : value) put(item, to);
    } else {
      const auto& [... members] = value;
      (put(members, to), ...);
    }
  }

  template <class T>
  static T next(std::string_view& from) {
    T value{};
    take(value, from);
    return value;
  }

  template <class T>
  static void take(T& value, std::string_view& from) {
    if constexpr (std::is_scalar_v<T>) {
      if (from.size() < sizeof value)
        throw Error(
            "a job's file was written by another build of keysieve; install the same build on all "
            "machines");
      from.copy(reinterpret_cast<char*>(&value), sizeof value);
      from.remove_prefix(sizeof value);
    } else if constexpr (kIsOptional<T>) {
      if (next<bool>(from)) value = next<typename T::value_type>(from);
    } else if constexpr (kIsList<T>) {
      for (auto left = next<uint64_t>(from); left > 0; --left)
        value.insert(value.end(), next<typename T::value_type>(from));
    } else {
      auto& [... members] = value;
      (take(members, from), ...);
    }
  }
};

}  // namespace keysieve

#pragma GCC diagnostic pop
