#include "host/io/frame_cutter.h"

namespace keysieve {

void FrameCutter::Claim::fill() const {
  std::ranges::copy(head_, head_place_);
  std::ranges::copy(tail_, tail_place_);
}

void FrameCutter::Claim::compress(Compression compression, Compressor& compressor,
                                  ByteBuffer& out) const {
  if (ends_empty_stream_) compressor.compress(compression, {}, out);
  for (Bytes frames : finished_) {
    while (!frames.empty()) {
      const size_t size = std::min(frames.size(), kFrameBytes);
      compressor.compress(compression, frames.first(size), out);
      frames = frames.subspan(size);
    }
  }
}

void FrameCutter::begin_with(std::string_view header) {
  if (header.empty()) return;
  open_.ensure_capacity(round_up(header.size(), kFrameBytes));
  open_.append(header);
}

FrameCutter::Claim FrameCutter::claim(Bytes chunk, bool is_last, ByteBuffer& spare) {
  Claim claim;
  is_empty_ = is_empty_ && chunk.empty() && open_.size() == 0;
  claim.ends_empty_stream_ = is_empty_ && is_last;
  if (open_.size() > 0) {
    const size_t available = round_up(open_.size(), kFrameBytes) - open_.size();
    claim.head_ = chunk.first(std::min(available, chunk.size()));
    claim.head_place_ = open_.data() + open_.size();
    open_.extend(claim.head_.size());
    chunk = chunk.subspan(claim.head_.size());
    if (claim.head_.size() < available && !is_last) return claim;
    spare.swap(open_);
    open_.clear();
    claim.finished_[0] = spare.bytes();
  }
  claim.finished_[1] = is_last ? chunk : chunk.first(round_down(chunk.size(), kFrameBytes));
  claim.tail_ = chunk.subspan(claim.finished_[1].size());
  if (claim.tail_.empty()) return claim;
  claim.tail_place_ = open_.ensure_capacity(kFrameBytes);
  open_.extend(claim.tail_.size());
  return claim;
}

}  // namespace keysieve
