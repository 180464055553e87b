#include "host/runtime/cardinality.h"

#include <algorithm>
#include <cmath>

namespace keysieve {
namespace {

constexpr double kMinDecay = 1e-18;

// Of `records`, if the first is new with probability 1.
double count_new_keys(double decay, double records) {
  return -std::expm1(-decay * records) / decay;
}

}  // namespace

CardinalityModel::CardinalityModel(CardinalitySample sample) : sample_(sample) {
  double low = 0;
  decay_ = 1 / sample.distinct;
  for (int step = 0; step < 40; ++step) {
    const double middle = (low + decay_) / 2;
    (count_new_keys(middle, sample.records) > sample.distinct ? low : decay_) = middle;
  }
  new_key_rate_ = std::exp(-decay_ * sample.records);
}

CardinalityModel::CardinalityModel(CardinalitySample earlier, CardinalitySample later)
    : sample_(later), decay_(kMinDecay) {
  const double span = later.records - earlier.records;
  const double mean_rate = (later.distinct - earlier.distinct) / span;
  if (mean_rate <= 0) return;
  decay_ = std::max(std::log(earlier.distinct / earlier.records / mean_rate) / (later.records / 2),
                    kMinDecay);
  new_key_rate_ = mean_rate * std::exp(-decay_ * span / 2);
}

double CardinalityModel::estimate_distinct(double records) const {
  return sample_.distinct +
         new_key_rate_ * count_new_keys(decay_, std::max(records - sample_.records, 0.0));
}

}  // namespace keysieve
