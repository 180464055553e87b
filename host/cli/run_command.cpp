#include "host/cli/run_command.h"

#include <fmt/format.h>
#include <unistd.h>

#include "host/cli/results.h"
#include "host/io/decoded_file.h"
#include "host/runtime/text.h"

namespace keysieve::cli {
namespace {

void check_report_path(const Arguments& arguments) {
  const auto reject_if = [](const std::string& other) {
    throw UsageError(
        fmt::format("--report names {}, or a path inside it; give it a file of its own", other));
  };
  const std::string& report = arguments.report;
  std::vector<std::string> others = arguments.operands;
  others.append_range(arguments.other_paths);
  others.insert(others.end(), {arguments.output.file, arguments.output.folder, arguments.dropped,
                               arguments.matches, arguments.dedup.seen});
  for (const std::string& other : others) {
    if (!is_standard_output(other) && is_same_location(report, other)) reject_if(quote(other));
  }
  if (is_standard_output(report) || names_a_descriptor(follow_links(report))) return;
  const bool uses_standard_output =
      arguments.dropped == "-" || arguments.matches == "-" ||
      (is_standard_output(arguments.output.file) && arguments.output.folder.empty());
  if (uses_standard_output && same_output_file(report, "-")) reject_if("standard output's file");
  const std::optional<struct stat> old = regular_output_at(report);
  if (old && same_file(*old, File::standard_input().status())) reject_if("standard input's file");
}

// A job that remembers keys leaves outputs that no rerun can make again.
void validate_no_records_are_replaced(const std::string& report) {
  if (is_standard_output(report) || names_a_descriptor(follow_links(report))) return;
  const std::optional<struct stat> old = get_file_status(report);
  if (!old || !is_seekable(*old)) return;
  const DecodedFile file(report, 0, {{}, [] { return 8 * kMiB; }, [] {}});
  file.stream().buffer_more(kKiB);
  if (to_text(file.stream().buffered()).contains("\"records_per_second\"")) return;
  throw Error(fmt::format(
      "{} is already there and is no report, so it may be the only copy of its records; name "
      "another file for --report",
      quote(report)));
}

// What can fail is done before the job commits, so that a failed job has changed nothing.
class Report {
 public:
  Report(const Command& command, Arguments& arguments) : output_(arguments.report, true) {
    arguments.resources.before_commit = [&](const Summary& summary) {
      try {
        output_.prepare(command.name, summary);
      } catch (const OutputClosed& closed) {
        throw Error(std::string(closed.what()) + "; nothing has been saved");
      }
    };
  }

  void commit(Console& console) {
    try {
      output_.commit();
    } catch (const Error& error) {
      console.print_message(
          fmt::format("warning: the job is done, but has no report: {}", error.what()));
    }
  }

 private:
  ResultOutput output_;
};

}  // namespace

std::optional<Summary> run_command(const Command& command, Arguments& arguments, Console& console) {
  std::optional<Report> report;
  if (!arguments.report.empty()) {
    check_report_path(arguments);
    if (!arguments.dedup.seen.empty() || command.name.starts_with("seen") ||
        command.name == "filter add")
      validate_no_records_are_replaced(arguments.report);
    report.emplace(command, arguments);
  }

  if (!arguments.quiet)
    arguments.resources.on_notice = [&](const std::string& message) {
      console.print_message(message);
    };
  // Records on the same terminal would be mixed with the bar.
  const bool writes_to_terminal = arguments.output.file.empty() &&
                                  arguments.output.folder.empty() && isatty(STDOUT_FILENO) != 0;
  const bool streams = command.name != "count" && command.name != "seen add" &&
                       command.name != "seen remove" &&
                       (command.name != "filter add" || arguments.write_new);
  if (!arguments.quiet && Console::is_terminal() && !(writes_to_terminal && streams)) {
    arguments.resources.on_progress = [&](const Progress& progress) {
      console.show_progress(progress);
      if (writes_to_terminal && progress.finished) console.clear_progress();
    };
  }

  std::optional<Summary> summary = command.run(arguments);
  if (summary && report) report->commit(console);
  return summary;
}

void summarize(const Summary& summary, const Arguments& arguments, Console& console) {
  if (const std::string warning = get_warning(summary); !warning.empty())
    console.print_message("warning: " + warning);
  if (!arguments.quiet) console.show_summary(summary);
}

std::string get_warning(const Summary& summary) {
  if (summary.records_without_key == 0) return "";
  if (summary.records_without_key == 1) return "1 record has no key, and so equals no other";
  return with_commas(summary.records_without_key) + " records have no key, and so equal no other";
}

}  // namespace keysieve::cli
