#include "exec/processes/wire.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <type_traits>

namespace tensorvet {
namespace {

template <class T, class Wanted>
concept Is = std::is_same_v<std::remove_const_t<T>, Wanted>;

// One list of fields for each type serves both directions.
void fields(auto& io, Is<Tensor> auto& t) {
  io(t.dtype, t.shape, t.strides, t.null_strides, t.byte_offset, t.storage, t.data, t.random,
     t.lanes, t.on_cuda);
}
void fields(auto& io, Is<Attribute> auto& a) {
  io(a.name, a.text, a.integer, a.form);
  if (a.form == Attribute::Form::kJson) io(a.numbers);
}
void fields(auto& io, Is<Frame> auto& f) { io(f.function, f.file, f.line, f.module, f.offset); }
void fields(auto& io, Is<Output> auto& o) { io(o.dtype, o.shape, o.values, o.foreign_device); }
void fields(auto& io, Is<Observation> auto& o) {
  io(o.ending, o.error, o.message, o.exception, o.outputs, o.events, o.swept, o.by_harness,
     o.leaked_bytes);
  if (!o.events.empty()) io(o.device, o.quoted);
  if (o.ending == Ending::kFaulted || o.leaked_bytes) io(o.fault, o.stack, o.allocation);
}
void fields(auto& io, Is<Hello::Support> auto& s) { io(s.op, s.feature, s.values); }
void fields(auto& io, Is<Hello> auto& h) {
  io(h.state, h.message, h.hint, h.name, h.version, h.supports, h.hosted, h.emulated);
}

constexpr size_t kSpareItems = 4096;

template <bool kReading>
class Coder {
 public:
  explicit Coder(std::span<std::byte>& area) : area_(area) {}

  void operator()(auto&... values) { (code(values), ...); }

 private:
  void require(size_t count, size_t each) const {
    if (count > area_.size() / each) throw std::length_error("a worker's message is out of range");
  }

  void bytes(auto* data, size_t size) {
    require(size, 1);
    if (size == 0) return;
    if constexpr (kReading) {
      std::memcpy(data, area_.data(), size);
    } else {
      std::memcpy(area_.data(), data, size);
    }
    area_ = area_.subspan(size);
  }

  template <class T>
  void code(T& value) {
    if constexpr (requires { value.size(); }) {
      using Item = typename T::value_type;
      size_t size = value.size();
      bytes(&size, sizeof size);
      require(size, sizeof(Item));
      if constexpr (kReading) {
        value.resize(size);
        // Each reused message would otherwise grow to the largest that it ever held.
        if (value.capacity() - size > kSpareItems) value.shrink_to_fit();
      }
      if constexpr (std::is_scalar_v<Item>) {
        bytes(std::data(value), size * sizeof(Item));
      } else {
        for (auto& item : value) code(item);
      }
    } else if constexpr (requires { value.has_value(); }) {
      bool present = value.has_value();
      bytes(&present, sizeof present);
      if constexpr (kReading) value = present ? T(std::in_place) : T();
      if (present) code(*value);
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      bytes(&value, sizeof value);
    } else {
      fields(*this, value);
    }
  }

  std::span<std::byte>& area_;
};

using Writer = Coder<false>;
using Reader = Coder<true>;

size_t outputs_given(const Case& c) {
  const Operation::Spec& spec = c.op->spec();
  return spec.from_examples ? output_names(c).size() : spec.outputs.size() - spec.in_place.size();
}

}  // namespace

Request make_request(const Case& c, Placement placement) {
  const Operation::Spec& spec = c.op->spec();
  CallPlan plan = c.op->plan(c);
  Request request{.op = std::string(spec.name),
                  .outputs = outputs_given(c),
                  .inputs = c.inputs,
                  .offer = plan.offer,
                  .demand = plan.demand,
                  .output_bytes = plan.output_bytes,
                  .backed = std::move(plan.backed),
                  .placement = placement,
                  .in_place = spec.in_place,
                  .is_generic = c.op->is_generic(),
                  .is_invalid = plan.is_invalid};
  request.attributes.reserve(spec.attributes.size());
  for_each_given(c, [&](const Attribute& given) { request.attributes.push_back(given); });
  return request;
}

void write(std::span<std::byte>& area, const Case& c, const CallPlan& plan, Placement placement) {
  const Operation::Spec& spec = c.op->spec();
  const size_t outputs = outputs_given(c);
  // Loading a model takes thousands of small blocks.
  placement.few_small_blocks |= spec.from_examples;
  const bool is_generic = c.op->is_generic();
  size_t attributes = c.attributes.items().size();
  for (const Attribute& always : spec.always_given.items()) {
    attributes += c.attributes.find(always.name) == nullptr;
  }
  Writer writer{area};
  writer(spec.name, outputs, c.inputs, attributes);
  for_each_given(c, [&](const Attribute& given) { writer(given); });
  writer(plan.offer, plan.demand, plan.output_bytes, plan.backed, placement, spec.in_place,
         is_generic, plan.is_invalid, spec.from_examples);
}

void read(std::span<std::byte>& area, Request& r) {
  Reader{area}(r.op, r.outputs, r.inputs, r.attributes, r.offer, r.demand, r.output_bytes, r.backed,
               r.placement, r.in_place, r.is_generic, r.is_invalid, r.loads_model);
}

void write(std::span<std::byte>& area, const Observation& observation) {
  Writer{area}(observation);
}
void write(std::span<std::byte>& area, const Hello& hello) { Writer{area}(hello); }
void read(std::span<std::byte>& area, Observation& observation) { Reader{area}(observation); }
void read(std::span<std::byte>& area, Hello& hello) { Reader{area}(hello); }

bool send(int socket, Signal signal) {
  ssize_t sent = 0;
  do {
    sent = ::send(socket, &signal, 1, MSG_NOSIGNAL);
  } while (sent < 0 && errno == EINTR);
  return sent == 1;
}

std::optional<Signal> receive(int socket) {
  Signal signal{};
  ssize_t received = 0;
  do {
    received = ::recv(socket, &signal, 1, 0);
  } while (received < 0 && errno == EINTR);
  return received == 1 ? std::optional(signal) : std::nullopt;
}

}  // namespace tensorvet
