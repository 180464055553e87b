#include "host/io/transcoding.h"

#include <fmt/format.h>
#include <iconv.h>

#include "host/io/codec_memory.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

using Converter = std::unique_ptr<void, Freeing<iconv_close>>;

Converter converter_from(const std::string& encoding) {
  errno = EINVAL;
  // A suffix such as //IGNORE would drop characters.
  if (!encoding.contains('/')) {
    iconv_t opened = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<intptr_t>(opened) != -1) return Converter(opened);
  }
  if (errno != EINVAL) throw SystemError(errno, "convert from", quote(encoding));
  throw UsageError(fmt::format("there is no encoding {}; iconv -l lists them", quote(encoding)));
}

class TranscodedStream final : public DecodingStream {
 public:
  TranscodedStream(const std::string& encoding, std::unique_ptr<BufferedStream> source,
                   std::string name)
      : DecodingStream(std::move(source), std::move(name)),
        encoding_(encoding),
        converter_(converter_from(encoding)) {}

 private:
  void decode(Bytes& in, MutableBytes& out) override {
    if (in.empty()) return;
    auto* from = const_cast<char*>(to_text(in).data());  // iconv only reads it
    size_t left = in.size();
    convert(&from, &left, out);
    in = in.last(left);
  }

  // Some encodings hold a letter back, in case an accent follows.
  void finish(Bytes left, MutableBytes& out) override {
    if (!left.empty()) fail(fmt::format("it ends in mid-character, as {}", encoding_));
    convert(nullptr, nullptr, out);
  }

  void convert(char** from, size_t* left, MutableBytes& out) {
    auto* to = reinterpret_cast<char*>(out.data());
    size_t available = out.size();
    const bool invalid =
        iconv(converter_.get(), from, left, &to, &available) == SIZE_MAX && errno == EILSEQ;
    line_ += static_cast<uint64_t>(std::ranges::count(out.first(out.size() - available), '\n'));
    if (invalid) fail(fmt::format("line {} is not valid {}", line_, encoding_));
    out = out.last(available);
  }

  std::string encoding_;
  Converter converter_;
  uint64_t line_ = 1;
};

}  // namespace

void check_encoding(const std::string& encoding) { converter_from(encoding); }

std::unique_ptr<ByteStream> transcode(const std::string& encoding,
                                      std::unique_ptr<BufferedStream> source, std::string name) {
  return std::make_unique<TranscodedStream>(encoding, std::move(source), std::move(name));
}

}  // namespace keysieve
