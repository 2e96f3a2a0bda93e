#pragma once

// Which pages of a partly backed input hold its values. The others read as zeros.

#include <span>

#include "core/cases/tensor.hpp"

namespace tensorvet {

/// How a tensor's storage lies on the pages of its buffer.
struct PageMap {
  int64_t page_bytes;
  /// Bytes of the first page that come before the data.
  int64_t lead;
  int64_t element_bytes;
  int64_t elements;

  /// The elements on these pages.
  Run run_of(int64_t first_page, int64_t end_page) const;
  /// Ascending runs, each widened to whole pages. They include the first and the last page, which
  /// staging touches anyway.
  Runs whole_pages(const Runs& runs) const;
  /// The elements on the pages whose flag is 1.
  Runs runs_on(std::span<const uint8_t> flags) const;
};

int64_t elements_in(const Runs& runs);

}  // namespace tensorvet
