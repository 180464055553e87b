#include "host/io/decompression.h"

#include <bzlib.h>
#include <fmt/format.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <bit>

#include "host/io/codec_memory.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

constexpr const char* kCutShort = "the compressed data ends early; the file is cut short";

uint32_t at_most_1g(size_t bytes) { return static_cast<uint32_t>(std::min(bytes, kGiB)); }

// The memory plan allows a window of the largest power of two in 1/8 of the limit.
std::string format_window_option(uint64_t window_bytes) {
  return memory_option(8 * std::bit_ceil(window_bytes));
}

// Tapes and some tools pad with zeros. Returns whether anything is left.
bool skip_zeros(Bytes& in) {
  while (!in.empty() && in[0] == 0) in = in.subspan(1);
  return !in.empty();
}

class GzipStream final : public DecodingStream {
 public:
  GzipStream(std::unique_ptr<BufferedStream> source, std::string name)
      : DecodingStream(std::move(source), std::move(name)) {}

 private:
  void decode(Bytes& in, MutableBytes& out) override {
    if (!in_member_ && !begin_member(in)) return;
    state_.next_in = const_cast<uint8_t*>(in.data());  // ISA-L only reads it
    state_.avail_in = at_most_1g(in.size());
    state_.next_out = out.data();
    state_.avail_out = at_most_1g(out.size());
    if (isal_inflate(&state_) != ISAL_DECOMP_OK) fail("the gzip data is damaged");
    in = in.subspan(static_cast<size_t>(state_.next_in - in.data()));
    out = out.subspan(static_cast<size_t>(state_.next_out - out.data()));
    in_member_ = state_.block_state != ISAL_BLOCK_FINISH;
  }

  // ISA-L loses its place in a header that arrives in chunks, so each try starts afresh.
  bool begin_member(Bytes& in) {
    if (!skip_zeros(in)) return false;
    isal_inflate_init(&state_);
    state_.next_in = const_cast<uint8_t*>(in.data());
    state_.avail_in = at_most_1g(in.size());
    isal_gzip_header header{};
    const int status = isal_read_gzip_header(&state_, &header);
    if (status == ISAL_END_INPUT && in[0] == 0x1f && in.size() < kMiB) return false;
    if (status != ISAL_DECOMP_OK) fail("the gzip data is damaged, or has other bytes after it");
    // A BGZF block is a member with the FEXTRA flag, whose extra field begins with "BC".
    constexpr size_t kExtraFieldOffset = 12;
    is_bgzf_ = (in[3] & 4) != 0 && to_text(in).substr(kExtraFieldOffset).starts_with("BC\2");
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    in = in.subspan(static_cast<size_t>(state_.next_in - in.data()));
    return in_member_ = true;
  }

  void finish(Bytes left, MutableBytes& /*out*/) override {
    if (in_member_ || !left.empty()) fail(kCutShort);
    if (is_bgzf_ && state_.total_out > 0)
      fail("the BGZF data lacks its empty end-of-file block; the file is cut short");
  }

  inflate_state state_{};
  bool in_member_ = false;
  bool is_bgzf_ = false;  // of the latest member
};

class ZstdStream final : public DecodingStream {
 public:
  ZstdStream(std::unique_ptr<BufferedStream> source, std::string name,
             std::function<size_t()> largest_window)
      : DecodingStream(std::move(source), std::move(name)),
        largest_window_(std::move(largest_window)) {}

 private:
  void decode(Bytes& in, MutableBytes& out) override {
    if (!in_frame_) {
      if (in.empty()) return;
      // RFC 8878: without Single_Segment_flag, byte 5 is the window's exponent and mantissa.
      const bool has_window_descriptor = in.size() > 5 && (in[4] & 0x20) == 0;
      const uint64_t content_bytes = ZSTD_getFrameContentSize(in.data(), in.size());
      window_bytes_ = has_window_descriptor ? (uint64_t{8} + in[5] % 8) << (7 + in[5] / 8)
                                            : std::min<uint64_t>(content_bytes, 2 * kGiB);
      const auto bits = static_cast<int>(std::bit_width(largest_window_())) - 1;
      ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, std::clamp(bits, 10, 31));
    } else if (in.empty() && drained_) {
      return;  // zstd takes many calls without progress for an error
    }
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
      fail(fmt::format(
               "its zstd window is larger than the {} that the memory limit allows; use {}, "
               "or pipe it through zstd -dc --long=31",
               byte_size(std::bit_floor(largest_window_())), format_window_option(window_bytes_)),
           Error::Cause::memory_cap);
    }
    if (ZSTD_getErrorCode(result) == ZSTD_error_dictionary_wrong)
      fail("its zstd data needs a dictionary; pipe it through zstd -dc -D DICTIONARY");
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    // A frame need not name its dictionary.
    if (ZSTD_isError(result) != 0) {
      fail(fmt::format("the zstd data is damaged, or needs a dictionary that it does not name ({})",
                       ZSTD_getErrorName(result)));
    }
    in_frame_ = result != 0;
    drained_ = to.pos < to.size;
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
  }

  void finish(Bytes /*left*/, MutableBytes& /*out*/) override {
    if (in_frame_) fail(kCutShort);
  }

  std::function<size_t()> largest_window_;
  std::unique_ptr<ZSTD_DCtx, Freeing<ZSTD_freeDCtx>> context_{allocated(ZSTD_createDCtx())};
  uint64_t window_bytes_ = 0;  // of the current frame
  bool in_frame_ = false;
  bool drained_ = true;
};

class XzStream final : public DecodingStream {
 public:
  XzStream(std::unique_ptr<BufferedStream> source, std::string name,
           std::function<size_t()> largest_window)
      : DecodingStream(std::move(source), std::move(name)),
        largest_window_(std::move(largest_window)) {}
  ~XzStream() override { lzma_end(&state_); }

 private:
  void decode(Bytes& in, MutableBytes& out) override {
    constexpr size_t kStateBytes = 256 * kKiB;
    if (!in_stream_) {
      if (!skip_zeros(in)) return;
      if (lzma_stream_decoder(&state_, largest_window_() + kStateBytes, 0) != LZMA_OK)
        throw std::bad_alloc();
    }
    state_.next_in = in.data();
    state_.avail_in = in.size();
    state_.next_out = out.data();
    state_.avail_out = out.size();
    const lzma_ret result = lzma_code(&state_, LZMA_RUN);
    if (result == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (result == LZMA_MEMLIMIT_ERROR) {
      fail(fmt::format(
               "its xz dictionary is larger than the {} that the memory limit allows; use {}, "
               "or pipe it through xz -dc",
               byte_size(largest_window_()),
               format_window_option(lzma_memusage(&state_) - kStateBytes)),
           Error::Cause::memory_cap);
    }
    if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR)
      fail("the xz data is damaged, or has other bytes after it");
    in_stream_ = result != LZMA_STREAM_END;
    in = in.last(state_.avail_in);
    out = out.last(state_.avail_out);
  }

  void finish(Bytes /*left*/, MutableBytes& /*out*/) override {
    if (in_stream_) fail(kCutShort);
  }

  std::function<size_t()> largest_window_;
  lzma_stream state_{.allocator = &kXzAllocator};
  bool in_stream_ = false;
};

class Bzip2Stream final : public DecodingStream {
 public:
  Bzip2Stream(std::unique_ptr<BufferedStream> source, std::string name)
      : DecodingStream(std::move(source), std::move(name)) {}
  ~Bzip2Stream() override { BZ2_bzDecompressEnd(&state_); }

 private:
  void decode(Bytes& in, MutableBytes& out) override {
    if (!in_stream_) {
      if (!skip_zeros(in)) return;
      BZ2_bzDecompressEnd(&state_);
      if (BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) throw std::bad_alloc();
    }
    state_.next_in = const_cast<char*>(to_text(in).data());  // libbz2 only reads it
    const uint32_t in_size = state_.avail_in = at_most_1g(in.size());
    state_.next_out = reinterpret_cast<char*>(out.data());
    const uint32_t out_size = state_.avail_out = at_most_1g(out.size());
    const int result = BZ2_bzDecompress(&state_);
    if (result == BZ_MEM_ERROR) throw std::bad_alloc();
    if (result != BZ_OK && result != BZ_STREAM_END)
      fail("the bzip2 data is damaged, or has other bytes after it");
    in_stream_ = result != BZ_STREAM_END;
    in = in.subspan(in_size - state_.avail_in);
    out = out.subspan(out_size - state_.avail_out);
  }

  void finish(Bytes /*left*/, MutableBytes& /*out*/) override {
    if (in_stream_) fail(kCutShort);
  }

  bz_stream state_{.bzalloc = allocate_for_bzip2, .bzfree = free_for_codec};
  bool in_stream_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> decompress(Compression compression,
                                       std::unique_ptr<BufferedStream> source, std::string name,
                                       std::function<size_t()> largest_window) {
  switch (compression) {
    case Compression::gzip:
      return std::make_unique<GzipStream>(std::move(source), std::move(name));
    case Compression::bzip2:
      return std::make_unique<Bzip2Stream>(std::move(source), std::move(name));
    case Compression::xz:
      return std::make_unique<XzStream>(std::move(source), std::move(name),
                                        std::move(largest_window));
    default:
      return std::make_unique<ZstdStream>(std::move(source), std::move(name),
                                          std::move(largest_window));
  }
}

}  // namespace keysieve
