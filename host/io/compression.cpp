#include "host/io/compression.h"

#include <bzlib.h>
#include <fmt/format.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <array>
#include <vector>

#include "host/io/codec_memory.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

// The levels of these two keep them within kCompressorBytes.
size_t as_xz(Bytes frame, MutableBytes out) {
  lzma_options_lzma options;
  lzma_lzma_preset(&options, 2);
  options.dict_size = 256 * kKiB;
  std::array filters{lzma_filter{LZMA_FILTER_LZMA2, &options},
                     lzma_filter{LZMA_VLI_UNKNOWN, nullptr}};
  size_t size = 0;
  const lzma_ret result =
      lzma_stream_buffer_encode(filters.data(), LZMA_CHECK_CRC64, &kXzAllocator, frame.data(),
                                frame.size(), out.data(), &size, out.size());
  if (result == LZMA_MEM_ERROR) throw std::bad_alloc();
  if (result != LZMA_OK) throw Error("xz failed");
  return size;
}

size_t as_bzip2(Bytes frame, MutableBytes out) {
  bz_stream stream{.bzalloc = allocate_for_bzip2, .bzfree = free_for_codec};
  if (BZ2_bzCompressInit(&stream, 4, 0, 0) != BZ_OK) throw std::bad_alloc();
  stream.next_in = const_cast<char*>(to_text(frame).data());  // libbz2 only reads it
  stream.avail_in = static_cast<unsigned>(frame.size());
  stream.next_out = reinterpret_cast<char*>(out.data());
  stream.avail_out = static_cast<unsigned>(out.size());
  const int result = BZ2_bzCompress(&stream, BZ_FINISH);
  BZ2_bzCompressEnd(&stream);
  if (result != BZ_STREAM_END) throw Error("bzip2 failed");
  return out.size() - stream.avail_out;
}

}  // namespace

struct Compressor::State {
  std::unique_ptr<ZSTD_CCtx, Freeing<ZSTD_freeCCtx>> zstd;
  isal_zstream gzip{};
  std::vector<uint8_t> gzip_tables;

  size_t as_zstd(Bytes frame, MutableBytes out) {
    if (!zstd) {
      zstd.reset(allocated(ZSTD_createCCtx()));
      ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
    }
    const size_t size =
        ZSTD_compress2(zstd.get(), out.data(), out.size(), frame.data(), frame.size());
    if (ZSTD_isError(size) != 0)
      throw Error(fmt::format("zstd failed: {}", ZSTD_getErrorName(size)));
    return size;
  }

  size_t as_gzip(Bytes frame, MutableBytes out) {
    gzip_tables.assign(ISAL_DEF_LVL2_DEFAULT, 0);
    isal_deflate_stateless_init(&gzip);
    gzip.level = 2;
    gzip.level_buf = gzip_tables.data();
    gzip.level_buf_size = static_cast<uint32_t>(gzip_tables.size());
    gzip.gzip_flag = IGZIP_GZIP;
    gzip.end_of_stream = 1;
    gzip.next_in = const_cast<uint8_t*>(frame.data());
    gzip.avail_in = static_cast<uint32_t>(frame.size());
    gzip.next_out = out.data();
    gzip.avail_out = static_cast<uint32_t>(out.size());
    if (isal_deflate_stateless(&gzip) != COMP_OK) throw Error("gzip failed");
    return gzip.total_out;
  }
};

Compressor::Compressor() = default;
Compressor::~Compressor() = default;

void Compressor::compress(Compression compression, Bytes frame, ByteBuffer& out) {
  if (!state_) state_ = std::make_unique<State>();
  const size_t max_size = frame.size() + frame.size() / 64 + kKiB;  // above each one's bound
  const MutableBytes available(out.ensure_capacity(max_size), max_size);
  switch (compression) {
    case Compression::gzip:
      return out.extend(state_->as_gzip(frame, available));
    case Compression::xz:
      return out.extend(as_xz(frame, available));
    case Compression::bzip2:
      return out.extend(as_bzip2(frame, available));
    default:
      return out.extend(state_->as_zstd(frame, available));
  }
}

}  // namespace keysieve
