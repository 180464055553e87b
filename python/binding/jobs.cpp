// The commands, and the jobs on keys in memory.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "host/cli/parser.h"
#include "host/cli/program.h"
#include "host/cli/results.h"
#include "host/cli/run_command.h"
#include "keysieve/structures.h"
#include "python/binding/cluster.h"
#include "python/binding/given_keys.h"

namespace keysieve::python {
namespace {

// A bar must not stay on the terminal, however the job ends.
struct JobConsole : cli::Console {
  JobConsole() = default;
  JobConsole(const JobConsole&) = delete;
  JobConsole& operator=(const JobConsole&) = delete;
  ~JobConsole() { clear_progress(); }
};

// On the cluster, unless that is None.
std::optional<Summary> run_stoppably(const cli::Command& command, cli::Arguments& arguments,
                                     nb::handle cluster, cli::Console& console) {
  const std::stop_source stop;
  arguments.resources.stop = stop.get_token();
  std::optional<Workers> workers;
  if (!cluster.is_none())
    arguments.resources.workers =
        &workers.emplace(get_workers(command, cluster, arguments.resources));
  return interruptibly(stop, [&] { return cli::run_command(command, arguments, console); });
}

// As the program would, but in a process that is not its own.
void run_words(const std::vector<nb::bytes>& words, nb::handle cluster) {
  cli::Arguments arguments;
  const auto request = cli::parse(get_strings(words), arguments);
  if (const auto* text = std::get_if<std::string>(&request))
    return cli::ResultOutput("", false).write_text(*text);
  JobConsole console;
  try {
    if (const auto summary =
            run_stoppably(*std::get<const cli::Command*>(request), arguments, cluster, console))
      cli::summarize(*summary, arguments, console);
  } catch (const OutputClosed&) {  // NOLINT(bugprone-empty-catch): the reader has had enough
  }
}

// Returns the figures and the summary as JSON, and a warning. Each may be empty.
std::tuple<std::string, std::string, std::string> run(const std::string& name,
                                                      const std::vector<nb::bytes>& operands,
                                                      const std::vector<nb::bytes>& other_paths,
                                                      const OptionArguments& options,
                                                      nb::handle cluster) {
  const cli::Command& command = command_named(name);
  cli::Arguments arguments = get_arguments(command, options);
  arguments.operands = get_strings(operands);
  arguments.other_paths = get_strings(other_paths);
  if (operands.size() + other_paths.size() < command.min_operands)
    throw UsageError(name + " takes " + command.operands);
  std::string statistics;
  arguments.take_statistics = [&](const std::string& json) { statistics = json; };
  JobConsole console;
  const std::optional<Summary> summary = run_stoppably(command, arguments, cluster, console);
  if (!summary) return {statistics, "", ""};
  return {statistics, cli::read_task_report(name, *summary), cli::get_warning(*summary)};
}

// Returns the mask, and a warning that may be empty.
std::pair<ByteArray, std::string> find_duplicates(KeyArgument& data,
                                                  const OptionArguments& options) {
  cli::Arguments arguments = get_arguments(command_named("dedup"), options);
  data.name_fields(arguments.input);
  const std::stop_source stop;
  arguments.resources.stop = stop.get_token();
  JobConsole console;
  if (!arguments.quiet && cli::Console::is_terminal())
    arguments.resources.on_progress = [&](const Progress& progress) {
      console.show_progress(progress);
    };
  std::string warning;
  arguments.resources.before_commit = [&](const Summary& summary) {
    warning = cli::get_warning(summary);
  };
  const ByteArray mask = get_array(data.use(stop, [&](const AnyKeys& keys) {
    const Rows* rows = std::get_if<Rows>(&keys);
    if (rows == nullptr)
      throw UsageError(
          "duplicated takes data in host memory; an ExactSet's update takes GPU arrays");
    return duplicated(*rows,
                      {arguments.dedup.keep, arguments.dedup.keep_by, arguments.input.settings,
                       cli::near_from(arguments), arguments.dedup.tie_breakers},
                      arguments.resources);
  }));
  return {mask, warning};
}

std::pair<ByteArray, size_t> digests(KeyArgument& data, const OptionArguments& options) {
  const cli::Arguments arguments = get_arguments(command_named("fingerprint"), options);
  return {get_array(data.use({},
                             [&](const AnyKeys& keys) {
                               return Digester(arguments.digest, arguments.resources).digest(keys);
                             })),
          digest_bytes(arguments.digest)};
}

}  // namespace

void bind_jobs(nb::module_& module) {
  module.def("run", &run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("run_words", &run_words);
  module.def("duplicated", &find_duplicates);
  module.def("digests", &digests);
  module.def("main", [](const std::vector<nb::bytes>& words) {
    return cli::run_program(get_strings(words));
  });
}

}  // namespace keysieve::python
