// Releases a structure of Arrow's C interfaces.
#pragma once

#include "keysieve/arrow.h"

namespace keysieve {

template <class Structure>
struct Owned : Structure {
  Owned() : Structure{} {}
  // Moves it, as the specification says.
  explicit Owned(Structure& from) : Structure(from) { from.release = nullptr; }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

}  // namespace keysieve
