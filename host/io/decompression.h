// Reads gzip, zstd, xz and bzip2.
#pragma once

#include "host/io/byte_stream.h"
#include "host/io/file_names.h"

namespace keysieve {

// Reads every member, frame or stream. `largest_window` is asked at the start of each.
std::unique_ptr<ByteStream> decompress(Compression compression,
                                       std::unique_ptr<BufferedStream> source, std::string name,
                                       std::function<size_t()> largest_window);

}  // namespace keysieve
