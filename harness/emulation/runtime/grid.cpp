#include "emulation/runtime/grid.hpp"

#include <numeric>

#include "emulation/runtime/block.hpp"
#include "emulation/runtime/races.hpp"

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

cudaError_t refuse(const Configuration& c, cudaError_t error) {
  if (settings.stop != Settings::Stop::kAtRefusedLaunches) return noted(error);
  stop({.event = Event::kRefusedLaunch,
        .thread = {{c.grid.x, c.grid.y, c.grid.z}, {c.block.x, c.block.y, c.block.z}},
        .size = static_cast<int64_t>(c.shared_bytes)});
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

cudaError_t launch(const Configuration& configuration, void (*thread)(void*), void* closure) {
  const Entry entry;
  // A kernel can launch another only through a function of its own, which no build can see.
  if (running_grid) return noted(cudaErrorNotSupported);
  const cudaDeviceProp& device = device_properties();
  if (!fits(configuration.grid, device.maxGridSize) ||
      !fits(configuration.block, device.maxThreadsDim) ||
      volume_of(configuration.block) > static_cast<uint64_t>(device.maxThreadsPerBlock)) {
    return refuse(configuration, cudaErrorInvalidConfiguration);
  }
  if (configuration.shared_bytes > shared_limit)
    return refuse(configuration, cudaErrorInvalidValue);
  if (const cudaError_t error = cudaStreamQuery(configuration.stream))
    return refuse(configuration, error);

  tolerate_division_by_zero();
  forget_accesses();
  forget_reads();
  Grid grid{configuration, thread, closure};
  running_grid = &grid;
  gridDim = configuration.grid;
  blockDim = configuration.block;
  while (!grid.blocks.is_done() && !grid.refused) grid.run_next_block();
  running_grid = nullptr;
  return grid.refused ? refuse(configuration, cudaErrorInvalidValue) : cudaSuccess;
}

bool is_within_bounds(int64_t threads, int64_t, int64_t) {
  running_grid->refused = threads > 0 && volume_of(blockDim) > static_cast<uint64_t>(threads);
  return !running_grid->refused;
}

const Configuration& launch_in_progress() { return running_grid->configuration; }

KernelReport::Thread current_thread() {
  return {{blockIdx.x, blockIdx.y, blockIdx.z}, {threadIdx.x, threadIdx.y, threadIdx.z}};
}

}  // namespace tensorvet::emulation
