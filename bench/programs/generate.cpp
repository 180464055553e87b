// Writes benchmark input to standard output, and its true counts to standard error as JSON. It
// shares no code with keysieve: keys are made from numbers, and the numbers are counted.
//
//   generate SHAPE RECORDS VALUES [SEED [FIRST]]
//
// Each record is a uniform draw from VALUES numbers that begin at FIRST. With VALUES 0 they are all
// different. "messages" and "zipf-urls" draw by Zipf's law.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace {

using Buffer = fmt::memory_buffer;

// A bijection.
uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 33)) * 0xff51afd7ed558ccd;
  x = (x ^ (x >> 33)) * 0xc4ceb9fe1a85ec53;
  return x ^ (x >> 33);
}

void append(Buffer& out, std::string_view text) { out.append(text); }

void append_words(Buffer& out, uint64_t seed, size_t bytes) {
  static constexpr std::array<std::string_view, 16> kWords{
      "the",   "market", "of", "river",   "and", "quickly", "report", "in",
      "seven", "garden", "a",  "network", "was", "bright",  "to",     "archive"};
  const size_t end = out.size() + bytes;
  for (uint64_t step = 1; out.size() < end; ++step) {
    for (uint64_t bits = scramble(seed + step * 0x9e3779b97f4a7c15); bits != 0 && out.size() < end;
         bits >>= 4) {
      append(out, kWords[bits % 16]);
      out.push_back(' ');
    }
  }
  out.resize(end);
}

// 50 to 90 bytes, and 70 on average.
void append_url(Buffer& out, uint64_t number) {
  constexpr std::string_view kPath = "news/world/2026/a-long-story-about-keys-and";
  const uint64_t bits = scramble(number + 1);
  fmt::format_to(fmt::appender(out), FMT_COMPILE("https://www.site{:05}.example/{}?id={:016x}"),
                 bits % 100000, kPath.substr(0, (bits >> 32) % 41), bits);
}

using Shape = std::function<void(Buffer&, uint64_t number, uint64_t record)>;

void csv_row(Buffer& out, uint64_t number, uint64_t record) {
  if (record == 0) append(out, "id,url,title,score\n");
  fmt::format_to(fmt::appender(out), FMT_COMPILE("{},"), record);
  append_url(out, number);
  const bool quoted = scramble(record) % 8 == 0;
  append(out, quoted ? R"(,"a, ""b"" )" : ",");
  append_words(out, record, quoted ? 12 : 21);
  fmt::format_to(fmt::appender(out), FMT_COMPILE("{},{}"), quoted ? "\"" : "", record % 1000);
}

void json_document(Buffer& out, uint64_t number, uint64_t record) {
  fmt::format_to(fmt::appender(out), FMT_COMPILE(R"({{"id":{},"url":")"), record);
  append_url(out, record);
  fmt::format_to(fmt::appender(out), FMT_COMPILE(R"(","text":"{} )"), number);
  for (uint64_t paragraph = 0; paragraph < 3; ++paragraph) {
    append_words(out, number * 3 + paragraph, 130 + scramble(number + paragraph) % 300);
    append(out, "\\n");
  }
  append(out, R"(","meta":{"lang":"en","score":0.5}})");
}

// The number, then filler to a length.
Shape padded_to(const std::function<size_t(uint64_t)>& length) {
  return [=](Buffer& out, uint64_t number, uint64_t) {
    fmt::format_to(fmt::appender(out), FMT_COMPILE("{:08x}"),
                   static_cast<uint32_t>(number * 2654435761U));
    append_words(out, number, length(scramble(number)) - 8);
  };
}

std::map<std::string, Shape> shapes() {
  const Shape url = [](Buffer& out, uint64_t number, uint64_t) { append_url(out, number); };
  return {
      {"urls", url},
      {"zipf-urls", url},
      {"keys",
       [](Buffer& out, uint64_t number, uint64_t) {
         fmt::format_to(fmt::appender(out), FMT_COMPILE("{:016x}"), scramble(number));
       }},
      {"integers", [](Buffer& out, uint64_t number,
                      uint64_t) { append(out, fmt::format_int(number).c_str()); }},
      {"short", padded_to([](uint64_t) { return 8; })},
      {"messages", padded_to([](uint64_t bits) { return 16 + bits % 48; })},
      {"long", padded_to([](uint64_t) { return 2000; })},
      {"mixed", padded_to([](uint64_t bits) {
         return 8 + static_cast<size_t>(
                        20 * std::pow(1e6 / static_cast<double>(bits % 1000000 + 1), 0.7));
       })},
      {"csv", csv_row},
      {"jsonl", json_document},
  };
}

class Counter {
 public:
  explicit Counter(uint64_t values) : met_(values), met_again_(values) {}

  void add(uint64_t index) {
    if (!met_[index]) {
      met_[index] = true;
      ++distinct_;
    } else if (!met_again_[index]) {
      met_again_[index] = true;
      ++repeated_;
    }
  }

  void print(uint64_t records) const {
    fmt::print(stderr,
               R"({{"records":{},"distinct":{},"once":{},"repeated":{}}})"
               "\n",
               records, distinct_, distinct_ - repeated_, repeated_);
  }

 private:
  std::vector<bool> met_;
  std::vector<bool> met_again_;
  uint64_t distinct_ = 0;
  uint64_t repeated_ = 0;
};

bool generate(const std::vector<std::string>& words) {
  const auto argument = [&](size_t i) {
    return i < words.size() ? static_cast<uint64_t>(std::stod(words[i])) : 0;
  };
  const Shape shape = shapes().at(words.at(0));
  const uint64_t records = argument(1);
  const uint64_t values = argument(2);
  std::mt19937_64 random(argument(3));
  const uint64_t first = argument(4);
  const bool zipf = words[0] == "messages" || words[0] == "zipf-urls";
  Counter tally(values == 0 ? records : values);
  Buffer out;
  std::vector<uint64_t> draws;
  for (uint64_t record = 0; record < records;) {
    draws.clear();
    for (uint64_t next = record; next < records && draws.size() < 4096; ++next) {
      const double uniform = std::uniform_real_distribution<>()(random);
      const auto range = static_cast<double>(values);
      draws.push_back(values == 0
                          ? next
                          : std::min(static_cast<uint64_t>(zipf ? std::pow(range + 1, uniform) - 1
                                                                : uniform * range),
                                     values - 1));
    }
    for (const uint64_t draw : draws) tally.add(draw);
    out.clear();
    for (const uint64_t draw : draws) {
      shape(out, first + draw, record++);
      out.push_back('\n');
    }
    if (std::fwrite(out.data(), 1, out.size(), stdout) != out.size()) return false;
  }
  tally.print(records);
  return std::fflush(stdout) == 0;
}

}  // namespace

int main(int count, char** words) {
  try {
    return generate({words + 1, words + count}) ? 0 : 1;
  } catch (const std::exception&) {
    static_cast<void>(std::fputs("usage: generate SHAPE RECORDS VALUES [SEED [FIRST]]\n", stderr));
    return 2;
  }
}
