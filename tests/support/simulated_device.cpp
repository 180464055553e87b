#include "tests/support/simulated_device.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <numeric>
#include <thread>
#include <utility>
#include <vector>

#include "keysieve/error.h"
#include "tests/support/simulated_memory.h"

namespace keysieve::testing {
namespace {

struct Queue {
  std::deque<std::function<void()>> pending;
  uint64_t done = 0;

  uint64_t end() const { return done + pending.size(); }
  void run_until(uint64_t position) {
    while (done < position) {
      const std::function<void()> work = std::move(pending.front());
      pending.pop_front();
      ++done;
      work();
    }
  }
};

thread_local const Queue* latest_queue = nullptr;

class SimulatedDevice final : public Device {
 public:
  explicit SimulatedDevice(Simulation simulation) : simulation_(std::move(simulation)) {
    if (simulation_.is_verified) verified_kernel_groups = UINT32_MAX;
  }

  std::string name() const override { return "simulated"; }
  size_t total_bytes() const override { return simulation_.memory; }
  size_t l2_cache_bytes() const override { return size_t{50} << 20; }
  void synchronize() override {
    ++counters().blocking_waits;
    {
      const std::lock_guard lock(mutex_);
      for (const std::weak_ptr<Queue>& entry : queues_) {
        if (const std::shared_ptr<Queue> queue = entry.lock()) run_until(*queue, queue->end());
      }
    }
    count_call();
  }
  size_t free_bytes() override {
    count_call();
    return simulation_.memory - simulation_.foreign_bytes - memory_.used();
  }
  void* try_allocate(size_t bytes) override {
    ++counters().allocations;
    if (bytes > free_bytes()) return nullptr;
    if (allocations_++ < simulation_.allocations) return memory_.allocate(bytes);
    simulation_.on_fault();
    return nullptr;
  }
  void release(void* address) noexcept override { memory_.release(address); }
  void* allocate_pinned(size_t bytes) override {
    count_call();
    ++counters().allocations;
    return ::operator new(bytes, std::align_val_t{256});
  }
  void release_pinned(void* address) noexcept override {
    ::operator delete(address, std::align_val_t{256});
  }
  bool try_pin(void* /*memory*/, size_t /*bytes*/) override {
    count_call();
    return true;
  }
  void unpin(void* /*memory*/) noexcept override {}
  bool holds(const void* address) override { return memory_.is_device_address(address); }
  void await_foreign(void* stream) override {
    if (stream != nullptr) static_cast<Stream*>(stream)->synchronize();
  }
  void await_foreign_event(void* event) override {
    const std::unique_ptr<Stream> stream = make_stream();
    stream->wait_for(*static_cast<Event*>(event));
    stream->synchronize();
  }
  std::unique_ptr<Stream> make_stream() override;
  std::unique_ptr<Event> make_event() override;

  std::shared_ptr<Queue> make_queue() {
    const std::lock_guard lock(mutex_);
    std::erase_if(queues_, std::mem_fn(&std::weak_ptr<Queue>::expired));
    auto queue = std::make_shared<Queue>();
    queues_.push_back(queue);
    return queue;
  }
  // Needs the mutex. A device that has failed runs nothing more.
  void run_until(Queue& queue, uint64_t position) const {
    if (has_failed()) {
      queue.done = queue.end();
      queue.pending.clear();
    }
    queue.run_until(position);
  }
  DeviceCounters& counters() const { return *simulation_.counters; }
  bool skips(const Kernel& kernel) const { return simulation_.skipped_kernel == kernel.index(); }

  bool has_failed() const {
    return simulation_.failing_call != 0 && calls_ >= simulation_.failing_call;
  }
  void count_call() {
    ++calls_;
    if (!has_failed()) return;
    simulation_.on_fault();
    throw DeviceError("the GPU could not do its work: a simulated failure");
  }
  bool miscopies() const { return simulation_.miscopies; }
  bool should_delay() { return delay_count_++ < 200; }
  SimulatedMemory& memory() { return memory_; }
  std::mutex& mutex() { return mutex_; }

 private:
  Simulation simulation_;
  SimulatedMemory memory_;
  std::mutex mutex_;
  std::atomic<uint64_t> calls_{0};
  std::atomic<uint64_t> allocations_{0};
  std::atomic<uint64_t> delay_count_{0};
  std::vector<std::weak_ptr<Queue>> queues_;
};

struct SimulatedEvent final : Event {
  explicit SimulatedEvent(SimulatedDevice& owner) : device(owner) {}

  void synchronize() override {
    if (queue) {
      const std::lock_guard lock(device.mutex());
      device.run_until(*queue, position);
    }
    device.count_call();
  }

  SimulatedDevice& device;
  std::shared_ptr<Queue> queue;
  uint64_t position = 0;
};

// A stride that shares no factor with the count visits every index once.
template <class Body>
void run_shuffled(size_t count, const Body& body) {
  size_t stride = count * 5 / 8 + 1;
  while (std::gcd(stride, count) != 1) ++stride;
  const auto run = [&](size_t first, size_t last) {
    for (size_t n = first; n < last; ++n) body((n + 1) * stride % count);
  };
  constexpr size_t kWorthAThread = 2000;
  if (count < kWorthAThread) return run(0, count);
  const std::jthread other(run, count / 2, count);
  run(0, count / 2);
}

class SimulatedStream final : public Stream {
 public:
  explicit SimulatedStream(SimulatedDevice& device) : device_(device), memory_(device.memory()) {}
  SimulatedStream(const SimulatedStream&) = delete;
  SimulatedStream& operator=(const SimulatedStream&) = delete;
  ~SimulatedStream() override { finish(); }

  void* try_allocate(size_t bytes) override { return device_.try_allocate(bytes); }
  void release(void* address) noexcept override {
    finish();
    device_.release(address);
  }

  void upload(void* device, const void* host, size_t bytes) override {
    device_.counters().uploaded_bytes += bytes;
    enqueue([=, this] { std::memcpy(memory_.real(device, bytes), host, bytes); });
  }
  void copy(void* target, const void* source, size_t bytes) override {
    enqueue([=, this] {
      std::memcpy(memory_.real(target, bytes), memory_.real(source, bytes), bytes);
    });
  }
  void download(void* host, const void* device, size_t bytes) override {
    device_.counters().downloaded_bytes += bytes;
    // Poisons the target first: once the copy is queued, any thread may run it.
    {
      const std::lock_guard lock(device_.mutex());
      std::memset(host, 0x5a, bytes);
    }
    enqueue([=, this] {
      std::memcpy(host, memory_.real(device, bytes), bytes);
      // A single 32-bit word is a count that sizes later launches, and not a result.
      if (device_.miscopies() && bytes > sizeof(uint32_t)) *static_cast<uint8_t*>(host) ^= 1;
    });
  }
  void fill(void* device, size_t bytes, uint8_t value) override {
    enqueue([=, this] { std::memset(memory_.real(device, bytes), value, bytes); });
  }
  void launch(size_t threads, const Kernel& kernel) override {
    if (threads == 0 || device_.skips(kernel)) return;
    enqueue([=, this] {
      std::visit([&](const auto& body) { run_shuffled(threads, memory_.with_real_pointers(body)); },
                 kernel);
    });
  }

  void exclusive_sum(const uint32_t* in, uint32_t* out, size_t count) override {
    enqueue([=, this] {
      const std::span<const uint32_t> real = array(in, count);
      std::exclusive_scan(real.begin(), real.end(), array(out, count).begin(), 0U);
    });
  }
  void sort_pairs(const uint32_t* keys, const uint64_t* values, uint32_t* sorted_keys,
                  uint64_t* sorted_values, size_t count, int key_bits) override {
    enqueue([=, this] {
      const std::span in_keys = array(keys, count);
      const std::span in_values = array(values, count);
      const std::span out_keys = array(sorted_keys, count);
      const std::span out_values = array(sorted_values, count);
      const uint64_t mask = (uint64_t{1} << key_bits) - 1;
      std::vector<uint64_t> order(count);
      for (size_t i = 0; i < count; ++i) order[i] = (in_keys[i] & mask) << 32 | i;
      std::sort(order.begin(), order.end());
      for (size_t i = 0; i < count; ++i) {
        out_keys[i] = in_keys[order[i] & UINT32_MAX];
        out_values[i] = in_values[order[i] & UINT32_MAX];
      }
    });
  }
  void exclusive_union_by_key(const uint32_t* keys, const Block* masks, Block* out,
                              size_t count) override {
    enqueue([=, this] {
      const std::span<const uint32_t> key = array(keys, count);
      const std::span<const Block> mask = array(masks, count);
      const std::span<Block> before = array(out, count);
      for (size_t i = 0; i < count; ++i)
        before[i] =
            i > 0 && key[i] == key[i - 1] ? BlockUnion{}(before[i - 1], mask[i - 1]) : Block{};
    });
  }
  void group_by_region(BatchKeys keys, size_t count, uint32_t visit, RegionTiles out) override {
    ++device_.counters().region_passes;
    enqueue([=, this] {
      const BatchKeys real = memory_.with_real_pointers(keys);
      const std::span<uint16_t> starts = array(out.starts, out.groups() + out.tiles);
      for (size_t tile = 0; tile < out.tiles; ++tile) {
        const size_t first = tile * kTileKeys;
        const size_t size = std::min<size_t>(kTileKeys, count - first);
        std::vector<std::pair<uint64_t, size_t>> sorted;
        sorted.reserve(size);
        for (size_t i = 0; i < size; ++i)
          sorted.emplace_back(compute_probe_hash(real[first + i], visit), i);
        std::sort(sorted.begin(), sorted.end());
        const std::span<uint64_t> hashes = array(out.hashes + first, size);
        for (size_t at = 0; at < size; ++at) hashes[at] = sorted[at].first;
        if (out.places != nullptr) {
          const std::span<uint16_t> places = array(out.places + first, size);
          for (size_t at = 0; at < size; ++at)
            places[sorted[at].second] = static_cast<uint16_t>(at);
        }
        for (uint32_t region = 0; region <= out.regions(); ++region) {
          const auto is_before = [&](uint64_t hash) { return out.get_region(hash) < region; };
          starts[size_t{region} * out.tiles + tile] = static_cast<uint16_t>(
              std::partition_point(hashes.begin(), hashes.end(), is_before) - hashes.begin());
        }
      }
    });
  }

  void record(Event& event) override {
    device_.count_call();
    const std::lock_guard lock(device_.mutex());
    auto& point = static_cast<SimulatedEvent&>(event);
    point.queue = queue_;
    point.position = queue_->end();
    recorded_ = true;
  }
  void wait_for(const Event& event) override {
    const auto& point = static_cast<const SimulatedEvent&>(event);
    if (point.queue)
      enqueue([queue = point.queue, position = point.position] { queue->run_until(position); });
  }
  // Dawdling after an event lets another thread's later work overtake, unless it waits for that.
  void synchronize() override {
    if (latest_queue == queue_.get()) ++device_.counters().blocking_waits;
    if (std::exchange(recorded_, false) && device_.should_delay())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    finish();
    device_.count_call();
  }

 private:
  template <class T>
  std::span<T> array(T* address, size_t count) {
    return {memory_.real(address, count * sizeof(T)), count};
  }

  void enqueue(std::function<void()> work) {
    device_.count_call();
    const std::lock_guard lock(device_.mutex());
    queue_->pending.push_back(std::move(work));
    latest_queue = queue_.get();
  }

  void finish() {
    const std::lock_guard lock(device_.mutex());
    device_.run_until(*queue_, queue_->end());
  }

  SimulatedDevice& device_;
  SimulatedMemory& memory_;
  std::shared_ptr<Queue> queue_ = device_.make_queue();
  bool recorded_ = false;
};

std::unique_ptr<Stream> SimulatedDevice::make_stream() {
  count_call();
  return std::make_unique<SimulatedStream>(*this);
}

std::unique_ptr<Event> SimulatedDevice::make_event() {
  count_call();
  return std::make_unique<SimulatedEvent>(*this);
}

}  // namespace

std::shared_ptr<Device> make_simulated_device(const Simulation& simulation) {
  return std::make_shared<SimulatedDevice>(simulation);
}

}  // namespace keysieve::testing
