#pragma once

#include "report/record.hpp"

namespace tensorvet {

/// One page that needs no other file and no script.
std::string to_html(const Records& records, Operations operations);

}  // namespace tensorvet
