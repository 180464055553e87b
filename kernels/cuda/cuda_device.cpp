// The device layer on the CUDA runtime.
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <unistd.h>
#include <algorithm>
#include <utility>

#include "kernels/cuda/algorithms.h"
#include "keysieve/error.h"
#include "keysieve/options.h"

namespace keysieve {
namespace {

// Enough for a usual sum, so that CUB's scratch space rarely grows.
constexpr size_t kMinScratchBytes = size_t{1} << 20;

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  throw DeviceError(fmt::format("the GPU could not {}: {}", action, cudaGetErrorString(status)));
}

// For destructors. A failure here is a sticky one, which the next checked call reports.
void check_later(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
}

// The current device belongs to the thread, and workers are new threads: each call selects it.
void select_device(int ordinal) { check(cudaSetDevice(ordinal), "be selected"); }

// Returns null for a lack of memory.
void* check_allocation(cudaError_t status, void* const& memory) {
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, "allocate memory");
  return memory;
}

// CUB counts in int, and a count that wrapped would skip work without an error.
int item_count(size_t count) {
  if (!std::in_range<int>(count)) {
    throw Error(fmt::format("a batch of {} items is too large for the GPU", count));
  }
  return static_cast<int>(count);
}

class CudaEvent final : public Event {
 public:
  explicit CudaEvent(int ordinal) : ordinal_(ordinal) {
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "make an event");
  }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override {
    check_later(cudaSetDevice(ordinal_));
    check_later(cudaEventDestroy(event_));
  }

  void synchronize() override { check(cudaEventSynchronize(event_), "finish its work"); }

  static cudaEvent_t of(const Event& event) { return static_cast<const CudaEvent&>(event).event_; }

 private:
  int ordinal_;
  cudaEvent_t event_ = nullptr;
};

class CudaStream final : public Stream {
 public:
  CudaStream(int ordinal, bool has_memory_pools)
      : ordinal_(ordinal), has_memory_pools_(has_memory_pools) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "make a stream");
  }
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;
  ~CudaStream() override {
    release(scratch_);
    check_later(cudaStreamSynchronize(stream_));
    check_later(cudaStreamDestroy(stream_));
  }

  void* try_allocate(size_t bytes) override {
    void* memory = nullptr;
    cudaStream_t stream = handle();
    bytes = std::max<size_t>(bytes, 1);
    return check_allocation(
        has_memory_pools_ ? cudaMallocAsync(&memory, bytes, stream) : cudaMalloc(&memory, bytes),
        memory);
  }
  void release(void* memory) noexcept override {
    check_later(cudaSetDevice(ordinal_));
    if (memory == nullptr) return;
    if (has_memory_pools_) return check_later(cudaFreeAsync(memory, stream_));
    check_later(cudaStreamSynchronize(stream_));
    check_later(cudaFree(memory));
  }

  void upload(void* device, const void* host, size_t bytes) override {
    check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, handle()), "copy in");
  }
  void download(void* host, const void* device, size_t bytes) override {
    check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, handle()), "copy out");
  }
  void copy(void* device_target, const void* device_source, size_t bytes) override {
    check(cudaMemcpyAsync(device_target, device_source, bytes, cudaMemcpyDeviceToDevice, handle()),
          "copy");
  }
  void fill(void* device, size_t bytes, uint8_t value) override {
    check(cudaMemsetAsync(device, value, bytes, handle()), "fill memory");
  }
  void launch(size_t threads, const Kernel& kernel) override {
    check(on_cuda::launch(threads, kernel, handle()), "launch a kernel");
  }

  void exclusive_sum(const uint32_t* in, uint32_t* out, size_t count) override {
    run_cub("sum", on_cuda::exclusive_sum, in, out, item_count(count));
  }
  void sort_pairs(const uint32_t* keys, const uint64_t* values, uint32_t* sorted_keys,
                  uint64_t* sorted_values, size_t count, int key_bits) override {
    run_cub("sort", on_cuda::sort_pairs, keys, values, sorted_keys, sorted_values,
            item_count(count), key_bits);
  }
  void exclusive_union_by_key(const uint32_t* keys, const Block* masks, Block* out,
                              size_t count) override {
    run_cub("scan", on_cuda::exclusive_union_by_key, keys, masks, out, item_count(count));
  }
  void group_by_region(BatchKeys keys, size_t count, uint32_t visit, RegionTiles out) override {
    check(on_cuda::group_by_region(keys, item_count(count), visit, out, handle()), "group keys");
  }

  void record(Event& event) override {
    check(cudaEventRecord(CudaEvent::of(event), handle()), "record an event");
  }
  void wait_for(const Event& event) override {
    check(cudaStreamWaitEvent(handle(), CudaEvent::of(event), 0), "wait for an event");
  }
  void synchronize() override { check(cudaStreamSynchronize(handle()), "finish its work"); }

 private:
  cudaStream_t handle() const {
    select_device(ordinal_);
    // Launches report through the thread's last error, where a program that links keysieve may have
    // left one of its own. A sticky error survives this.
    cudaGetLastError();
    return stream_;
  }

  template <class Algorithm, class... Arguments>
  void run_cub(const char* action, Algorithm algorithm, Arguments... arguments) {
    size_t needed = 0;
    check(algorithm(nullptr, needed, arguments..., handle()), action);
    if (needed > scratch_bytes_ || scratch_ == nullptr) {
      grow_scratch(std::max(needed + needed / 4, kMinScratchBytes));
    }
    check(algorithm(scratch_, needed, arguments..., stream_), action);
  }

  void grow_scratch(size_t bytes) {
    release(std::exchange(scratch_, nullptr));
    scratch_ = try_allocate(bytes);
    if (scratch_ == nullptr) check(cudaErrorMemoryAllocation, "allocate scratch memory");
    scratch_bytes_ = bytes;
  }

  int ordinal_;
  bool has_memory_pools_;  // some virtual GPUs lack stream-ordered allocation
  cudaStream_t stream_ = nullptr;
  void* scratch_ = nullptr;
  size_t scratch_bytes_ = 0;
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) : ordinal_(ordinal) {
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "be found");
    if (driver == 0) throw Error("no NVIDIA driver is installed");
    int devices = 0;
    check(cudaGetDeviceCount(&devices), "be found");
    if (ordinal < 0 || ordinal >= devices) {
      throw Error(fmt::format("there is no GPU {}: this machine has {}", ordinal, devices));
    }
    select_device(ordinal);
    check(on_cuda::load_kernels(), "load this build's kernels");
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, ordinal), "describe itself");
    name_ = properties.name;
    total_bytes_ = properties.totalGlobalMem;
    l2_cache_bytes_ = static_cast<size_t>(properties.l2CacheSize);
    has_memory_pools_ = properties.memoryPoolsSupported != 0;
  }

  std::string name() const override { return name_; }

  size_t total_bytes() const override { return total_bytes_; }
  size_t l2_cache_bytes() const override { return l2_cache_bytes_; }

  void synchronize() override {
    select_device(ordinal_);
    check(cudaDeviceSynchronize(), "finish its work");
  }

  size_t free_bytes() override {
    select_device(ordinal_);
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "report its memory");
    return free;
  }

  void* try_allocate(size_t bytes) override {
    select_device(ordinal_);
    void* memory = nullptr;
    // For no bytes CUDA gives null, which would read as out of memory.
    return check_allocation(cudaMalloc(&memory, std::max<size_t>(bytes, 1)), memory);
  }
  void release(void* memory) noexcept override {
    check_later(cudaSetDevice(ordinal_));
    check_later(cudaFree(memory));
  }

  void* allocate_pinned(size_t bytes) override {
    select_device(ordinal_);
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "pin host memory");
    return memory;
  }
  void release_pinned(void* memory) noexcept override {
    check_later(cudaSetDevice(ordinal_));
    check_later(cudaFreeHost(memory));
  }

  bool try_pin(void* memory, size_t bytes) override {
    select_device(ordinal_);
    const cudaError_t status = cudaHostRegister(memory, bytes, cudaHostRegisterDefault);
    check_later(status);
    return status == cudaSuccess;
  }
  void unpin(void* memory) noexcept override {
    check_later(cudaSetDevice(ordinal_));
    check_later(cudaHostUnregister(memory));
  }

  bool holds(const void* memory) override {
    select_device(ordinal_);
    cudaPointerAttributes about{};
    check(cudaPointerGetAttributes(&about, memory), "look up a pointer");
    return about.type == cudaMemoryTypeManaged ||
           (about.type == cudaMemoryTypeDevice && about.device == ordinal_);
  }
  void await_foreign(void* stream) override {
    select_device(ordinal_);
    check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "finish the caller's work");
  }

  void await_foreign_event(void* event) override {
    select_device(ordinal_);
    check(cudaEventSynchronize(static_cast<cudaEvent_t>(event)), "finish the caller's work");
  }

  std::unique_ptr<Stream> make_stream() override {
    select_device(ordinal_);
    return std::make_unique<CudaStream>(ordinal_, has_memory_pools_);
  }
  std::unique_ptr<Event> make_event() override {
    select_device(ordinal_);
    return std::make_unique<CudaEvent>(ordinal_);
  }

 private:
  int ordinal_;
  std::string name_;
  size_t total_bytes_ = 0;
  size_t l2_cache_bytes_ = 0;
  bool has_memory_pools_ = false;
};

}  // namespace

bool built_with_cuda() { return true; }

// The second is that of WSL.
bool may_have_gpu() { return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0; }

std::shared_ptr<Device> open_cuda_device(int ordinal) {
  return std::make_shared<CudaDevice>(ordinal);
}

}  // namespace keysieve
