#pragma once

#include <string>
#include <vector>

namespace tensorvet {

/// One call in a library's own Python API, for an exported script.
struct PythonCall {
  /// Whole statements. NumPy is always there, as `np`.
  std::vector<std::string> imports;
  /// Lines that leave the result in `y`, as something that np.asarray reads; bfloat16 comes as
  /// float32. Each input is a variable of its name, and `${name}` stands for an attribute's value.
  /// Empty if the library cannot be given the case.
  std::string code;
  /// Whether inputs are DLPack producers with the case's exact descriptor. Otherwise they are NumPy
  /// arrays, with bfloat16 as its bits in int16.
  bool dlpack = false;
};

}  // namespace tensorvet
