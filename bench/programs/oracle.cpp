// Gives checksums of outputs, and those that the right outputs have, as JSON. It is a plain loop
// over 64-bit hashes that shares no code with keysieve. A collision would raise a false alarm.
//
//   oracle checksum FILE...
//   oracle md5 INPUT
//   oracle survivors INPUT
//   oracle answers OTHER INPUT...
//   oracle selection OTHER INPUT OUTPUT...
//
// OTHER is the second input of intersect and subtract, or "".
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <functional>
#include <map>
#include <memory>

#include "bench/programs/mapped_file.h"
#include "bench/programs/program.h"

namespace {

constexpr size_t kTopKeys = 10;

uint64_t compute_hash(std::string_view text) { return std::hash<std::string_view>()(text); }

struct Checksum {
  uint64_t lines = 0;
  uint64_t content = 0;
  uint64_t order = 0;

  void add(uint64_t line_hash) {
    ++lines;
    content += line_hash;
    order = order * 0x9e3779b97f4a7c15 + line_hash;
  }
  std::string members() const {
    return fmt::format(R"("lines":{},"content":{},"order":{})", lines, content, order);
  }
};

// Knows only the generator's own CSV and JSON, whose keys are `url` and `text`.
std::string_view get_key(std::string_view line, std::string_view path) {
  if (path.ends_with(".jsonl")) return line.substr(line.find(R"("text":)"));
  if (!path.ends_with(".csv")) return line;
  line.remove_prefix(line.find(',') + 1);
  return line.substr(0, line.find(','));
}

std::vector<uint64_t> key_hashes(std::string_view text, std::string_view path) {
  std::vector<uint64_t> hashes;
  for_each_line(
      text, [&](std::string_view line) { hashes.push_back(compute_hash(get_key(line, path))); });
  return hashes;
}

class HashTable {
 public:
  struct Slot {
    uint64_t hash;
    uint32_t count;  // 0 in an empty slot
    uint32_t met : 31;
    uint32_t in_other : 1;
  };

  explicit HashTable(size_t keys) : slots_(keys + keys / 2 + 1) {}

  // The slot of hashes[i], or the empty one where it would go.
  Slot& find(const std::vector<uint64_t>& hashes, size_t i) {
    __builtin_prefetch(&slots_[home(hashes[std::min(i + 16, hashes.size() - 1)])]);
    size_t at = home(hashes[i]);
    while (slots_[at].count != 0 && slots_[at].hash != hashes[i]) at = (at + 1) % slots_.size();
    return slots_[at];
  }

 private:
  size_t home(uint64_t hash) const { return ((hash >> 32) * slots_.size()) >> 32; }

  std::vector<Slot> slots_;
};

HashTable tabulate(const std::vector<uint64_t>& hashes, const std::string& other) {
  HashTable table(hashes.size());
  for (size_t i = 0; i < hashes.size(); ++i) {
    HashTable::Slot& slot = table.find(hashes, i);
    slot.hash = hashes[i];
    ++slot.count;
  }
  const auto others = key_hashes(other.empty() ? "" : map_file(other), other);
  for (size_t i = 0; i < others.size(); ++i) table.find(others, i).in_other = 1;
  return table;
}

// Equal counts stay in the order of their arrival.
using Ranking = std::multimap<uint32_t, std::string_view, std::greater<>>;

void offer(Ranking& top, uint32_t count, std::string_view key) {
  if (top.size() == kTopKeys && count <= top.rbegin()->first) return;
  top.emplace(count, key);
  if (top.size() > kTopKeys) top.erase(std::prev(top.end()));
}

std::string members(const Ranking& top) {
  Checksum sum;
  std::vector<uint32_t> counts;
  for (const auto& [count, key] : top) {
    sum.add(compute_hash(fmt::format("{}\t{}", count, key)));
    counts.push_back(count);
  }
  return fmt::format(R"({},"counts":{})", sum.members(), counts);
}

void print_answers(const std::string& other, const Words& paths) {
  std::vector<std::string_view> texts;
  std::vector<uint64_t> hashes;
  for (const std::string& path : paths) {
    const auto more = key_hashes(texts.emplace_back(map_file(path)), path);
    hashes.insert(hashes.end(), more.begin(), more.end());
  }
  HashTable table = tabulate(hashes, other);
  Checksum all, first, last, intersect, subtract;
  Ranking top;
  for (const std::string_view text : texts) {
    for_each_line(text, [&](std::string_view line) {
      HashTable::Slot& slot = table.find(hashes, all.lines);
      const uint64_t hash = compute_hash(line);
      all.add(hash);
      if (++slot.met == slot.count) last.add(hash);
      if (slot.in_other == 0) subtract.add(hash);
      if (slot.met > 1) return;
      first.add(hash);
      offer(top, slot.count, line);
      if (slot.in_other != 0) intersect.add(hash);
    });
  }
  fmt::print(R"({{"all":{{{}}},"dedup":{{{}}},"last":{{{}}},"intersect":{{{}}},)"
             R"("subtract":{{{}}},"top":{{{}}}}})",
             all.members(), first.members(), last.members(), intersect.members(),
             subtract.members(), members(top));
}

// For jobs with many right outputs: finds the outputs' lines in the input, in order, and counts
// what became of each kind of record. Members are the keys that `other` has, and strangers the
// rest.
void print_selection(const std::string& other, const std::string& input, const Words& outputs) {
  const std::string_view text = map_file(input);
  const auto hashes = key_hashes(text, input);
  HashTable table = tabulate(hashes, other);
  std::vector<std::string_view> rests(outputs.size());
  std::ranges::transform(outputs, rests.begin(), map_file);
  size_t record = 0, dropped = 0, dropped_keys = 0, dropped_members = 0;
  size_t kept_repeats = 0, kept_absent_keys = 0, scattered = 0, foreign_bytes = 0;
  for_each_line(text, [&](std::string_view line) {
    HashTable::Slot& slot = table.find(hashes, record++);
    const auto rest = std::ranges::find_if(rests, [&](std::string_view lines) {
      return lines.starts_with(line) && lines.substr(line.size()).starts_with('\n');
    });
    const bool first = slot.met == 0;
    const auto fate = static_cast<uint32_t>(rest - rests.begin() + 1);
    if (first) slot.met = fate;
    scattered += slot.met != fate;
    if (rest == rests.end()) {
      ++dropped;
      dropped_keys += first;
      dropped_members += slot.in_other;
    } else {
      rest->remove_prefix(line.size() + 1);
      kept_repeats += !first;
      kept_absent_keys += first && slot.in_other == 0;
    }
  });
  for (const std::string_view rest : rests) foreign_bytes += rest.size();
  fmt::print(R"({{"dropped":{},"dropped keys":{},"dropped members":{},"kept repeats":{},)"
             R"("kept strangers":{},"scattered":{},"foreign bytes":{}}})",
             dropped, dropped_keys, dropped_members, kept_repeats, kept_absent_keys, scattered,
             foreign_bytes);
}

// For the generator's CSV, whose last column is a score. The header is a key of its own.
void print_survivors(const std::string& input) {
  const std::string_view text = map_file(input);
  const auto hashes = key_hashes(text, input);
  HashTable table = tabulate(hashes, "");
  const auto get_rank = [](std::string_view line) {
    return 1 + static_cast<uint32_t>(std::strtoul(&line[line.rfind(',') + 1], nullptr, 10));
  };
  Checksum counted, highest;
  size_t record = 0;
  for_each_line(text, [&](std::string_view line) {
    HashTable::Slot& slot = table.find(hashes, record++);
    if (slot.met == 0)
      counted.add(compute_hash(
          fmt::format("{},{}", record == 1 ? "count" : std::to_string(slot.count), line)));
    if (slot.met < get_rank(line)) slot.met = get_rank(line);
  });
  record = 0;
  for_each_line(text, [&](std::string_view line) {
    HashTable::Slot& slot = table.find(hashes, record++);
    if (slot.met != get_rank(line)) return;
    slot.met = 0;
    highest.add(compute_hash(line));
  });
  fmt::print(R"({{"counted":{{{}}},"highest":{{{}}}}})", counted.members(), highest.members());
}

void print_md5(const std::string& input) {
  const std::unique_ptr<EVP_MD, void (*)(EVP_MD*)> md5(EVP_MD_fetch(nullptr, "MD5", nullptr),
                                                       EVP_MD_free);
  Checksum sum;
  for_each_line(map_file(input), [&](std::string_view line) {
    std::array<unsigned char, 16> digest{};
    if (EVP_Digest(line.data(), line.size(), digest.data(), nullptr, md5.get(), nullptr) != 1)
      throw std::runtime_error("OpenSSL has no MD5");
    std::array<char, 32> hex{};
    for (size_t i = 0; i < hex.size(); ++i)
      hex[i] = "0123456789abcdef"[(digest[i / 2] >> (i % 2 == 0 ? 4 : 0)) & 15];
    sum.add(compute_hash({hex.data(), hex.size()}));
  });
  fmt::print("{{{}}}", sum.members());
}

void print_checksum(const Words& paths) {
  Checksum sum;
  for (const std::string& path : paths)
    for_each_line(map_file(path), [&](std::string_view line) { sum.add(compute_hash(line)); });
  fmt::print("{{{}}}", sum.members());
}

void answer(const Words& words) {
  const auto from = [&](int i) { return Words(words.begin() + i, words.end()); };
  if (words.size() > 1 && words[0] == "checksum") return print_checksum(from(1));
  if (words.size() > 1 && words[0] == "md5") return print_md5(words[1]);
  if (words.size() > 1 && words[0] == "survivors") return print_survivors(words[1]);
  if (words.size() > 2 && words[0] == "answers") return print_answers(words[1], from(2));
  if (words.size() > 3 && words[0] == "selection")
    return print_selection(words[1], words[2], from(3));
  throw std::invalid_argument(
      "give checksum, md5, survivors, answers or selection, and their files");
}

}  // namespace

int main(int count, char** words) { return run_program(count, words, answer); }
