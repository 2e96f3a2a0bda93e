// tensorvet's generators and oracle, for tests of your own. Link tensorvet::generators.
#pragma once

#include <tensorvet/plugin.h>

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tensorvet {

struct Case;

/// Adds the operations that a file declares. Throws std::runtime_error if it is malformed.
void define(const std::string& path);

/// One generated call, with its inputs in ordinary memory. Copies share that memory.
class Example {
 public:
  /// `below(n)` gives a number in [0, n). Throws std::invalid_argument for an unknown operation.
  /// With `ownership`, imports also come in other versions, with flags and with odd descriptors.
  /// Only their attributes and fault_in() show those.
  static Example generate(std::string_view op, const std::function<uint64_t(uint64_t)>& below,
                          bool ownership = false);
  explicit Example(Case c);

  /// Read-only, with the case's own strides and byte_offset. A descriptor has no data.
  const DLTensor& input(size_t index) const;
  /// As a plug-in gets them.
  const std::vector<TensorvetAttribute>& attributes() const;
  /// Whether a correct implementation must accept it. Some break a rule on purpose.
  bool valid() const;
  /// Whether it has a feature such as "mode=cubic"; see `tensorvet list features`.
  bool has(std::string_view feature) const;
  /// A case file that `tensorvet replay` reads.
  std::string json() const;
  /// The examples that are one step simpler, the biggest steps first.
  std::vector<Example> simpler() const;

  /// Calls a plug-in in this process, on guarded memory, and says what it got wrong. Empty if
  /// nothing, which includes a case that the plug-in does not support. The values of a
  /// declared operation are compared with those of `reference`, if there is one.
  std::string fault_in(const TensorvetPlugin* plugin,
                       const TensorvetPlugin* reference = nullptr) const;

  /// For tensorvet's own tests.
  const Case& raw() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

std::ostream& operator<<(std::ostream& out, const Example& example);

}  // namespace tensorvet
