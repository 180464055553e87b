#include "host/formats/parquet/parquet_dataset.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "host/formats/arrow/arrow_schema.h"
#include "host/formats/parquet/parquet_input.h"
#include "host/io/signatures.h"
#include "host/runtime/machine.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

// The pages of Apache's libraries that a job touches.

// A footer grows so much when it is parsed.
constexpr uint64_t kFooterGrowth = 12;
constexpr uint64_t kMaxGroupRows = uint64_t{1} << 28;

struct FileEnd {
  uint32_t footer_bytes;
  std::array<char, 4> magic;
};

// Whether one Parquet file ends and another begins within the first bytes.
bool has_seam(const File& file, uint64_t start, uint64_t bytes) {
  constexpr std::string_view kSeam = "PAR1PAR1";
  constexpr size_t kStep = 256 * kKiB;
  std::vector<uint8_t> buffer(std::min<uint64_t>(bytes, kStep) + sizeof(FileEnd) + kSeam.size());
  for (uint64_t offset = 0; offset < bytes; offset += kStep) {
    const std::string_view text =
        to_text(Bytes(buffer).first(file.read_at(buffer, start + offset)));
    for (size_t at = text.find(kSeam, sizeof(uint32_t)); at < text.size();
         at = text.find(kSeam, at + 1)) {
      uint32_t footer_bytes = 0;
      std::memcpy(&footer_bytes, &text[at - sizeof footer_bytes], sizeof footer_bytes);
      if (footer_bytes >= kSeam.size() * 2 && footer_bytes < offset + at) return true;
    }
  }
  return false;
}

}  // namespace

ParquetDataset::ParquetDataset(Sources sources, const Resources& resources)
    : Dataset(std::move(sources)), memory_(memory_cap(resources.memory)) {
  for (size_t file = 0; file < files.size(); ++file) {
    if (resources.stop.stop_requested()) throw Stopped();
    if (!files[file].bytes) spool(file, resources);
    survey(file);
  }
}

std::string ParquetDataset::name_of(size_t file) const {
  return files[file].path == "-" ? File::standard_input().name() : quote(files[file].path);
}

// The footer comes last.
void ParquetDataset::spool(size_t file, const Resources& resources) {
  const SpillSpace space(resources.temp_dir, 0);
  if (resources.on_notice) {
    resources.on_notice(fmt::format("{} is spooled to {}, and output waits for its end",
                                    name_of(file), quote(space.directory())));
  }
  FileStream pipe(open_bytes(file), std::nullopt, [&] {
    if (resources.stop.stop_requested()) throw Stopped();
  });
  const auto copy = std::make_shared<const File>(space.create_file());
  std::vector<uint8_t> buffer(kMiB);
  uint64_t bytes = 0;
  for (size_t count = 0; (count = pipe.read_some(buffer)) > 0; bytes += count) {
    if (resources.stop.stop_requested()) throw Stopped();
    copy->write_at(Bytes(buffer).first(count), bytes);
  }
  spools_[file] = copy;
  files[file].bytes = bytes;
}

std::shared_ptr<const File> ParquetDataset::open_bytes(size_t file) const {
  if (const auto spool = spools_.find(file); spool != spools_.end()) return spool->second;
  const Source& source = files[file];
  auto opened = std::make_shared<const File>(
      source.path == "-" ? File::standard_input() : File::open_stream(source.path, O_RDONLY));
  if (source.bytes && FileVersion::of(opened->status()) != source.version)
    fail_as_changed(opened->name());
  return opened;
}

void ParquetDataset::check_unchanged() const {
  for (size_t file = 0; file < files.size(); ++file) open_bytes(file);
}

// Also says what a file is, if it is no whole Parquet file.
uint64_t ParquetDataset::footer_bytes(const File& file, size_t index) const {
  const Source& source = files[index];
  std::array<uint8_t, kLongestSignature> buffer{};
  const Bytes first(buffer.data(), file.read_at(buffer, source.start));
  FileEnd end{};
  if (*source.bytes >= kParquetMagic.size() + sizeof end)
    file.read_at(to_mutable_bytes(std::span(&end, 1)), source.start + *source.bytes - sizeof end);
  const std::string_view last(end.magic);
  const auto reject_if = [&](bool wrong, std::string_view problem) {
    if (wrong) throw Error(fmt::format("{} {}", name_of(index), problem));
  };
  reject_if(first.empty(), "is empty, which no Parquet file is; its writer may have failed");
  reject_if(last == "PARE", "is encrypted Parquet, which keysieve cannot read");
  reject_if(compute_signature(first).compression != Compression::none,
            "is compressed as a whole, and Parquet is read from its end; decompress it");
  reject_if(!to_text(first).starts_with(kParquetMagic.substr(0, first.size())),
            "is not Parquet; name its format with --format, or leave it out with --include");
  reject_if(last != kParquetMagic || end.footer_bytes > *source.bytes,
            "does not end as Parquet does; it is cut short, or is still being written");
  if (const uint64_t needed = 8 * kFooterGrowth * end.footer_bytes; needed > memory_) {
    throw Error(fmt::format("{} has a footer that needs {}", name_of(index), memory_option(needed)),
                Error::Cause::memory_cap);
  }
  return end.footer_bytes;
}

std::unique_ptr<const ParquetFile> ParquetDataset::open(size_t file) const {
  const Source& source = files[file];
  if (source.bytes == 0) return nullptr;
  const auto read_at = [bytes = open_bytes(file), start = source.start](MutableBytes into,
                                                                        uint64_t offset) {
    return bytes->read_at(into, start + offset);
  };
  GeneratedColumns generated{has_pandas_index};
  const PartitionValues values = get_partition_values(file);
  for (size_t i = 0; i < values.size(); ++i) {
    generated.constants.push_back({partition_columns[i].name, partition_columns[i].is_integer,
                                   values.is_null(i)
                                       ? std::nullopt
                                       : std::optional(std::string(to_text(values.get_text(i))))});
  }
  const ParquetModule& module = parquet_module();
  return with_error_location([&] { return name_of(file); },
                             [&] { return module.open(read_at, *source.bytes, generated); });
}

void ParquetDataset::survey(size_t file) {
  const Source& source = files[file];
  const uint64_t before = groups_.empty() ? 0 : groups_.back().bytes_so_far;
  const size_t first = groups_.size();
  if (source.bytes > 0 || spools_.contains(file) ||
      format_by_extension(source.path) == Format::parquet) {
    const std::shared_ptr<const File> opened = open_bytes(file);
    const uint64_t stored_footer = footer_bytes(*opened, file);
    const uint64_t footer = kFooterGrowth * stored_footer;
    all_footers_ += footer;
    largest_footer_ = std::max(largest_footer_, footer);
    const std::unique_ptr<const ParquetFile> parquet = open(file);
    with_error_location(
        [&] { return name_of(file); },
        [&] {
          // The last footer of joined files lists only its own rows, and would hide the rest.
          const uint64_t listed =
              list_groups(file, *parquet) + stored_footer + sizeof(FileEnd) + kParquetMagic.size();
          if (listed < *source.bytes && has_seam(*opened, source.start, *source.bytes - listed))
            throw Error(
                "it is several Parquet files joined, as by cat; name them one by one, or their "
                "directory");
          add_schema(file, *parquet);
        });
  }
  if (groups_.size() == first) groups_.push_back({static_cast<uint32_t>(file), 0, 0, 0, rows_});
  groups_.back().bytes_so_far = before + *source.bytes;
}

uint64_t ParquetDataset::list_groups(size_t file, const ParquetFile& parquet) {
  const uint64_t before = groups_.empty() ? 0 : groups_.back().bytes_so_far;
  const Chunk chunk = files[file].chunk;
  uint64_t bytes = 0;
  uint64_t row = 0;
  for (uint32_t index = 0; const RowGroup& group : parquet.groups()) {
    if (group.rows > kMaxGroupRows) {
      throw Error(fmt::format("it has a row group of more than {} rows; write it with smaller ones",
                              with_commas(kMaxGroupRows)));
    }
    max_group_memory_ = std::max(max_group_memory_, group.max_memory_bytes);
    bytes = std::min(bytes + group.bytes, *files[file].bytes);
    if (group.rows > 0 && row >= chunk.begin && row < chunk.end) {
      groups_.push_back({static_cast<uint32_t>(file), index, group.rows, before + bytes, rows_});
      rows_ += group.rows;
    }
    row += group.rows;
    ++index;
  }
  return bytes;
}

void ParquetDataset::add_schema(size_t file, const ParquetFile& parquet) {
  // The first chunk of a data frame has the default index. It needs a column if a later chunk's
  // index does.
  if (!has_pandas_index &&
      std::ranges::contains(get_member_names(parquet.schema()), "__index_level_0__")) {
    has_pandas_index = true;
    schemas_ = {};
    for (size_t earlier = 0; earlier < file; ++earlier)
      if (const auto reopened = open(earlier))
        schemas_.add(earlier, name_of(earlier), *reopened, input);
  }
  schemas_.add(file, name_of(file), parquet, input);
}

void ParquetDataset::validate_comparable(const Dataset& other) const {
  if (const auto* parquet = dynamic_cast<const ParquetDataset*>(&other))
    schemas_.validate_key_meanings(parquet->schemas_);
}

std::unique_ptr<const ParquetLayout> ParquetDataset::shared_layout(const AddedColumn& added,
                                                                   size_t outputs,
                                                                   size_t spare_bytes) const {
  if (!schemas_.get_difference().empty()) {
    throw Error(schemas_.get_difference() +
                ", so they cannot share an output; --output-dir gives each input its own (but not "
                "for --dropped)");
  }
  if (outputs * all_footers_ > spare_bytes + largest_footer_) {
    throw Error(fmt::format("the output would have so many row groups that their list, of {}, does "
                            "not fit the memory cap; use {}, or {}",
                            byte_size(outputs * all_footers_),
                            memory_option(kMemoryPerHeaderByte * outputs * all_footers_),
                            outputs > 1 ? "lower -n" : "use --output-dir"),
                Error::Cause::memory_cap);
  }
  const std::optional<size_t> first_file = schemas_.get_first_file();
  if (!first_file) throw Error("no input is a Parquet file, so the output would have no schema");
  const std::unique_ptr<const ParquetFile> model = open(*first_file);
  return with_error_location(
      [&] { return name_of(*first_file); },
      [&] { return model->layout({added, schemas_.get_varied_columns(), true}); });
}

void ParquetDataset::add_costs(InputCosts& costs) const {
  uint64_t max_rows = costs.whole_batch_records.value_or(0);
  for (const Group& group : groups_) max_rows = std::max(max_rows, group.rows);
  costs.whole_batch_records = max_rows;
  costs.library_bytes = kParquetLibraryBytes;
  costs.list_bytes += list_bytes + groups_.capacity() * 2 * sizeof(Group) + 2 * largest_footer_;
  costs.whole_batch_extra_bytes =
      std::max<size_t>(costs.whole_batch_extra_bytes, 2 * largest_footer_);
  // Enough for a thread to each group, if that is worth having.
  if (costs.estimated_bytes)
    *costs.estimated_bytes +=
        std::min(*bytes() + 16 * rows_, (groups_.size() - !groups_.empty()) * 128 * kKiB);
}

std::vector<uint64_t> ParquetDataset::cuts(size_t file, uint64_t chunks) const {
  const auto own = std::ranges::equal_range(groups_, file, {}, &Group::file);
  chunks = std::min<uint64_t>(chunks, own.size());
  std::vector<uint64_t> found;
  for (uint64_t chunk = 1; chunk < chunks; ++chunk)
    found.push_back(std::span(own)[own.size() * chunk / chunks].first_row - own.front().first_row);
  return found;
}

std::unique_ptr<RecordInput> ParquetDataset::open_record_input(
    Engine& engine, std::string added_column_name) const {
  return std::make_unique<ParquetInput>(engine, *this, std::move(added_column_name));
}

}  // namespace keysieve
