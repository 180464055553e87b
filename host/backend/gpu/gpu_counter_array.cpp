#include "host/backend/gpu/gpu_batch.h"

namespace keysieve {
namespace {

class GpuCounterArray final : public CounterArray {
 public:
  explicit GpuCounterArray(Device& device)
      : device_(device),
        pairs_(allocate_zeroed<CounterPair>(device, kCounterArrayBytes / sizeof(CounterPair))),
        totals_(device) {}

  // The counters end up the same in any order, so batches run side by side.
  void add(KeyBatch& keys, const SequenceToken& /*sequence_token*/) override {
    if (keys.size() == 0) return;
    GpuBatch& batch = GpuBatch::of(keys);
    batch.submit([&](Stream& stream) {
      stream.launch(batch.size(), CountValues{batch.integers(), pairs_.get(), totals_.stripes()});
    });
  }

  Totals totals() override { return totals_.read(*device_.make_stream()); }

 private:
  Device& device_;
  DeviceArray<CounterPair> pairs_;
  DeviceTotals totals_;
};

}  // namespace

std::unique_ptr<CounterArray> GpuBackend::make_counter_array() {
  verify(KernelGroup::counter_array);
  return std::make_unique<GpuCounterArray>(*device_);
}

}  // namespace keysieve
