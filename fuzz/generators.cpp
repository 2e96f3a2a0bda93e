#include <map>
#include <ostream>
#include <tensorvet/generators.hpp>

#include "core/cases/complexity.hpp"
#include "core/files/case_file.hpp"
#include "core/text.hpp"
#include "exec/processes/in_process.hpp"
#include "ops/operations.hpp"
#include "report/wording.hpp"

namespace tensorvet {
namespace {

/// A tensor that spans more elements needs the lazily backed memory of a worker.
constexpr int64_t kMaxStorage = int64_t{1} << 22;

class CallbackChoices final : public Choices {
 public:
  explicit CallbackChoices(const std::function<uint64_t(uint64_t)>& below) : below_(below) {}
  uint64_t below(uint64_t count) override { return below_(count) % count; }

 private:
  const std::function<uint64_t(uint64_t)>& below_;
};

bool fits_memory(const Case& c) {
  return std::all_of(c.inputs.begin(), c.inputs.end(),
                     [](const Tensor& tensor) { return storage_size(tensor) <= kMaxStorage; });
}

Bytes memory_of(const Tensor& tensor) {
  if (tensor.storage == Tensor::Storage::kLiteral) return tensor.data;
  const int parts = components_of(tensor.dtype);
  Bytes memory(static_cast<size_t>(storage_size(tensor)) * size_of(tensor.dtype));
  for (int64_t i = 0; i < storage_size(tensor) * parts; ++i) {
    store(component_of(tensor.dtype), memory.data(), i, tensor.at(i / parts, i % parts));
  }
  return memory;
}

InProcess& opened(const TensorvetPlugin* plugin) {
  // Never freed: a plug-in may hold on to what it was handed until the process ends. Its
  // declaration is read again once there are more operations that it may name.
  static auto* const all = new std::map<std::pair<const TensorvetPlugin*, size_t>, InProcess>;
  const std::pair key(plugin, registry().all().size());
  if (!all->contains(key)) all->try_emplace(key, open_plugin(plugin, {}), registry().all());
  return all->at(key);
}

}  // namespace

struct Example::State {
  explicit State(Case given) : c(std::move(given)), plan(c.op->plan(c)) {
    for_each_given(c, [&](const Attribute& item) {
      attributes.push_back(
          {item.name.c_str(), item.text ? item.text->c_str() : nullptr, item.integer});
    });
  }

  /// Not before they are asked for: most examples that shrinking makes are never looked at.
  void make_inputs() const {
    for (const Tensor& tensor : c.inputs) {
      DLDataType dtype = dlpack_type_of(tensor.dtype);
      dtype.lanes = tensor.lanes;
      inputs.push_back({memory.emplace_back(memory_of(tensor)).data(),
                        {tensor.on_cuda ? kDLCUDA : kDLCPU, 0},
                        static_cast<int32_t>(tensor.rank()),
                        dtype,
                        const_cast<int64_t*>(tensor.shape.data()),
                        tensor.null_strides ? nullptr : const_cast<int64_t*>(tensor.strides.data()),
                        static_cast<uint64_t>(tensor.byte_offset)});
    }
  }

  Case c;
  CallPlan plan;
  std::vector<TensorvetAttribute> attributes;
  mutable std::vector<Bytes> memory;
  mutable std::vector<DLTensor> inputs;
};

void define(const std::string& path) { registry().define(path); }

Example::Example(Case c) : state_(std::make_shared<State>(std::move(c))) {}

Example Example::generate(std::string_view op, const std::function<uint64_t(uint64_t)>& below,
                          bool ownership) {
  const Operation* const operation = operation_named(registry().all(), op);
  if (!operation) throw std::invalid_argument("there is no operation " + std::string(op));
  CallbackChoices choices(below);
  Aim aim;
  const auto owned = operation->feature_named(std::string(kOwnershipKey) + "=yes");
  if (owned && !ownership) aim.avoided.set(*owned);
  for (;;) {
    if (Case c = operation->generate(choices, aim); fits_memory(c)) return Example(std::move(c));
  }
}

const Case& Example::raw() const { return state_->c; }
const std::vector<TensorvetAttribute>& Example::attributes() const { return state_->attributes; }
bool Example::valid() const { return raw().op->expect(raw()).errors == 0; }

const DLTensor& Example::input(size_t index) const {
  if (state_->inputs.empty()) state_->make_inputs();
  return state_->inputs.at(index);
}

bool Example::has(std::string_view feature) const {
  const std::optional<size_t> bit = raw().op->feature_named(feature);
  if (!bit) throw std::invalid_argument("there is no feature " + std::string(feature));
  return raw().op->features(raw())[*bit];
}

std::string Example::json() const {
  Case named = raw();
  named.id = "example";
  return to_file_text({named});
}

std::vector<Example> Example::simpler() const {
  const Complexity own = complexity_of(raw());
  std::vector<Example> examples;
  for (const Step& step : raw().op->simplify(raw())) {
    Case c = step();
    if (c.op->beyond_limits(c).empty() && fits_memory(c) && complexity_of(c) < own) {
      examples.emplace_back(std::move(c));
    }
  }
  return examples;
}

std::string Example::fault_in(const TensorvetPlugin* plugin,
                              const TensorvetPlugin* reference) const {
  InProcess& subject = opened(plugin);
  subject.compare_with(reference ? opened(reference) : subject);
  const Trial trial = subject.examine(raw());
  if (!trial.failed()) return {};
  return printable(std::string(name_of(trial.verdict.kind)) + ": " +
                   to_words(trial, subject.policy()).summary);
}

std::ostream& operator<<(std::ostream& out, const Example& example) {
  return out << example.json();
}

}  // namespace tensorvet
