#include "host/cli/seen_commands.h"

#include "host/cli/options.h"
#include "host/cli/results.h"
#include "host/cli/values.h"

namespace keysieve::cli {
namespace {

// A command whose result is figures.
template <class Job>
Command on_set(const std::string& name, const std::string& operands,
               std::pair<size_t, size_t> count, std::string help, const Options& options,
               const std::string& example, Job job) {
  return {name,
          operands,
          count.first,
          count.second,
          std::move(help),
          Options{json()} + options,
          {name + " crawl.seen" + example},
          [job](Arguments& a) -> Result {
            ResultOutput output(a);
            output.write(job(a));
            return {};
          }};
}

std::vector<Command> commands_with_input() {
  return {
      {"seen add",
       "DIR [INPUT...]",
       1,
       kAny,
       "Remember keys in a seen-set, with no output",
       Options{expiry("Renew the keys last written over TIME ago"), id_field()} + near_options() +
           in_topic(kNearTopic, {seed()}) + job_options(),
       {"seen add crawl.seen yesterday.txt"},
       [](Arguments& a) -> Result {
         return add_to_seen(a.operands[0], input_from(a, 1), a.resources, a.expire,
                            near_only_from(a));
       }},
      {"seen query",
       "DIR [INPUT...]",
       1,
       kAny,
       "Write the records whose key is in a seen-set",
       Options{
           query_flag("--absent", "Write those whose key is not in it", FilterQuery::absent),
           query_flag("--mark", "Write every record, with seen added: 1 or 0", FilterQuery::mark),
           expiry("Treat keys last written over TIME ago as absent"), output_file(),
           output_directory()} +
           matches_options() + job_options(),
       {"seen query crawl.seen today.txt --absent"},
       [](Arguments& a) -> Result {
         const SeenQuery query{a.output, a.query == FilterQuery::absent,
                               a.query == FilterQuery::mark, a.expire, a.matches};
         return query_seen(a.operands[0], input_from(a, 1), query, a.resources);
       }},
      {"seen remove",
       "DIR [INPUT...]",
       1,
       kAny,
       "Forget keys, such as those of failed fetches",
       job_options(),
       {"seen remove crawl.seen today.txt"},
       [](Arguments& a) -> Result {
         return remove_from_seen(a.operands[0], input_from(a, 1), a.resources);
       }},
  };
}

SeenInfo check_alone(const Arguments& a) {
  if (a.operands.size() > 1) {
    throw UsageError(
        "seen check verifies a set's bytes, and takes no input; \"keysieve seen query DIR "
        "INPUT...\" says which keys are in it");
  }
  return check_seen(a.operands[0]);
}

}  // namespace

std::vector<Command> seen_commands() {
  std::vector<Command> all = commands_with_input();
  all.append_range(std::vector<Command>{
      on_set("seen expire", "DIR TIME", {2, 2}, "Remove the keys last written over TIME ago",
             machine_options(), " 30d",
             [](Arguments& a) {
               return expire_seen(a.operands[0], parse_lifetime("seen expire", a.operands[1]),
                                  a.resources);
             }),
      {"seen init",
       "DIR",
       1,
       1,
       "Start an empty seen-set",
       {path("--like", "OTHER", "Copy this set's hash key, so that the two can merge",
             [](Arguments& a) -> auto& { return a.like; })},
       {"seen init worker.seen --like crawl.seen"},
       [](Arguments& a) -> Result {
         init_seen(a.operands[0], a.like, a.resources);
         return {};
       }},
      on_set("seen merge", "DIR OTHER...", {2, kAny},
             "Add the keys of sets that have the same hash key", machine_options(), " worker.seen",
             [](Arguments& a) {
               return merge_seen(a.operands[0], {a.operands.begin() + 1, a.operands.end()},
                                 a.resources);
             }),
      on_set("seen undo", "DIR", {1, 1}, "Forget the last commit that added keys", {}, "",
             [](Arguments& a) { return undo_seen(a.operands[0], a.resources); }),
      on_set("seen info", "DIR", {1, 1}, "Give a seen-set's keys and size", {}, "",
             [](Arguments& a) { return seen_info(a.operands[0]); }),
      on_set("seen check", "DIR", {1, kAny}, "Check every byte of a seen-set", {}, "",
             check_alone)});
  return all;
}

}  // namespace keysieve::cli
