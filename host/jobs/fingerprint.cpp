#include "host/jobs/datasets.h"
#include "host/jobs/job_commit.h"
#include "host/records/key_packer.h"
#include "host/simd/digests.h"
#include "keysieve/jobs.h"

namespace keysieve {
namespace {

struct DigestBuffers {
  ByteBuffer decimals;
  Scratch<uint32_t> starts;
  ByteBuffer hex;
};

// An integer's digest is that of its shortest decimal spelling.
void respell_integers(Batch& batch, DigestBuffers& own) {
  const size_t count = batch.keys->size();
  uint32_t* starts = own.starts.reserve(count + 1);
  own.decimals.clear();
  for (size_t key = 0; key < count; ++key) {
    starts[key] = static_cast<uint32_t>(own.decimals.size());
    append_decimal(batch.integer_keys, key, own.decimals);
    own.decimals.push_back(0);
  }
  starts[count] = static_cast<uint32_t>(own.decimals.size());
  batch.keys->load_packed({own.decimals.data(), starts, false}, count);
}

}  // namespace

Summary fingerprint(const Input& input, const FingerprintOptions& options,
                    const Resources& resources) {
  const auto dataset = open_dataset(input, resources);
  const size_t size = digest_bytes(options.digest);
  const std::string name = options.only ? "" : std::string(kDigestName);
  Engine engine(resources, {get_input_costs(*dataset),
                            {},
                            RecordWriter::compresses(options.output, *dataset),
                            6 * size});
  const auto records = dataset->open_record_input(engine, name);
  const auto writer = records->open_writer(
      options.output,
      {.added_column_name = name,
       .added_kind = ValueKind::text,
       .content = options.only ? RecordWriter::Content::digests : RecordWriter::Content::records});
  if (writer->is_irreversible()) records->check_fields_early();
  records->with_each_chunk([&](Batch& batch, size_t first_key_index) {
    auto& own = batch.scratch<DigestBuffers>();
    if (input.settings.type != KeyType::text) respell_integers(batch, own);
    const size_t bytes = batch.keys->size() * size;
    own.hex.truncate(2 * size * first_key_index);
    write_hex(engine.instruction_set(), {batch.keys->digests(options.digest), bytes},
              own.hex.ensure_capacity(2 * bytes));
    own.hex.extend(2 * bytes);
  });
  records->scan([&](Batch& batch) {
    writer->write_digests(batch, {batch.scratch<DigestBuffers>().hex.data(), 2 * size});
  });
  writer->prepare();
  return commit_job(resources, records->summary(writer->records()), [&] { writer->commit(); });
}

}  // namespace keysieve
