#include <fmt/format.h>

#include "host/filter/error_model.h"
#include "keysieve/jobs.h"
#include "tests/support/backend_test.h"

namespace keysieve::testing {
namespace {

enum class KeyShape { urls, integers, one_byte_apart };

std::string numbered_keys(KeyShape shape, uint64_t first, uint64_t count) {
  std::string text;
  for (uint64_t i = first; i < first + count; ++i) {
    if (shape == KeyShape::urls) text.append("https://example.org/page/");
    if (shape != KeyShape::one_byte_apart) text.append(std::to_string(i));
    for (int place = 0; shape == KeyShape::one_byte_apart && place < 4; ++place)
      text += static_cast<char>('0' + (i >> 7 * place & 127));
    text += '\n';
  }
  return text;
}

class FilterError : public FileTest {
 protected:
  void expect_promise(const Input& members, const Input& absent_keys, double error) {
    const std::string filter = path(fmt::format("filter-{}", filters_++));
    const uint64_t count = build_filter(members, filter, FilterKind::bloom, {{}, error}).records_in;
    EXPECT_EQ(query_filter(filter, members, FilterQuery::present, {"/dev/null"}).records_out,
              count);
    const Summary asked = query_filter(filter, absent_keys, FilterQuery::present, {"/dev/null"});
    const double promised = error * static_cast<double>(asked.records_in);
    // The filter's own fill varies too, by about 1%.
    const double slack = 4 * std::sqrt(promised) + 0.03 * promised + 1;
    EXPECT_NEAR(static_cast<double>(*asked.records_out), promised, slack) << error;
    EXPECT_NEAR(static_cast<double>(*filter_info(filter).estimated_keys),
                static_cast<double>(count), 0.02 * static_cast<double>(count));
    if (report_)
      fmt::print("error {:g}: {} of {} strangers matched\n", error, *asked.records_out,
                 asked.records_in);
  }

  void expect_promises(uint64_t absent_keys) {
    report_ = absent_keys > 10'000'000;
    for (const KeyShape shape : {KeyShape::urls, KeyShape::integers, KeyShape::one_byte_apart}) {
      Input members = make_input(numbered_keys(shape, 0, 200'000), "members");
      if (shape == KeyShape::integers) members.settings.type = KeyType::u64;
      const Input others = make_input(numbered_keys(shape, 200'000, absent_keys), "strangers");
      for (const double error : {1e-2, 1e-3, 1e-4, 1e-5, 1e-6})
        expect_promise(members, others, error);
    }
  }

 private:
  int filters_ = 0;
  bool report_ = false;
};
using LongFilterError = FilterError;

TEST_F(FilterError, IsAsPromised) { expect_promises(quick() ? 50'000 : 4'000'000); }
TEST_F(LongFilterError, IsAsPromised) { expect_promises(50'000'000); }

TEST_F(FilterError, IsAsPromisedForTheKeysOfOnePart) {
  split(make_input(numbered_keys(KeyShape::urls, 0, 1'000'000)), {path("members"), 8, 0});
  split(make_input(numbered_keys(KeyShape::urls, 1'000'000, 1'000'000)), {path("strangers"), 8, 0});
  for (const double error : {1e-2, 1e-4})
    expect_promise({{path("members/part-00003.txt")}}, {{path("strangers/part-00003.txt")}}, error);
}

TEST_F(FilterError, NeverStopsAFilterWithinItsCapacity) {
  for (uint64_t seed = 0; seed < (quick() ? 20 : 400); ++seed) {
    const uint64_t keys = 1 + seed * seed % 997;
    const std::string filter = path(std::to_string(seed));
    const double error = std::pow(10, -1 - static_cast<double>(seed % 9));
    build_filter(make_input(numbered_keys(KeyShape::urls, 0, keys)), filter, FilterKind::bloom,
                 {keys, error, {}, {}, seed});
    EXPECT_LE(filter_info(filter).estimated_error, 2 * error);
  }
}

TEST(FilterSize, IsAtMostAFifthAboveTheClassic) {
  for (const uint64_t keys : {10'000, 1'000'000, 1'000'000'000}) {
    for (int half_decades = 4; half_decades <= 18; ++half_decades) {
      const double error = std::pow(10, -half_decades / 2.0);
      const FilterInfo plan = plan_filter(FilterKind::bloom, {keys, error});
      EXPECT_LE(static_cast<double>(plan.bits),
                1.2 * 1.44 * std::log2(1 / error) * static_cast<double>(keys))
          << keys << " " << error;
      EXPECT_LE(plan.estimated_error, error * 1.000001);
    }
  }
}

using LongFilter = FileTest;

TEST_F(LongFilter, WorksAtAndPast32Bits) {
  const Input members = make_input(numbered_keys(KeyShape::urls, 0, 1'000'000), "members");
  const Input absent_keys =
      make_input(numbered_keys(KeyShape::urls, 1'000'000, 1'000'000), "strangers");
  for (const uint64_t bits : {uint64_t{1} << 32, (uint64_t{9} << 32) + 256}) {
    build_filter(members, path("filter"), FilterKind::bloom, {{}, {}, bits, 8});
    EXPECT_EQ(std::filesystem::file_size(path("filter")), bits / 8 + 68);
    EXPECT_EQ(
        query_filter(path("filter"), members, FilterQuery::present, {"/dev/null"}).records_out,
        1'000'000);
    EXPECT_EQ(
        query_filter(path("filter"), absent_keys, FilterQuery::present, {"/dev/null"}).records_out,
        0);
    EXPECT_NEAR(static_cast<double>(*filter_info(path("filter")).estimated_keys), 1e6, 1e3);
    std::filesystem::remove(path("filter"));
  }
}

}  // namespace
}  // namespace keysieve::testing
