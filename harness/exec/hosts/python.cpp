// The worker as a library, which python/host loads with ctypes. A Python plug-in is thereby an
// ordinary one, and gets the same guarded memory.

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <cstring>

#include "exec/device/extensions.hpp"
#include "exec/memory/guarded_heap.hpp"
#include "exec/plugin/invoker.hpp"
#include "exec/processes/serve.hpp"

using tensorvet::Dims;
using tensorvet::Event;
using tensorvet::Hello;
using tensorvet::Invoker;
using tensorvet::Producer;

namespace {

/// PyCapsule_GetName and PyCapsule_GetPointer. This library is not linked with Python.
const char* (*name_of_capsule)(void* capsule) = nullptr;
void* (*pointer_of_capsule)(void* capsule, const char* name) = nullptr;

/// Not in Python, since a capsule may die while an exception is on its way.
template <bool kVersioned>
void destroy_capsule(void* capsule) {
  const char* const given = name_of_capsule(capsule);
  const std::string_view name = given ? given : "";
  tensorvet::EventLog& events = Producer::get().events();
  if (name == (kVersioned ? "used_dltensor_versioned" : "used_dltensor")) {
    return events.add(Event::kCapsuleTaken);
  }
  if (name != (kVersioned ? "dltensor_versioned" : "dltensor")) {
    return events.add(Event::kCapsuleMisnamed);
  }
  events.add(Event::kCapsuleDropped);
  Producer::release(pointer_of_capsule(capsule, given));
}

}  // namespace

extern "C" {

TENSORVET_EXPORT void tensorvet_host_begin(decltype(name_of_capsule) get_name,
                                           decltype(pointer_of_capsule) get_pointer) {
  name_of_capsule = get_name;
  pointer_of_capsule = get_pointer;
  tensorvet::become_worker();
}

TENSORVET_EXPORT void tensorvet_host_serve(const TensorvetPlugin* plugin, int (*fork)(),
                                           void (*collect_garbage)()) {
  tensorvet::LoadedPlugin loaded = tensorvet::open_plugin(plugin, {});
  loaded.hello.hosted = true;
  loaded.emulation = tensorvet::link_to_extensions();
  loaded.hello.emulated = loaded.emulation != nullptr;
  tensorvet::serve(loaded, {fork, false, collect_garbage});
}

/// For <tensorvet/gtest.hpp>, whose program has the plug-in linked in. `link` may be null.
TENSORVET_EXPORT void tensorvet_host_serve_program(decltype(&tensorvet_plugin) entry,
                                                   decltype(&tensorvet_emulation) link,
                                                   const char* const* options, size_t count) {
  tensorvet::become_worker();
  tensorvet::LoadedPlugin loaded = tensorvet::open_plugin(entry(), {options, options + count});
  loaded.emulation = link ? link() : nullptr;
  loaded.hello.emulated = link != nullptr;
  tensorvet::serve(loaded, {fork, true});
}

TENSORVET_EXPORT void tensorvet_host_fail(int no_device, const char* message, const char* hint) {
  const Hello hello{no_device ? Hello::State::kNoDevice : Hello::State::kFailed, message, hint};
  tensorvet::serve({.hello = hello}, {});
}

TENSORVET_EXPORT void tensorvet_host_name_exception(const TensorvetCall* call, const char* type) {
  Invoker::of(call).name_exception(type);
}

TENSORVET_EXPORT void tensorvet_host_excuse(const TensorvetCall* call) {
  Invoker::of(call).blame_host();
}

TENSORVET_EXPORT void tensorvet_host_add_frame(const TensorvetCall* call, const char* function,
                                               const char* file, int line) {
  Invoker::of(call).add_frame({function, file, line});
}

TENSORVET_EXPORT int tensorvet_host_trace_python(int signal) {
  return tensorvet::trace_python(signal);
}

TENSORVET_EXPORT void tensorvet_host_deliver(const TensorvetCall* call, const DLTensor* result,
                                             uint64_t flags) {
  Invoker::of(call).deliver(*result, flags);
}

TENSORVET_EXPORT void tensorvet_host_deliver_dense(const TensorvetCall* call, void* data,
                                                   const int64_t* numbers) {
  const DLDataType dtype{static_cast<uint8_t>(numbers[0]), static_cast<uint8_t>(numbers[1]), 1};
  Dims shape(numbers + 3, numbers + 3 + numbers[2]);
  const DLTensor result{data, {kDLCPU, 0}, static_cast<int32_t>(shape.size()), dtype, shape.data()};
  Invoker::of(call).deliver(result, 0);
}

/// A text that only calls of one operation with the same attributes share, so that Python decodes
/// each set once.
TENSORVET_EXPORT const char* tensorvet_host_attributes_key(const TensorvetCall* call) {
  static std::string key;
  (key = call->op) += ':';
  for (const TensorvetAttribute& item : std::span(call->attributes, call->num_attributes)) {
    key += item.name;
    const auto number = item.text ? static_cast<int64_t>(std::strlen(item.text)) : item.integer;
    ((key += item.text ? '"' : '=') += std::to_string(number)) += ',';
    if (item.text) key += item.text;
  }
  return key.c_str();
}

/// Returns whether there is an event of that name.
TENSORVET_EXPORT int tensorvet_host_note(const char* name) {
  const std::optional<Event> event = tensorvet::event_named(name);
  if (event) Producer::get().events().add(*event);
  return event.has_value();
}

TENSORVET_EXPORT void tensorvet_host_quote(const TensorvetCall* call, const char* text) {
  Invoker::of(call).quote(text);
}

// The harness as a producer.

/// A function of an exchange table that fails. One in Python could not leave its exception set.
TENSORVET_EXPORT int tensorvet_host_refuse(void* /*from*/, void* /*to*/) {
  Producer::get().events().add(Event::kSentRefusal);
  const auto holds_lock = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_Check"));
  const auto raise =
      reinterpret_cast<void (*)(void*, const char*)>(dlsym(RTLD_DEFAULT, "PyErr_SetString"));
  void* const* const type = static_cast<void**>(dlsym(RTLD_DEFAULT, "PyExc_BufferError"));
  if (holds_lock()) raise(*type, "this producer refuses the export");
  return -1;
}

/// Whether the call at hand has had an event of that name.
TENSORVET_EXPORT int tensorvet_host_has_noted(const char* name) {
  std::vector<Event> events;
  Producer::get().events().append_to(events);
  return std::ranges::count(events, tensorvet::event_named(name)) != 0;
}

TENSORVET_EXPORT void tensorvet_host_write_off(const TensorvetCall* call) {
  Invoker::of(call).write_off();
}

TENSORVET_EXPORT void* tensorvet_host_export(const TensorvetCall* call, size_t input,
                                             int versioned) {
  return Invoker::of(call).export_input(input, versioned != 0);
}

TENSORVET_EXPORT void* tensorvet_host_destructor(int versioned) {
  return reinterpret_cast<void*>(versioned ? destroy_capsule<true> : destroy_capsule<false>);
}

TENSORVET_EXPORT void tensorvet_host_pin() { Producer::get().pin(); }

// The harness as a consumer.

TENSORVET_EXPORT int tensorvet_host_receive(const TensorvetCall* call, void* managed, int versioned,
                                            int had_max_version, int had_keywords) {
  return Invoker::of(call).receive({managed, versioned != 0}, had_max_version != 0,
                                   had_keywords != 0);
}

TENSORVET_EXPORT void tensorvet_host_compare(const TensorvetCall* call, void* twin, int versioned) {
  Invoker::of(call).consumer().compare_with({twin, versioned != 0});
}

TENSORVET_EXPORT int tensorvet_host_same_values(const TensorvetCall* call, void* other,
                                                int versioned) {
  return Invoker::of(call).consumer().has_same_values({other, versioned != 0});
}

TENSORVET_EXPORT int tensorvet_host_views_input(const TensorvetCall* call) {
  return Invoker::of(call).consumer().is_view_of_input();
}

TENSORVET_EXPORT const DLTensor* tensorvet_host_decoy(const TensorvetCall* call) {
  return Invoker::of(call).decoy();
}

TENSORVET_EXPORT int tensorvet_host_read_again(const TensorvetCall* call) {
  return Invoker::of(call).consumer().read_again();
}

TENSORVET_EXPORT void tensorvet_host_watch_deleter(const TensorvetCall* call, int passed_on) {
  Invoker::of(call).consumer().watch_deleter(passed_on != 0);
}

TENSORVET_EXPORT int tensorvet_host_restore_deleter(const TensorvetCall* call) {
  return Invoker::of(call).consumer().restore_deleter();
}

TENSORVET_EXPORT void tensorvet_host_release(const TensorvetCall* call) {
  Invoker::of(call).consumer().release();
}

TENSORVET_EXPORT void tensorvet_host_note_repeat(const TensorvetCall* call) {
  Invoker::of(call).note_repeat();
}

TENSORVET_EXPORT void tensorvet_host_note_compiling(int begins) {
  tensorvet::note_compiling(begins != 0);
  // A compiler allocates so much that none of the kernel's own blocks would be guarded after it.
  if (auto* const heap = tensorvet::GuardedHeap::of_process(); heap && !begins)
    heap->renew_limits();
}

TENSORVET_EXPORT size_t tensorvet_host_heap_bytes() {
  const tensorvet::GuardedHeap* const own = tensorvet::GuardedHeap::of_process();
  const size_t guarded = own ? own->live_bytes() : 0;
#if __GLIBC_PREREQ(2, 33)
  const struct mallinfo2 heap = mallinfo2();
  return guarded + heap.uordblks + heap.hblkhd;
#else
  // These counts wrap at 4 GiB.
  const struct mallinfo heap = mallinfo();
  return guarded + static_cast<unsigned>(heap.uordblks) + static_cast<unsigned>(heap.hblkhd);
#endif
}
}
