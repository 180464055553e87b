// Options that several commands share.
#pragma once

#include "host/cli/command_table.h"

namespace keysieve::cli {

using Options = std::vector<Option>;

constexpr const char* kKeysTopic = "keys";
constexpr const char* kInputTopic = "input";
constexpr const char* kRunningTopic = "running";
constexpr const char* kSurvivorsTopic = "survivors";
constexpr const char* kRememberingTopic = "remembering";
constexpr const char* kNearTopic = "near";
constexpr const char* kMatchesTopic = "matches";
constexpr const char* kSizingTopic = "sizing";

Options operator+(Options a, const Options& b);
Options in_topic(const std::string& topic, Options options);

Option flag(std::string names, std::string help, std::function<void(Arguments&)> set);
// `set` receives the index of the choice.
Option choice(const std::string& names, const std::string& choices, std::string help,
              std::function<void(Arguments&, size_t)> set);
Option path(const std::string& names, std::string value, std::string help,
            std::function<std::string&(Arguments&)> place);

Option output_file(std::string help = "Output file, written atomically; .gz etc. compress");
Option output_directory(std::string help = "Write one file for each input, in a new directory");
Option dropped_file(std::string help);
Option number(const std::string& names, std::string help);
Option seed();
Options near_options();
Option id_field();
Options matches_options();
Option json();
Option format(const std::string& names, std::string help, std::function<Format&(Arguments&)> place);
Option query_flag(std::string name, std::string help, FilterQuery query);
Option expiry(std::string help);
Option filter_kind();

Options promise_options();
Options sizing_options();
Options key_options();
Options input_options();
Options machine_options();
Options report_options();
// Key, input, machine and report.
Options job_options();

}  // namespace keysieve::cli
