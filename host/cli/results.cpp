#include "host/cli/results.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "host/io/compression.h"
#include "host/records/input_files.h"
#include "host/records/output_guard.h"
#include "host/records/output_name.h"

namespace keysieve::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json with_settings(Json fields, const KeySettings& settings) {
  fields.update({{"type", name_of(settings.type)},
                 {"ignore_case", settings.ignore_case},
                 {"trim", settings.trim}});
  if (settings.url)
    fields.update({{"url", true},
                   {"url_version", settings.url_version},
                   {"drop_param", settings.dropped_params}});
  return fields;
}

Json get_fields(const FilterInfo& info) {
  return with_settings({{"kind", info.kind == FilterKind::counter ? "counter" : "bloom"},
                        {"bytes", info.bytes},
                        {"bits", info.bits},
                        {"hashes", info.hashes},
                        {"capacity", or_null(info.capacity)},
                        {"error", or_null(info.promised_error)},
                        {"fill", info.fill},
                        {"estimated_keys", or_null(info.estimated_keys)},
                        {"estimated_error", info.estimated_error},
                        {"seed", info.seed}},
                       info.settings);
}

Json get_fields(const PhaseSeconds& phases) {
  return {{"startup", phases.startup},
          {"reading", phases.reading},
          {"copying", phases.copying},
          {"grouping", phases.grouping},
          {"writing", phases.writing}};
}

Json get_fields(const NearSummary& near) {
  Json fields{{"similarities", Json::array()}, {"largest_groups", Json::array()}};
  for (const NearSummary::Similarity& bin : near.similarities)
    fields["similarities"].push_back({{"similarity", bin.similarity}, {"records", bin.records}});
  for (const NearSummary::Group& group : near.largest_groups)
    fields["largest_groups"].push_back(
        {{"path", group.path}, {"row", group.row}, {"records", group.records}});
  return fields;
}

std::string render(const Json& fields, bool json) {
  if (json) return fields.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  std::string text;
  for (const auto& [name, value] : fields.items()) {
    if (value.is_null()) continue;
    const std::string shown =
        value.is_number_float() ? fmt::format("{:.4g}", value.get<double>()) : value.dump();
    text += fmt::format("{}\t{}\n", name, value.is_string() ? value.get<std::string>() : shown);
  }
  return text;
}

// A file at a time, as one document of them all could outgrow the memory cap.
void append_files(std::string_view name, const std::vector<FileSummary>& files,
                  std::string& object) {
  object.resize(object.rfind('}'));
  object += fmt::format(R"(,"{}":[)", name);
  for (const FileSummary& file : files) {
    object += render({{"path", file.path},
                      {"records_in", file.records_in},
                      {"records_out", or_null(file.records_out)}},
                     true);
    object.back() = ',';
  }
  if (!files.empty()) object.pop_back();
  object += "]}\n";
}

std::string bench_table(const BenchResult& result) {
  std::string text =
      fmt::format("CPU: {}\nGPU: {}\n\n{:<28}{:>14}{:>14}{:>9}  {}\n", result.cpu, result.gpu,
                  "work", "CPU M keys/s", "GPU M keys/s", "GPU/CPU", "results");
  for (const BenchRow& row : result.rows) {
    text += fmt::format("{:<28}{:>14.1f}", row.work, row.cpu_keys_per_second / 1e6);
    const std::optional<double> gpu = row.gpu_keys_per_second;
    text += gpu ? fmt::format("{:>14.1f}{:>9.2f}  {}\n", *gpu / 1e6, *gpu / row.cpu_keys_per_second,
                              row.identical ? "identical" : "DIFFERENT")
                : fmt::format("{:>14}{:>9}  not compared\n", "-", "-");
  }
  return text;
}

}  // namespace

OutputPermissions check_apart(const std::string& output, const Input& input,
                              std::string_view what) {
  const std::optional<struct stat> about = regular_output_at(output);
  if (!about && is_standard_output(output)) return {};
  return for_each_file(input, [&](const FoundFile& file) {
    if (about && same_file(*about, file.status)) fail_as_input(file.path, what);
  });
}

ResultOutput::ResultOutput(const std::string& path, bool json, const OutputPermissions& permissions)
    : file_(path, permissions),
      path_(path),
      json_(json || format_by_extension(path) == Format::jsonl) {
  check_output_name(path, json_ ? Format::jsonl : Format::lines, json_ ? "JSON" : "lines");
}

ResultOutput::ResultOutput(const Arguments& arguments, const OutputPermissions& permissions)
    : ResultOutput(arguments.output.file, arguments.json, permissions) {
  take_statistics_ = arguments.take_statistics;
}

template <class Fields>
void ResultOutput::write_statistics(const Fields& fields) {
  if (take_statistics_) take_statistics_(render(fields, true));
  if (!take_statistics_ || !path_.empty()) write_text(render(fields, json_));
}

void ResultOutput::write_text(std::string_view text) {
  prepare_text(text);
  commit();
}

void ResultOutput::prepare_text(std::string_view text) {
  ByteBuffer compressed;
  if (const Compression compression = compression_by_extension(path_);
      compression != Compression::none) {
    Compressor().compress(compression, to_bytes(text), compressed);
    text = to_text(compressed.bytes());
  }
  try {
    file_.file().write(to_bytes(text));
  } catch (const SystemError& error) {
    if (error.code() == EPIPE) throw OutputClosed(error.what());
    throw;
  }
  file_.prepare(Durability::sync_on_replace);
}

void ResultOutput::write(const Counts& counts) {
  write_statistics(Json{{"records", counts.records},
                        {"distinct", counts.distinct},
                        {"once", counts.once},
                        {"repeated", counts.repeated}});
}

void ResultOutput::write(const FilterInfo& info) { write_statistics(get_fields(info)); }

std::string get_statistics(const FilterInfo& info) { return render(get_fields(info), true); }

void ResultOutput::write(const SeenInfo& info) {
  Json fields = with_settings({{"keys", info.keys}, {"bytes", info.bytes}, {"runs", info.runs}},
                              info.settings);
  if (info.near)
    fields.update({{"near", info.near->similarity},
                   {"shingle", info.near->shingle},
                   {"seed", info.near->seed}});
  write_statistics(fields);
}

void ResultOutput::write(const SeenUndo& undone) {
  write_statistics(Json{{"forgotten", undone.forgotten}, {"keys", undone.keys}});
}

void ResultOutput::write(const SeenChange& change) {
  write_statistics(Json{{"keys_before", change.keys_before}, {"keys", change.keys}});
}

void ResultOutput::write(const BenchResult& result) {
  if (!json_) return write_text(bench_table(result));
  Json rows = Json::array();
  for (const BenchRow& row : result.rows) {
    rows.push_back({{"work", row.work},
                    {"cpu_keys_per_second", row.cpu_keys_per_second},
                    {"gpu_keys_per_second", or_null(row.gpu_keys_per_second)},
                    {"identical", row.gpu_keys_per_second ? Json(row.identical) : Json()}});
  }
  write_text(render(
      {{"cpu", result.cpu}, {"gpu", result.gpu}, {"has_gpu", result.has_gpu}, {"rows", rows}},
      true));
}

void ResultOutput::prepare(const std::string& command, const Summary& summary) {
  prepare_text(read_task_report(command, summary));
}

std::string read_task_report(const std::string& command, const Summary& summary) {
  Json fields{{"command", command},
              {"records_in", summary.records_in},
              {"records_out", or_null(summary.records_out)},
              {"records_without_key", summary.records_without_key},
              {"bytes_in", summary.bytes_in},
              {"bytes_spilled", summary.bytes_spilled},
              {"format", summary.format},
              {"seconds", summary.seconds},
              {"records_per_second", static_cast<double>(summary.records_in) / summary.seconds},
              {"phase_seconds", get_fields(summary.phase_seconds)},
              {"device", summary.device},
              {"threads", summary.threads}};
  if (!summary.quote.empty())
    fields.update({{"delimiter", summary.delimiter}, {"quote", summary.quote}});
  if (summary.near) fields["near"] = get_fields(*summary.near);
  std::string text = render(fields, true);
  append_files("files", summary.files, text);
  if (!summary.other_files.empty()) append_files("other_files", summary.other_files, text);
  return text;
}

}  // namespace keysieve::cli
