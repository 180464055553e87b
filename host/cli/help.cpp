#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/cli/command_table.h"
#include "host/cli/manual.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve::cli {
namespace {

constexpr std::string_view kTagline = "exact dedup, counting and membership for billions of keys";
constexpr std::string_view kInputs =
    "An INPUT is a file, a directory or -, and may be compressed. None means stdin.";
constexpr size_t kOptionColumns = 22;
constexpr size_t kNameColumns = 12;
constexpr size_t kMaxExamples = 3;

std::string get_usage(const Option& option) {
  return fmt::format("{}{}{}", fmt::join(option.spellings(), ", "), option.value.empty() ? "" : " ",
                     option.value);
}

std::string get_usage(const Command& command) {
  return command.operands.empty() ? command.name : command.name + " " + command.operands;
}

// The options that a command's own help explains.
std::vector<Option> own_options(const Command& command) {
  std::vector<Option> own = command.options;
  std::erase_if(own, [](const Option& option) { return !option.topic.empty(); });
  return own;
}

// The shortest names of the options that the command takes from a topic.
std::string names_from(const Topic& topic, const Command& command) {
  std::vector<std::string> names;
  for (const Option& option : command.options) {
    if (option.topic == topic.name) names.push_back(option.spellings().front());
  }
  return fmt::format("{}", fmt::join(names, " "));
}

std::string row(std::string_view left, size_t columns, std::string_view right) {
  if (left.size() > columns) return fmt::format("  {}\n{}", left, row("", columns, right));
  return fmt::format("  {:<{}}  {}\n", left, columns, right);
}

// Goes on in a second row where one is too short.
std::string names_row(const std::string& topic, std::string_view names) {
  constexpr size_t kAvailableColumns = 80 - kNameColumns - 4;
  if (names.size() <= kAvailableColumns) return row(topic, kNameColumns, names);
  const size_t end = names.rfind(' ', kAvailableColumns);
  return row(topic, kNameColumns, names.substr(0, end)) +
         row("", kNameColumns, names.substr(end + 1));
}

std::string options_text(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) text += row(get_usage(option), kOptionColumns, option.help);
  return text;
}

std::string examples_text(const std::vector<std::string>& examples) {
  return fmt::format("\nExamples:\n  keysieve {}\n", fmt::join(examples, "\n  keysieve "));
}

std::string command_help(const Command& command) {
  std::string shared;
  for (const Topic& topic : topics()) {
    const std::string names = names_from(topic, command);
    if (!names.empty()) shared += names_row(topic.name, names);
  }
  if (!shared.empty()) shared.insert(0, "\nMore options, which keysieve help TOPIC explains:\n");
  return fmt::format("Usage: keysieve {} [OPTION...]\n{}.\n\n{}{}{}", get_usage(command),
                     command.help, options_text(own_options(command)), shared,
                     examples_text(command.examples));
}

std::string topic_help(const Topic& topic) {
  return fmt::format("{}.\n\n{}{}", topic.help, options_text(topic.options),
                     examples_text(topic.examples));
}

std::vector<Command> get_members(const Group& group) {
  std::vector<Command> members = commands();
  std::erase_if(
      members, [&](const Command& command) { return !command.name.starts_with(group.name + " "); });
  return members;
}

std::string group_row(const Group& group) {
  std::vector<std::string> words;
  for (const Command& member : get_members(group)) words.push_back(split_at(' ', member.name)[1]);
  return row(group.name, kNameColumns, group.help + ":") +
         row("", kNameColumns, fmt::format("{}", fmt::join(words, ", ")));
}

std::string overview(const std::vector<Command>& listed, const std::vector<Group>& folded) {
  std::string rows;
  std::vector<std::string> examples;
  for (const Command& command : listed) {
    const std::string first_token = split_at(' ', command.name)[0];
    if (std::ranges::contains(folded, first_token, &Group::name)) continue;
    rows += row(command.name, kNameColumns, command.help);
    if (examples.size() < kMaxExamples) examples.push_back(command.examples.front());
  }
  for (const Group& group : folded) rows += group_row(group);
  return fmt::format(
      "keysieve: {}\nUsage: keysieve COMMAND [INPUT...] [OPTION...]\n\n{}\n{}\n"
      "keysieve COMMAND --help lists its options; --version gives the build.\n{}",
      kTagline, rows, kInputs, examples_text(examples));
}

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) escaped += letter == '-' ? "\\-" : std::string(1, letter);
  return escaped;
}

std::string man_section(std::string_view title, std::string_view help,
                        const std::vector<Option>& options, std::string_view more_options,
                        const std::vector<std::string>& examples) {
  std::string text = fmt::format(".SS {}\n{}.\n", roff(title), roff(help));
  for (const Option& option : options)
    text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(get_usage(option)), roff(option.help));
  text += fmt::format("{}.PP\n.EX\n", more_options);
  for (const std::string& example : examples) text += roff("keysieve " + example) + "\n";
  return text + ".EE\n";
}

std::string man_section(const Command& command) {
  std::string shared;
  for (const Topic& topic : topics()) {
    const std::string names = names_from(topic, command);
    if (names.empty()) continue;
    shared += fmt::format(".TP\n\\fB{}\\fR\nSee \\fI{}\\fR below\n", roff(names), topic.name);
  }
  return man_section(get_usage(command), command.help, own_options(command), shared,
                     command.examples);
}

}  // namespace

std::string help_text(const std::string& name) {
  if (name.empty()) return overview(commands(), groups());
  for (const Command& command : commands()) {
    if (command.name == name) return command_help(command);
  }
  for (const Group& group : groups()) {
    if (group.name == name) return overview(get_members(group), {});
  }
  std::vector<std::string> topic_names;
  for (const Topic& topic : topics()) {
    if (topic.name == name) return topic_help(topic);
    topic_names.push_back(topic.name);
  }
  throw UsageError(fmt::format("there is no help on {}; name a command, or one of {}", quote(name),
                               fmt::join(topic_names, ", ")));
}

std::string man_page() {
  // Not hyphenated or justified, so that an option can be searched for.
  std::string text = fmt::format(
      ".TH KEYSIEVE 1 \"\" \"keysieve {}\"\n.nh\n.ad l\n.SH NAME\nkeysieve \\- {}\n"
      ".SH SYNOPSIS\n.B keysieve\nCOMMAND [INPUT...] [OPTION...]\n"
      ".SH DESCRIPTION\n{}\nRecords come out in input order, with their own bytes.\n.SH COMMANDS\n",
      version(), kTagline, roff(kInputs));
  for (const Command& command : commands()) text += man_section(command);
  text += ".SH SHARED OPTIONS\n";
  for (const Topic& topic : topics())
    text += man_section(topic.name, topic.help, topic.options, "", topic.examples);
  return text +
         ".SH ENVIRONMENT\n.TP\n.B TMPDIR\nWhere to spill.\n.TP\n.B KEYSIEVE_ISA\nAn instruction "
         "set that \\-\\-version lists.\n"
         ".SH EXIT STATUS\n0 for success, 1 for failure and 2 for wrong usage.\n"
         ".SH SEE ALSO\nThe manual and its recipes are installed in share/doc/keysieve/docs.\n";
}

}  // namespace keysieve::cli
