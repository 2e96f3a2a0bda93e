#pragma once

#include <tensorvet/reference/status.hpp>

#include <cstddef>
#include <cstdint>

#include "common/strides.hpp"

namespace tensorvet::reference {

// A validated copy into a dense tensor, as `runs` stretches of `run_bytes` consecutive bytes.
struct CopyPlan {
  const std::byte* source = nullptr;
  std::byte* output = nullptr;
  int64_t runs = 0;
  int64_t run_bytes = 0;
  // From a run to its offset in bytes. No rank is too high: int64 cannot count the elements of
  // more than 62 axes that are longer than 1.
  Walk<62> walk;
};

Status plan_copy(const DLTensor& tensor, const DLTensor& output, DLDeviceType device,
                 CopyPlan& plan);

}  // namespace tensorvet::reference
