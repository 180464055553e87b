// Estimates an input's distinct keys from those of a prefix. The model is that new keys become
// rarer exponentially, which is exact if all keys are equally frequent. It is too low for Zipf's
// law, and too high only for input that starts to repeat itself later.
#pragma once

namespace keysieve {

struct CardinalitySample {
  double records;
  double distinct;
};

class CardinalityModel {
 public:
  // From one prefix, assuming that records come in random order.
  explicit CardinalityModel(CardinalitySample sample);
  // From two prefixes, of which `later` is about twice as long. This also fits sorted and hot keys.
  CardinalityModel(CardinalitySample earlier, CardinalitySample later);

  double estimate_distinct(double records) const;

 private:
  CardinalitySample sample_;
  double decay_ = 0;         // of the logarithm of the rate, for each record
  double new_key_rate_ = 0;  // for each record, at the end of the sample
};

}  // namespace keysieve
