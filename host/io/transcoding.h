// Text in other encodings, as UTF-8.
#pragma once

#include "host/io/byte_stream.h"

namespace keysieve {

// Throws UsageError for a name that iconv does not know.
void check_encoding(const std::string& encoding);

std::unique_ptr<ByteStream> transcode(const std::string& encoding,
                                      std::unique_ptr<BufferedStream> source, std::string name);

}  // namespace keysieve
