// Wraps plain C++17 functions as a plug-in. Header-only; docs/plugins.md has an example.
#pragma once

#include <tensorvet/plugin.h>

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tensorvet::plugin {

/// Throw this for invalid input. Any other std::logic_error or std::runtime_error is a rejection
/// too, without a class. Every other exception counts as a crash.
struct Rejected : std::runtime_error {
  explicit Rejected(const std::string& message,
                    TensorvetErrorClass error = TENSORVET_ERROR_UNSPECIFIED)
      : std::runtime_error(message), error_class(error) {}
  TensorvetErrorClass error_class;
};

/// Throw this for input that may be valid, but that the implementation does not cover. Inside the
/// plug-in's declaration, it is a finding.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The address of a tensor's first element: its data pointer plus its byte_offset.
template <class T = void>
T* data(const DLTensor& tensor) {
  return reinterpret_cast<T*>(static_cast<char*>(tensor.data) + tensor.byte_offset);
}

inline std::vector<int64_t> shape(const DLTensor& tensor) {
  return {tensor.shape, tensor.shape + tensor.ndim};
}

/// In elements. Dense row-major ones stand in for a NULL pointer.
inline std::vector<int64_t> strides(const DLTensor& tensor) {
  if (tensor.strides) return {tensor.strides, tensor.strides + tensor.ndim};
  std::vector<int64_t> dense(static_cast<size_t>(tensor.ndim), 1);
  for (size_t axis = dense.size(); axis-- > 1;) {
    dense[axis - 1] = static_cast<int64_t>(static_cast<uint64_t>(dense[axis]) * tensor.shape[axis]);
  }
  return dense;
}

/// One call of an operation. plugin.h lists the inputs and attributes of each.
class Call {
 public:
  explicit Call(const TensorvetCall& raw) : raw_(raw) {}

  const TensorvetCall& raw() const { return raw_; }
  const DLTensor& input(size_t index) const { return raw_.inputs[index]; }

  std::string_view text(std::string_view name, std::string_view otherwise = {}) const {
    const TensorvetAttribute* const found = find(name);
    return found && found->text ? found->text : otherwise;
  }
  int64_t integer(std::string_view name, int64_t otherwise = 0) const {
    const TensorvetAttribute* const found = find(name);
    return found && !found->text ? found->integer : otherwise;
  }
  /// These three are for the attributes of a declared operation. An integer counts as a float.
  double real(std::string_view name, double otherwise = 0) const {
    const TensorvetNumbers given = numbers(name);
    if (given.count == 1) return given.values[0];
    const TensorvetAttribute* const found = find(name);
    return found && !found->text ? static_cast<double>(found->integer) : otherwise;
  }
  std::vector<double> reals(std::string_view name) const {
    const TensorvetNumbers given = numbers(name);
    return {given.values, given.values + given.count};
  }
  std::vector<int64_t> integers(std::string_view name) const {
    std::vector<int64_t> whole;
    for (const double value : reals(name)) whole.push_back(static_cast<int64_t>(value));
    return whole;
  }

  /// The next dense output, on the plug-in's device and not zeroed. Ask once for each.
  const DLTensor& output(DLDataType dtype, const std::vector<int64_t>& extents) const {
    const DLTensor* const tensor =
        raw_.allocate_output(&raw_, dtype, static_cast<int32_t>(extents.size()), extents.data());
    if (!tensor) throw std::bad_alloc();
    return *tensor;
  }

  /// For to_dlpack: what the consumer asks for, and the export that answers it.
  const TensorvetExportRequest& request() const { return *raw_.export_request; }
  void hand_over(DLManagedTensorVersioned* managed) const {
    raw_.hand_over(&raw_, managed, nullptr);
  }
  void hand_over(DLManagedTensor* managed) const { raw_.hand_over(&raw_, nullptr, managed); }

 private:
  const TensorvetAttribute* find(std::string_view name) const {
    for (size_t i = 0; i < raw_.num_attributes; ++i) {
      if (name == raw_.attributes[i].name) return &raw_.attributes[i];
    }
    return nullptr;
  }
  TensorvetNumbers numbers(std::string_view name) const {
    const TensorvetAttribute* const found = find(name);
    const bool given = found && raw_.size > offsetof(TensorvetCall, numbers) && raw_.numbers;
    return given ? raw_.numbers[found - raw_.attributes] : TensorvetNumbers{nullptr, 0};
  }

  const TensorvetCall& raw_;
};

/// What TENSORVET_PLUGIN fills in. Each `const char*` must outlive the plug-in, as literals do.
class Definition {
 public:
  using Options = std::map<std::string, std::string>;

  explicit Definition(const char* name) { table_.name = name; }

  void version(const char* text) { table_.version = text; }
  /// kDLCPU, the default, or kDLCUDA.
  void device(DLDeviceType type) { table_.device_type = type; }
  /// Limits each feature to a comma-separated list of values; see TensorvetSupport.
  void supports(const char* op, std::initializer_list<std::pair<const char*, const char*>> limits) {
    if (limits.size() == 0) supports_.push_back({op, nullptr, nullptr});
    for (const auto& [feature, values] : limits) supports_.push_back({op, feature, values});
  }
  /// Runs once, with the user's `--option`s. Throw Unsupported if the device is absent.
  void configure(std::function<void(const Options&)> function) { configure_ = std::move(function); }

  void operation(const char* name, std::function<void(const Call&)> function) {
    operations_[name] = std::move(function);
  }
  void grid_sample(std::function<void(const Call&)> function) {
    operation("grid_sample", std::move(function));
  }
  void grid_sample_backward(std::function<void(const Call&)> function) {
    operation("grid_sample_backward", std::move(function));
  }
  void from_dlpack(std::function<void(const Call&)> function) {
    operation("from_dlpack", std::move(function));
  }
  void to_dlpack(std::function<void(const Call&)> function) {
    operation("to_dlpack", std::move(function));
  }
  /// These two are for the CPU. The order is "column_major", "channels_last" or "any".
  void is_contiguous_as(std::function<bool(const DLTensor&, std::string_view order)> function) {
    operation("is_contiguous_as", [function = std::move(function)](const Call& call) {
      const bool answer = function(call.input(0), call.text("order"));
      *data<bool>(call.output({kDLBool, 8, 1}, {})) = answer;
    });
  }
  void is_contiguous(std::function<bool(const DLTensor&)> function) {
    operation("is_contiguous", [function = std::move(function)](const Call& call) {
      const bool answer = function(call.input(0));
      *data<bool>(call.output({kDLBool, 8, 1}, {})) = answer;
    });
  }

  /// For TENSORVET_PLUGIN. Each `kDefine` has a definition of its own.
  template <void (*kDefine)(Definition&)>
  static const TensorvetPlugin* publish(const char* name) {
    static Definition self(name);
    self.table_.call = [](const TensorvetCall* call) { return self.run(*call); };
    self.table_.open = [](const TensorvetAttribute* options, size_t count, const char** message) {
      const TensorvetStatus status = self.open(kDefine, options, count);
      *message = self.message_.c_str();
      return status;
    };
    return &self.table_;
  }

 private:
  template <class Body>
  TensorvetStatus guarded(Body body) {
    const auto end = [&](TensorvetStatus status, const char* text) {
      message_ = text;
      return status;
    };
    error_class_ = TENSORVET_ERROR_UNSPECIFIED;
    try {
      body();
      return TENSORVET_OK;
    } catch (const Unsupported& error) {
      return end(TENSORVET_UNSUPPORTED, error.what());
    } catch (const Rejected& error) {
      error_class_ = error.error_class;
      return end(TENSORVET_REJECTED, error.what());
    } catch (const std::logic_error& error) {
      return end(TENSORVET_REJECTED, error.what());
    } catch (const std::runtime_error& error) {
      return end(TENSORVET_REJECTED, error.what());
    } catch (const std::exception& error) {
      return end(TENSORVET_INTERNAL_ERROR, error.what());
    } catch (...) {
      return end(TENSORVET_INTERNAL_ERROR, "an exception that is no std::exception");
    }
  }

  TensorvetStatus open(void (*define)(Definition&), const TensorvetAttribute* given, size_t count) {
    const TensorvetStatus status = guarded([&] {
      Options options;
      for (size_t i = 0; i < count; ++i) options[given[i].name] = given[i].text;
      supports_.clear();
      define(*this);
      if (configure_) return configure_(options);
      if (count != 0) throw Rejected(std::string("it has no option ") + given[0].name);
    });
    table_.supports = supports_.data();
    table_.num_supports = supports_.size();
    return status == TENSORVET_UNSUPPORTED ? TENSORVET_NO_DEVICE : status;
  }

  TensorvetStatus run(const TensorvetCall& call) {
    const TensorvetStatus status = guarded([&] {
      const auto found = operations_.find(call.op);
      if (found == operations_.end()) throw Unsupported("not implemented");
      found->second(Call(call));
    });
    if (status != TENSORVET_OK) call.set_error(&call, error_class_, message_.c_str());
    return status;
  }

  TensorvetPlugin table_{TENSORVET_ABI_VERSION,
                         sizeof(TensorvetPlugin),
                         nullptr,
                         nullptr,
                         0,
                         nullptr,
                         nullptr,
                         0,
                         nullptr};
  std::vector<TensorvetSupport> supports_;
  std::map<std::string, std::function<void(const Call&)>, std::less<>> operations_;
  std::function<void(const Options&)> configure_;
  std::string message_;
  TensorvetErrorClass error_class_ = TENSORVET_ERROR_UNSPECIFIED;
};

}  // namespace tensorvet::plugin

/// Defines tensorvet_plugin(). The block that follows fills in `definition`.
// NOLINTBEGIN(bugprone-macro-parentheses): `definition` names a parameter.
#define TENSORVET_PLUGIN(name, definition)                                        \
  static void tensorvet_define_plugin(tensorvet::plugin::Definition&);            \
  const TensorvetPlugin* tensorvet_plugin(void) {                                 \
    return tensorvet::plugin::Definition::publish<tensorvet_define_plugin>(name); \
  }                                                                               \
  static void tensorvet_define_plugin(tensorvet::plugin::Definition& definition)
// NOLINTEND(bugprone-macro-parentheses)
