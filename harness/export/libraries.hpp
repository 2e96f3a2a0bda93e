#pragma once

// How a script calls each library that has an adapter. It makes the calls that the adapter makes.

#include <map>

#include "core/operation.hpp"

namespace tensorvet {

using LibraryOptions = std::map<std::string, std::string>;

/// What rejections() in adapters/tensorvet_adapters.py adds to the exceptions by which every
/// plug-in may refuse an input. `own` are the error classes that a library defines.
std::string refusals_with(std::string_view own = {});

/// Its fields are Python. One that is empty stands for an operation that the library lacks.
struct Library {
  using Statements = std::string (*)(const Case& c, const LibraryOptions& options);

  std::string_view name;
  /// A script has those whose last word it uses.
  std::vector<std::string_view> imports;
  std::string_view setup;
  /// The exceptions by which it refuses an input, beyond the usual ones.
  std::string refusals = refusals_with();
  /// The options that it takes, as KEY=VALUE. "*" stands for any.
  std::vector<std::string_view> options;

  // These expressions are of `tensor`, a DLPack producer.
  std::string_view from_dlpack;
  bool from_dlpack_gives_numpy = false;
  /// If set, the only kind of capsule that it takes.
  Offer::Kind only_capsule = Offer::Kind::kNone;
  /// If set, it takes the place of `from_dlpack` for a versioned capsule.
  std::string_view from_versioned;
  bool needs_aligned_data = false;
  std::string_view is_contiguous;
  /// Whether `is_contiguous` is an import, which answers "no" by refusing.
  bool answers_by_refusing = false;
  Statements is_contiguous_as = nullptr;

  /// Sets `array` from the NumPy array `source`.
  Statements to_dlpack = nullptr;

  /// Sets `y`, or `grad_x` and `grad_grid`, from arrays with the names of the inputs.
  Statements grid_sample = nullptr;
  bool has_gradients = false;
  /// Whether those statements use `model`, an ONNX model of the call.
  bool runs_onnx = false;
  /// The module of those arrays.
  std::string_view module = "np";
  /// The body of a function that runs `model` on the dict `inputs`, and returns all of its outputs.
  Statements run_onnx = nullptr;

  bool has(std::string_view op) const;
  bool takes_option(std::string_view option) const;
};

/// Null if no script can call it. A native adapter has the library of its Python twin.
const Library* library_named(std::string_view adapter);

/// The statements that import what `code` uses.
std::string imports_for(const std::string& code, const Library& library);
/// By one level.
std::string indented(const std::string& code);

/// As TensorProto names it.
std::string onnx_element_type(DType dtype);
/// The oldest that a model of this opset may have.
inline int onnx_ir_version(int64_t opset) { return opset > 20 ? 10 : opset > 18 ? 9 : 8; }
/// Sets `model` to an ONNX model with the case's one node.
std::string onnx_model_statements(const Case& c);

}  // namespace tensorvet
