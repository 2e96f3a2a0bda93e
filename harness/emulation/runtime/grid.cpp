#include "emulation/runtime/grid.hpp"

#include <cstring>
#include <numeric>

#include "emulation/runtime/block.hpp"
#include "emulation/runtime/kernels.hpp"
#include "emulation/runtime/races.hpp"
#include "emulation/runtime/streams.hpp"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace tensorvet::emulation {
namespace {

bool fits(dim3 size, const int (&limits)[3]) {
  const auto within = [](unsigned n, int limit) {
    return n >= 1 && n <= static_cast<unsigned>(limit);
  };
  return within(size.x, limits[0]) && within(size.y, limits[1]) && within(size.z, limits[2]);
}

cudaError_t refuse(const Configuration& c, cudaError_t error, int64_t static_bytes = 0) {
  has_unread_error = true;
  if (settings.stop != Settings::Stop::kAtRefusedLaunches) return noted(error);
  stop({.event = Event::kRefusedLaunch,
        .thread = {{c.grid.x, c.grid.y, c.grid.z}, {c.block.x, c.block.y, c.block.z}},
        .offset = static_bytes,
        .size = static_cast<int64_t>(c.shared_bytes)});
}

/// The arguments of the running kernel. They are static, since it may not read the host's memory.
alignas(256) std::byte parameters[64 << 10];

void run_grid(const Configuration& configuration, void (*thread)(void*), void* closure) {
  tolerate_division_by_zero();
  forget_accesses();
  forget_reads();
  Grid grid{configuration, thread, closure};
  running_grid = &grid;
  gridDim = configuration.grid;
  blockDim = configuration.block;
  while (!grid.blocks.is_done()) grid.run_next_block();
  running_grid = nullptr;
}

}  // namespace

Sequence::Sequence(uint64_t count) : count_(count), left_(count) {
  if (settings.order == Settings::Order::kDescending) at_ = step_ = count - 1;
  if (settings.order != Settings::Order::kShuffled) return;
  at_ = settings.seed % count;
  step_ = (settings.seed >> 12) % count;
  while (std::gcd(step_, count) != 1) ++step_;
}

void Grid::run_next_block() { Block(*this, blocks.next()).run(); }

cudaError_t launch(const Configuration& configuration, const Threads& threads) {
  const Entry entry;
  // A kernel can launch another only through a function of its own, which no build can see.
  if (running_grid) return noted(cudaErrorNotSupported);
  const cudaDeviceProp& device = device_properties();
  if (!fits(configuration.grid, device.maxGridSize) ||
      !fits(configuration.block, device.maxThreadsDim) ||
      volume_of(configuration.block) > static_cast<uint64_t>(device.maxThreadsPerBlock)) {
    return refuse(configuration, cudaErrorInvalidConfiguration);
  }
  const Kernel kernel = kernel_at(threads.kernel ? threads.kernel : kernel_of(threads));
  if (configuration.shared_bytes > static_cast<size_t>(kernel.dynamic_limit) ||
      kernel.static_bytes > static_cast<int64_t>(device.sharedMemPerBlock)) {
    return refuse(configuration, cudaErrorInvalidValue, kernel.static_bytes);
  }
  if (volume_of(configuration.block) > static_cast<uint64_t>(kernel.most_threads))
    return refuse(configuration, cudaErrorInvalidValue);
  if (!is_stream(configuration.stream))
    return refuse(configuration, cudaErrorInvalidResourceHandle);

  if (threads.size == 0 || threads.size > sizeof parameters) {
    has_unknown_memory = true;
    enqueue(configuration.stream, [&] { run_grid(configuration, threads.run, threads.closure); });
    wait_for_stream(configuration.stream);
    return cudaSuccess;
  }
  const auto* const bytes = static_cast<const std::byte*>(threads.closure);
  enqueue(configuration.stream,
          [configuration, run = threads.run, copy = std::vector(bytes, bytes + threads.size)] {
            std::memcpy(parameters, copy.data(), copy.size());
            run_grid(configuration, run, parameters);
          });
  return cudaSuccess;
}

const Configuration& launch_in_progress() { return running_grid->configuration; }

KernelReport::Thread current_thread() {
  return {{blockIdx.x, blockIdx.y, blockIdx.z}, {threadIdx.x, threadIdx.y, threadIdx.z}};
}

}  // namespace tensorvet::emulation
