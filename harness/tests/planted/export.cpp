// to_dlpack.
#include <cstring>
#include <memory>

#include "scan.hpp"

namespace mutants {
namespace {

using Memory = std::shared_ptr<std::vector<char>>;

// The library's own array. It has memory, or else is a view of its user's.
struct Array {
  explicit Array(const DLTensor& given) : view(given), data(given.data) {}

  void copy_to_own_memory() {
    const int64_t size = view.element_size();
    const int64_t count = product(view.shape);
    Memory copy = std::make_shared<std::vector<char>>(count * size);
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(&(*copy)[i * size], view.at(offset_of(i, view.shape, view.strides)), size);
    }
    memory = std::move(copy);
    data = view.first = memory->data();
    view.strides = dense_strides(view.shape);
  }

  View view;
  void* data;
  Memory memory;
};

struct Holder {
  Array array;
  DLManagedTensorVersioned versioned;
  DLManagedTensor legacy;
};

template <class Managed>
void delete_holder(Managed* managed) {
  delete static_cast<Holder*>(managed->manager_ctx);
}

void check_request(const TensorvetExportRequest& request, const View& view) {
  const bool on_cpu = request.device.device_type == kDLCPU && request.device.device_id == 0;
  if (!on_cpu && !planted("export-ignores-device")) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "it cannot leave the CPU");
  }
  if (variant("versioned-only") && request.max_version.major == 0) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "there is no legacy export");
  }
  if (planted("export-refuses-newer-consumers") && request.max_version.major > 1) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "the consumer is too new");
  }
  if (planted("export-refuses-empty") && has_zero(view.shape)) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "there is nothing to export");
  }
  if (variant("strict") && (request.copy == 1 || !is_dense(view, {}))) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "it makes no copies, and exports no strided view");
  }
}

DLTensor describe(Array& held, Array& original) {
  View& view = held.view;
  DLTensor tensor{held.data,
                  {kDLCPU, 0},
                  view.rank(),
                  view.dtype,
                  planted("export-borrows-shape") ? original.view.shape.data() : view.shape.data(),
                  view.strides.data(),
                  static_cast<uint64_t>(view.first - static_cast<char*>(held.data))};
  if (planted("export-null-strides") && is_dense(view, {})) tensor.strides = nullptr;
  if (planted("export-ignores-strides"))
    std::ranges::copy(dense_strides(view.shape), tensor.strides);
  for (int64_t& stride : view.strides) {
    if (planted("export-strides-in-bytes")) stride = times(stride, view.element_size());
  }
  if (planted("export-drops-offset")) tensor.byte_offset = 0;
  if (planted("export-bool-as-uint8") && view.dtype.code == kDLBool) tensor.dtype.code = kDLUInt;
  if (planted("export-negative-rank") && view.rank() == 0) tensor.ndim = -1;
  return tensor;
}

}  // namespace

void to_dlpack(const TensorvetCall& call) {
  const TensorvetExportRequest& request = *call.export_request;
  const TensorvetAttribute* const source = attribute(call, "source");
  Array array(call.inputs[0]);
  check_request(request, array.view);
  if (source == nullptr || source->text == std::string_view("own")) array.copy_to_own_memory();

  auto* holder = new Holder{array};
  const bool copies = request.copy == 1 || (variant("exports-copies") && request.copy != 0);
  if (copies && !planted("export-copy-shares")) holder->array.copy_to_own_memory();
  const DLTensor tensor = describe(holder->array, array);
  if (planted("export-frees-data-with-array") && !copies) holder->array.memory.reset();
  const bool flagged =
      (copies && !planted("export-copy-unflagged")) || planted("export-always-flagged");
  holder->versioned = {{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                       holder,
                       delete_holder<DLManagedTensorVersioned>,
                       flagged ? DLPACK_FLAG_BITMASK_IS_COPIED : 0,
                       tensor};
  holder->legacy = {tensor, holder, delete_holder<DLManagedTensor>};

  DLManagedTensorVersioned* versioned = &holder->versioned;
  if (planted("export-in-one-static-struct")) {
    static DLManagedTensorVersioned only;
    versioned = &(only = holder->versioned);
  }
  const bool is_versioned = planted("export-always-versioned") ||
                            (request.max_version.major >= 1 && !variant("legacy-only"));
  call.hand_over(&call, is_versioned ? versioned : nullptr,
                 is_versioned ? nullptr : &holder->legacy);
}

}  // namespace mutants
