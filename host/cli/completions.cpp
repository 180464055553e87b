#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "host/cli/command_table.h"
#include "host/cli/manual.h"

namespace keysieve::cli {
namespace {

// Shell code that sets `offers` from `command`, the words so far, and `previous`, the last one. It
// is the same in bash and zsh. `names` says whether file names fit too.
std::string offers_script() {
  std::map<std::string, std::set<std::string>> next_words{{"", {"help", "--help", "--version"}}};
  for (const Topic& topic : topics()) next_words["help "].insert(topic.name);
  std::map<std::string, std::vector<std::string>> choices;
  std::string cases;
  for (const Command& command : commands()) {
    const std::vector<std::string> words = split_at(' ', command.name);
    for (const std::string before : {"", "help "}) {
      next_words[before].insert(words[0]);
      if (words.size() > 1) next_words[before + words[0] + " "].insert(words[1]);
    }
    std::vector<std::string> spellings{"--help"};
    for (const Option& option : command.options) {
      for (const std::string& spelling : option.spellings()) spellings.push_back(spelling);
      if (!option.choices().empty()) choices[spellings.back()] = option.choices();
    }
    cases += fmt::format("    '{} '*) offers='{}' names=yes ;;\n", command.name,
                         fmt::join(spellings, " "));
  }
  for (const auto& [before, words] : next_words)
    cases += fmt::format("    '{}') offers='{}' ;;\n", before, fmt::join(words, " "));
  std::string values;
  for (const auto& [option, all] : choices)
    values += fmt::format("    {}) offers='{}' names= ;;\n", option, fmt::join(all, " "));
  return fmt::format(
      "  local offers='' names=''\n  case \"$command\" in\n{}  esac\n  case \"$previous\" in\n{}  "
      "esac\n",
      cases, values);
}

}  // namespace

std::string bash_completion() {
  return R"sh(_keysieve() {
  local current=$2 previous=$3 command='' word
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD-2]}; fi
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do command+="$word "; done
)sh" + offers_script() +
         R"sh(  if [[ -n $names && $current != -* ]]; then
    compopt -o default
  else
    mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$current")
  fi
}
complete -F _keysieve keysieve
)sh";
}

std::string zsh_completion() {
  return R"sh(#compdef keysieve
  local previous=${words[CURRENT-1]} command='' word
  if compset -P '--*='; then previous=${IPREFIX%=}; fi
  for word in "${(@)words[2,CURRENT-1]}"; do command+="$word "; done
)sh" + offers_script() +
         R"sh(  if [[ -n $names && $PREFIX != -* ]]; then _files; else compadd -- ${=offers}; fi
)sh";
}

}  // namespace keysieve::cli
