#include "host/records/record_writer.h"

#include "host/records/output_name.h"

namespace keysieve {
namespace {

struct DigestLines {
  ByteBuffer lines;
};

}  // namespace

void RecordWriter::check_digests_name(const std::string& path) {
  check_output_name(path, format_by_extension(path) == Format::csv ? Format::csv : Format::lines,
                    "lines");
}

void RecordWriter::write_digest_lines(Batch& batch, Digests digests) {
  ByteBuffer& out = batch.scratch<DigestLines>().lines;
  out.clear();
  uint8_t* end = out.ensure_capacity(batch.record_count * (digests.digits + 1));
  const uint8_t terminator = sources().input.nul_terminated ? 0 : '\n';
  digests.for_each(batch, [&](size_t, Bytes digest) {
    end = copy_padded(digest, end);
    *end++ = terminator;
  });
  out.set_end(end);
  write(batch, out.bytes(), batch.record_count);
}

}  // namespace keysieve
