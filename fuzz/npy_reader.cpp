// The libFuzzer target for the reader of .npy files. Any bytes are either refused with a
// SetupError, or give a tensor whose elements all lie in its data.

#include <cstdlib>

#include "core/error.hpp"
#include "core/files/npy.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tensorvet;
  for (const bool as_bfloat16 : {false, true}) {
    try {
      const Tensor tensor = parse_npy(std::as_bytes(std::span(data, size)), as_bfloat16);
      if (storage_size(tensor) != count_of(tensor.shape)) std::abort();
      for_each_element(tensor, [&](int64_t at) { tensor.at(at); });
    } catch (const SetupError& refusal) {
      if (*refusal.what() == '\0') std::abort();
    }
  }
  return 0;
}
