// Cuts a stream into frames of one size, wherever its chunks end, so that it compresses to the same
// bytes on any number of threads.
#pragma once

#include <array>

#include "host/io/compression.h"

namespace keysieve {

class FrameCutter {
 public:
  // A chunk's place in the stream.
  class Claim {
   public:
    // Copies the parts that share a frame with other chunks.
    void fill() const;
    // The frames that the chunk ends. They are whole once it and all earlier claims are filled.
    std::array<Bytes, 2> finished() const { return finished_; }
    bool ends_frames() const {
      return ends_empty_stream_ || !finished_[0].empty() || !finished_[1].empty();
    }
    void compress(Compression compression, Compressor& compressor, ByteBuffer& out) const;

   private:
    friend class FrameCutter;

    Bytes head_, tail_;
    uint8_t* head_place_ = nullptr;
    uint8_t* tail_place_ = nullptr;
    std::array<Bytes, 2> finished_;
    bool ends_empty_stream_ = false;  // which still needs one frame
  };

  // While the stream is empty.
  void begin_with(std::string_view header);
  // In order. It trades buffers with `spare`, which must outlast all claims so far.
  Claim claim(Bytes chunk, bool is_last, ByteBuffer& spare);

 private:
  ByteBuffer open_;  // it never moves, as it has room to the end of its frame
  bool is_empty_ = true;
};

}  // namespace keysieve
