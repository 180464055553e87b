// Memory for the compression libraries.
#pragma once

#include <lzma.h>

#include <new>

namespace keysieve {

template <auto Free>
struct Freeing {
  template <class T>
  void operator()(T* context) const {
    Free(context);
  }
};

template <class T>
T* allocated(T* context) {
  if (context == nullptr) throw std::bad_alloc();
  return context;
}

// In place of malloc, which would keep each thread's freed windows resident.
extern const lzma_allocator kXzAllocator;
void* allocate_for_bzip2(void* unused, int count, int size);
void free_for_codec(void* unused, void* memory);

}  // namespace keysieve
