#include "common/export.hpp"

#include <algorithm>
#include <memory>

#include "common/checks.hpp"

namespace tensorvet::reference {
namespace {

constexpr std::string_view kExported = "to_dlpack: the tensor";

// All that an export needs, until its deleter frees this.
struct Exported {
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  std::unique_ptr<void, void (*)(void*)> copy{nullptr, nullptr};
  DLManagedTensorVersioned versioned{};
  DLManagedTensor legacy{};
};

template <typename Managed>
void delete_exported(Managed* managed) {
  delete static_cast<Exported*>(managed->manager_ctx);
}

std::vector<int64_t> row_major_strides(Shape shape, int64_t count) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); count != 0 && axis-- > 1;) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

bool is_read_only(const TensorvetCall& call) {
  return std::ranges::any_of(std::span(call.attributes, call.num_attributes), [](const auto& item) {
    return std::string_view(item.name) == "read_only" && item.integer != 0;
  });
}

}  // namespace

Status serve_to_dlpack(const Backend& backend, const TensorvetCall& call) {
  const DLTensor& source = call.inputs[0];
  const TensorvetExportRequest& request = *call.export_request;
  int64_t count = 0;
  TENSORVET_RETURN_IF_FAILED(count_elements(kExported, source, count));
  if (request.device.device_type != source.device.device_type ||
      request.device.device_id != source.device.device_id) {
    return rejected(TENSORVET_ERROR_ATTRIBUTE, kExported, " cannot move to DLPack device type ",
                    request.device.device_type, " with the id ", request.device.device_id);
  }
  const bool copies = request.copy == 1;
  const bool versioned = request.max_version.major >= DLPACK_MAJOR_VERSION;
  const bool read_only = is_read_only(call) && !copies;
  if (read_only && !versioned) {
    return rejected(TENSORVET_ERROR_ATTRIBUTE, kExported,
                    " is read-only, which a legacy managed tensor cannot say");
  }

  auto exported = std::make_unique<Exported>();
  exported->shape.assign(source.shape, source.shape + source.ndim);
  exported->strides = row_major_strides(exported->shape, count);
  if (!copies && source.strides != nullptr) {
    std::copy_n(source.strides, source.ndim, exported->strides.begin());
  }
  DLTensor tensor = source;
  tensor.shape = exported->shape.data();
  tensor.strides = exported->strides.data();
  if (copies || count == 0) {
    tensor.data = nullptr;
    tensor.byte_offset = 0;
  }
  if (copies && count != 0) {
    TENSORVET_RETURN_IF_FAILED(backend.allocate(count * (source.dtype.bits / 8), tensor.data));
    exported->copy = {tensor.data, backend.free};
    TENSORVET_RETURN_IF_FAILED(backend.copy_to_dense(source, tensor, call.stream));
  }

  Exported* const owner = exported.release();
  const uint64_t flags = (copies ? DLPACK_FLAG_BITMASK_IS_COPIED : 0) |
                         (read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0);
  owner->versioned = {{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                      owner,
                      delete_exported<DLManagedTensorVersioned>,
                      flags,
                      tensor};
  owner->legacy = {tensor, owner, delete_exported<DLManagedTensor>};
  call.hand_over(&call, versioned ? &owner->versioned : nullptr,
                 versioned ? nullptr : &owner->legacy);
  return {};
}

}  // namespace tensorvet::reference
