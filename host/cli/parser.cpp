#include "host/cli/parser.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "host/cli/manual.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve::cli {
namespace {

std::string version_text(const Resources& resources) {
  const std::vector<std::string> sets = instruction_sets();
  const bool forced = std::ranges::contains(sets, resources.instruction_set);
  return fmt::format("keysieve {}\nbackends: cpu{}\ninstruction set: {} (available: {})\n",
                     version(), built_with_cuda() ? ", cuda" : "",
                     forced ? resources.instruction_set : sets.front(), fmt::join(sets, ", "));
}

// CLI11 takes "++" for the end of a command, and gives "--name=" the next word as its value. A NUL,
// which no word can hold, keeps it from both.
std::string shielded(const std::string& word) {
  return word == "++" || (word.starts_with("--") && word.ends_with('=')) ? word + '\0' : word;
}

std::string unshielded(const std::string& word) { return word.substr(0, word.find('\0')); }

std::vector<std::string> get_extras(const CLI::App& app) {
  std::vector<std::string> words = app.remaining(true);
  std::ranges::transform(words, words.begin(), unshielded);
  return words;
}

void add_options(const Command& command, CLI::App& app, Arguments& arguments) {
  for (const Option& option : command.options) {
    if (option.value.empty()) {
      app.add_flag_callback(option.names, [&] { option.set(arguments, ""); })
          ->disable_flag_override();
      continue;
    }
    CLI::Option* parsed = app.add_option(option.names)->take_all();
    const auto set_value = [&, parsed](const std::string& text) {
      if (parsed->count() > 1 && !option.repeats) {
        throw UsageError(fmt::format("{} takes one value, but is given again as {}; give it once",
                                     option.spellings().back(),
                                     quote(unshielded(parsed->results()[1]), 60)));
      }
      option.set(arguments, unshielded(text));
    };
    parsed->each(set_value);
  }
}

// Subcommands inherit these settings. Operands are taken as extras; a list option would split
// "[a,b]". A command's options are added only once it has been named.
void add_commands(CLI::App& app, Arguments& arguments, const Command*& named) {
  app.allow_extras()->require_subcommand(0, 1)->set_version_flag("-V,--version", "");
  app.add_subcommand("help")->prefix_command();
  for (const Group& group : groups()) app.add_subcommand(group.name)->add_subcommand("help");
  for (const Command& command : commands()) {
    const std::vector<std::string> words = split_at(' ', command.name);
    CLI::App* own =
        (words.size() > 1 ? app.get_subcommand(words[0]) : &app)->add_subcommand(words.back());
    own->preparse_callback([&, own](size_t) {
      named = &command;
      add_options(command, *own, arguments);
    });
  }
}

// CLI11 also finds a command behind stray words.
bool begins_with_name(const std::vector<std::string>& words, const Command& command) {
  const std::vector<std::string> name = split_at(' ', command.name);
  return std::ranges::mismatch(name, words).in1 == name.end();
}

void check_operands(const Command& command, const std::vector<std::string>& operands) {
  if (operands.size() < command.min_operands || operands.size() > command.max_operands)
    throw UsageError(
        fmt::format("usage: keysieve {} {} [OPTION...]", command.name, command.operands));
}

// For words that name no command: the help that they ask for, if they do.
std::string help_or_refusal(const CLI::App& app) {
  const std::vector<std::string> rest = get_extras(app);
  if (app.get_subcommands().empty() || !app.remaining().empty()) {
    if (rest.empty()) throw UsageError("name a command; keysieve --help lists them");
    throw UsageError(
        fmt::format("there is no command {}; keysieve --help lists them", quote(rest[0])));
  }
  const CLI::App& first = *app.get_subcommands()[0];
  if (first.get_name() == "help") return help_text(fmt::format("{}", fmt::join(rest, " ")));
  if (first.got_subcommand("help")) return help_text(first.get_name());
  std::vector<std::string> members;
  for (const CLI::App* member :
       first.get_subcommands([](const CLI::App* one) { return one->get_name() != "help"; }))
    members.push_back(member->get_name());
  throw UsageError(
      fmt::format("{} is followed by one of {}", first.get_name(), fmt::join(members, ", ")));
}

}  // namespace

std::variant<const Command*, std::string> parse(std::vector<std::string> words,
                                                Arguments& arguments) {
  CLI::App app;
  const Command* command = nullptr;
  add_commands(app, arguments, command);
  // CLI11 would hand what follows "--" back to the parent command.
  const auto operands_only = std::find(words.begin(), words.end(), "--");
  std::vector<std::string> reversed;
  std::transform(std::make_reverse_iterator(operands_only), words.rend(),
                 std::back_inserter(reversed), shielded);
  try {
    app.parse(reversed);
  } catch (const CLI::CallForVersion&) {
    return version_text(arguments.resources);
  } catch (const CLI::CallForHelp&) {
    if (command != nullptr) return help_text(command->name);
    const std::vector<CLI::App*> named = app.get_subcommands();
    if (!named.empty() && named[0]->get_name() != "help") return help_text(named[0]->get_name());
    return help_text(fmt::format("{}", fmt::join(get_extras(app), " ")));
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see keysieve {}--help", error.what(),
                                 command != nullptr ? command->name + " " : ""));
  }
  if (command == nullptr || !begins_with_name(words, *command)) return help_or_refusal(app);

  arguments.operands = get_extras(app);
  for (const std::string& word : arguments.operands) {
    if (word.size() > 1 && word[0] == '-')
      throw UsageError(fmt::format("{0} has no option {1}; see keysieve {0} --help", command->name,
                                   quote(word)));
  }
  if (operands_only != words.end())
    arguments.operands.insert(arguments.operands.end(), operands_only + 1, words.end());
  check_operands(*command, arguments.operands);
  return command;
}

}  // namespace keysieve::cli
