#include "export/library_script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "export/python_arrays.hpp"
#include "export/result_checks.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

constexpr int64_t kMaxScriptLines = 45;

constexpr std::string_view kDescribed =
    R"(def described(capsule):  # Some fields of the managed tensor in a DLPack capsule.
    name, start = (b"dltensor_versioned", 32) if "versioned" in repr(capsule) else (b"dltensor", 0)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    raw = ctypes.string_at(pointer(capsule, name), 56)
    fields = struct.unpack_from("PiiiBBH", raw, start)
    return types.SimpleNamespace(flags=raw[24] if start else None, device=fields[1:3], dtype=fields[4:])

)";

/// The function lies after a header of 16 bytes and the allocator.
constexpr std::string_view kTableExport =
    R"(api = ctypes.pythonapi  # Call managed_tensor_from_py_object_no_sync of the exchange table.
api.PyCapsule_GetPointer.restype, api.PyCapsule_New.restype = ctypes.c_void_p, ctypes.py_object
table = api.PyCapsule_GetPointer(ctypes.py_object(type(array).__dlpack_c_exchange_api__), b"dlpack_exchange_api")
export = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p).from_address(table + 24)
managed, name = ctypes.c_void_p(), b"dltensor_versioned"
export(array, ctypes.byref(managed))
capsule = api.PyCapsule_New(managed, name, None)
)";

/// How the finding's own case fails. A plain case has no symptom, and early findings have no key.
std::optional<Key> key_of(const FindingRecord& finding) {
  if (!finding.keys.empty()) return finding.keys[0];
  const std::string& kind = finding.kind;
  if (kind == "leak" || kind == "protocol" || finding.event) return std::nullopt;
  Key key;
  if (kind == "memory" || kind == "crash" || kind == "timeout") {
    key.symptom = {Mismatch::kFault,
                   kind == "timeout" ? Fault::Type::kHang : Fault::Type::kStrayAccess};
  }
  return key;
}

/// Whether the failure needs nothing that only the harness does, such as guarding the heap.
bool shows_in_a_script(const FindingRecord& finding, const Key& key) {
  using enum Mismatch;
  using enum Fault::Type;
  const Symptom& symptom = key.symptom;
  if (key.depends_on_history() || !finding.c->after.empty()) return false;
  if (symptom.by_allocator || !finding.allocation.empty()) return false;
  // A script can poison its own arrays, but not what the library allocates.
  if (symptom.stray && !finding.reads_beside_inputs) return false;
  // A script judges each value alone, and so passes a mixture of a case's alternatives.
  if (!key.only_case.empty() && finding.c->expect.size() > 1) return false;
  if (key.stop && (key.stop->tensor == Fault::kHeapBlock ||
                   !(key.stop->is_access() || key.stop->type == Stop::Type::kOther))) {
    return false;
  }
  const auto is_among = [](auto value, std::initializer_list<decltype(value)> all) {
    return std::ranges::count(all, value) != 0;
  };
  if (symptom.mismatch == kFault) {
    return is_among(symptom.fault, {kSignal, kInternalError, kStrayAccess, kChangedInput, kHang,
                                    kUnreachableResult, kReadsOtherMajor});
  }
  return is_among(symptom.mismatch, {kNone, kWrongValue, kWrongShape, kWrongDType, kNoOutput,
                                     kRejectsValid, kAcceptsInvalid, kDeletedTwice, kEvent});
}

/// Whether NumPy's own export has just this descriptor. It tidies the strides of dense arrays.
bool numpy_exports(const Tensor& tensor) {
  const std::optional<Reach> reach =
      checked_count(tensor.shape) && !tensor.empty() ? reach_of(tensor) : std::nullopt;
  return reach && reach->low == 0 && reach->high < (1 << 16) && tensor.byte_offset == 0 &&
         !tensor.null_strides && tensor.lanes == 1 && !tensor.on_cuda && has_values(tensor.dtype) &&
         tensor.dtype != DType::kBFloat16 &&
         (tensor.strides == dense_strides(tensor.shape) || !is_dense(tensor));
}

class LibraryScript {
 public:
  LibraryScript(const Reproducer& reproducer, Key key, const Library& library,
                const LibraryOptions& options)
      : finding_(reproducer.finding),
        c_(reproducer.c),
        plan_(c_.op->plan(c_)),
        terms_(terms_for(finding_)),
        key_(std::move(key)),
        library_(library),
        options_(options),
        on_cuda_(options.contains("device") && options.at("device") != "cpu"),
        was_run_(!finding_.kind.empty() && library_named(reproducer.record.spec) == &library) {}

  /// All but the imports and helpers. Nothing if this kind of call has no short form.
  std::optional<std::string> body() {
    refusals_ = "ValueError, TypeError, BufferError, RuntimeError";
    if (!library_.refusals.empty()) (refusals_ += ", ") += library_.refusals;
    if (plan_.offer.is_odd())
      refusals_ += ", LookupError, OverflowError, MemoryError, AssertionError";
    may_refuse_ = terms_.errors != 0;
    const bool written = c_.inputs.size() > 1                          ? write_sample()
                         : on_cuda_ || has(Fault::Type::kChangedInput) ? false
                         : plan_.demand                                ? write_export()
                                                                       : write_import();
    if (!written) return std::nullopt;
    if (!terms_.shape) checks_ = "raise AssertionError(\"it must refuse this input\")\n";
    if (has(Fault::Type::kHang)) {
      inputs_ += fmt::format("faulthandler.dump_traceback_later({}, exit=True)\n",
                             kHangSeconds + (plan_.work >> 20));
    }
    if (!may_refuse_) return inputs_ + call_ + checks_ + afterwards_;
    return fmt::format("{}try:\n{}except ({}) as error:\n    print(\"refused:\", error)\n{}{}",
                       inputs_, indented(call_), refusals_,
                       checks_.empty() ? "" : "else:\n" + indented(checks_), afterwards_);
  }

 private:
  bool has(Fault::Type type) const { return key_.symptom.is(type); }
  bool has(Mismatch mismatch) const { return key_.symptom.mismatch == mismatch; }
  bool has(Event event) const { return has(Mismatch::kEvent) && key_.symptom.event == event; }
  /// Whether the values of a result could be all that is wrong with it.
  bool needs_values() const { return has(Mismatch::kNone) || has(Mismatch::kWrongValue); }

  /// Where a library takes an odd tensor for a larger one, it is the reader of its result that
  /// strays.
  bool needs_guards() const {
    return has(Fault::Type::kStrayAccess) && (key_.stop || !plan_.offer.is_odd());
  }

  ArrayStyle style_for(size_t input) const {
    ArrayStyle style{.front = finding_.front};
    const bool is_elsewhere = key_.stop && key_.stop->tensor.value_or(input) != input;
    // A library may use aligned memory in place, and copy any other.
    if (plan_.is_exchange() && (library_.needs_aligned_data || finding_.front))
      style.memory = ArrayMemory::kAligned;
    if (key_.symptom.stray) style.memory = ArrayMemory::kPadded;
    if (needs_guards() && !is_elsewhere) style.memory = ArrayMemory::kGuarded;
    return style;
  }

  bool write_sample() {
    const Operation::Spec& spec = c_.op->spec();
    for (size_t i = 0; i < c_.inputs.size(); ++i) {
      ArrayStyle style = style_for(i);
      style.module = library_.module;
      style.on_cuda = on_cuda_;
      const bool reversed = std::ranges::any_of(c_.inputs[i].strides, [](auto s) { return s < 0; });
      if (on_cuda_ && style.memory != ArrayMemory::kPlain) return false;
      if (reversed && style.module == "torch") return false;
      inputs_ += array_statements(spec.inputs[i], c_.inputs[i], style);
    }
    if (has(Fault::Type::kChangedInput)) {
      const std::string all = fmt::format("[{}]", fmt::join(spec.inputs, ", "));
      inputs_ += fmt::format("given, saved = {0}, copy.deepcopy({0})\n", all);
      afterwards_ =
          "assert all(((a == b) | (b != b)).all() for a, b in zip(given, saved)), given\n";
    }
    if (library_.runs_onnx) inputs_ += onnx_model_statements(c_);
    call_ = library_.grid_sample(c_, options_);
    for (size_t i = 0; terms_.shape && i < spec.outputs.size(); ++i) {
      if (finding_.element && finding_.element->output != i) continue;
      checks_ += array_checks(finding_, i, spec.outputs.size() == 1 ? "y" : spec.outputs[i],
                              library_.module, needs_values());
    }
    return true;
  }

  /// An import, or a contiguity test of what it gives.
  bool write_import() {
    const Offer& offer = plan_.offer;
    const bool is_plain_call = offer.manner == Offer::Manner::kCurrent && !offer.copy &&
                               offer.table == Offer::Table::kNone && !offer.names_device;
    if (has(Mismatch::kEvent) || !is_plain_call || !write_producer()) return false;
    if (c_.op->spec().predicate) {
      call_ = c_.attributes.find("order") ? library_.is_contiguous_as(c_, options_)
                                          : fmt::format("y = {}\n", library_.is_contiguous);
      if (library_.answers_by_refusing && terms_.shape) {
        call_ = fmt::format(
            "try:\n    {}\n    y = True\nexcept ({}) as error:\n    print(error)\n    y = False\n",
            library_.is_contiguous, refusals_);
        may_refuse_ = false;
      }
      if (terms_.shape) checks_ = answer_check(finding_);
      return true;
    }
    const bool has_own_call = is_versioned() && !library_.from_versioned.empty();
    call_ = fmt::format("y = {}\n", has_own_call ? library_.from_versioned : library_.from_dlpack);
    if (!terms_.shape) return true;
    if (terms_.odd || terms_.dtype == DType::kBFloat16) {
      // NumPy cannot read such values, so only the descriptor can be checked.
      if (needs_values()) return false;
      if (!has(Mismatch::kWrongShape) && !has(Mismatch::kWrongDType) &&
          !has(Fault::Type::kStrayAccess))
        return true;
      call_ += "held = described(y.__dlpack__())\n";
      checks_ = fmt::format("assert tuple(y.shape) == {}, y.shape\n{}", python_tuple(*terms_.shape),
                            dtype_check());
      if (terms_.odd && terms_.odd->device_type) {
        checks_ +=
            fmt::format("assert held.device[0] == {}, held.device\n", *terms_.odd->device_type);
      }
      return terms_.odd || !library_.from_dlpack_gives_numpy;
    }
    if (!library_.from_dlpack_gives_numpy) checks_ = "y = np.from_dlpack(y)\n";
    checks_ += array_checks(finding_, 0, "y", "np", needs_values());
    return true;
  }

  std::string dtype_check() const {
    const DLDataType type = terms_.odd ? terms_.odd->dtype : dlpack_type_of(terms_.dtype);
    return fmt::format("assert held.dtype == ({}, {}, {}), held.dtype  # Code, bits and lanes.\n",
                       type.code, type.bits, type.lanes);
  }

  /// Sets `tensor` to a producer of the case's descriptor.
  bool write_producer() {
    Tensor tensor = c_.inputs[0];
    const Offer& offer = plan_.offer;
    const bool has_data = !c_.op->spec().predicate;
    const bool needs_versioned = offer.version || offer.flags != 0;
    if (needs_versioned && library_.only_capsule == Offer::Kind::kLegacy) return false;
    if (numpy_exports(tensor) && offer.kind != Offer::Kind::kLegacy && offer.deleter &&
        !needs_versioned && !offer.null_shape && !offer.is_odd() && !has(Mismatch::kDeletedTwice) &&
        !needs_guards()) {
      if (!has_data)
        tensor.storage = Tensor::Storage::kFill, tensor.data = Bytes(size_of(tensor.dtype));
      inputs_ = array_statements("tensor", tensor, style_for(0));
      return true;
    }
    const DLDataType own = dlpack_type_of(tensor.dtype);
    const DLDataType type = offer.dtype.value_or(DLDataType{own.code, own.bits, tensor.lanes});
    const bool null_data = finding_.front && tensor.empty() && tensor.byte_offset == 0;
    if (tensor.dtype == DType::kBFloat16) tensor.dtype = DType::kUInt16;
    if (!null_data) {
      inputs_ =
          has_data ? storage_statements("data", tensor, style_for(0)) : "data = np.zeros(8)\n";
    }
    if (offer.outer_extent) {
      tensor.shape.insert(tensor.shape.begin(), *offer.outer_extent);
      tensor.strides.insert(tensor.strides.begin(), offer.outer_stride);
    }
    const std::string shape = python_tuple(tensor.shape), strides = python_tuple(tensor.strides);
    inputs_ +=
        needs_guards()
            ? fmt::format(
                  "shape, strides = guarded({0}).view(np.int64), guarded({0}).view(np.int64)\n"
                  "shape[:], strides[:] = {1}, {2}\n",
                  8 * tensor.rank(), shape, strides)
            : fmt::format("shape, strides = np.array({}, np.int64), np.array({}, np.int64)\n",
                          shape, strides);
    const int own_device = tensor.on_cuda ? kDLCUDA : kDLCPU;
    const int device = offer.names_gpu() ? *offer.device_type : own_device;
    const bool null_strides = offer.null_shape || (tensor.null_strides && !offer.outer_extent);
    inputs_ += fmt::format(
        "# NumPy cannot export this DLTensor: data, device, ndim, dtype, shape, strides, "
        "byte_offset.\n"
        "dl_tensor = struct.pack(\"PiiiBBHPPQ\", {}, {}, {}, {}, {}, {}, {}, {}, {}, {})\n",
        null_data ? "0" : "data.ctypes.data", offer.device_type.value_or(device), offer.device_id,
        tensor.rank(), type.code, type.bits, type.lanes,
        offer.null_shape ? "0" : "shape.ctypes.data", null_strides ? "0" : "strides.ctypes.data",
        tensor.byte_offset);
    write_capsule();
    inputs_ += fmt::format(
        R"(tensor = type("Producer", (), {{"__dlpack__": lambda _, **__: capsule, "__dlpack_device__": lambda _: ({}, {})}})()
)",
        device, offer.names_gpu() ? offer.device_id : 0);
    return true;
  }

  bool saw(Event event) const { return std::ranges::count(finding_.events, event) != 0; }

  /// Whether the capsule is of that kind. Nearly all consumers take the legacy one too.
  bool is_versioned() const {
    const Offer& offer = plan_.offer;
    if (offer.kind == Offer::Kind::kLegacy) return false;
    if (library_.only_capsule != Offer::Kind::kNone)
      return library_.only_capsule == Offer::Kind::kVersioned;
    return offer.version || offer.flags != 0 || saw(Event::kSentVersioned);
  }

  /// Sets `capsule` to one that holds `dl_tensor`.
  void write_capsule() {
    const Offer& offer = plan_.offer;
    const char* const name = is_versioned() ? "b\"dltensor_versioned\"" : "b\"dltensor\"";
    const bool counts = has(Mismatch::kDeletedTwice);
    // The rest of such a managed tensor is left out, and so are the statements that make it.
    const bool cut_short = has(Fault::Type::kReadsOtherMajor);
    if (cut_short) inputs_.clear();
    if (counts) {
      inputs_ += fmt::format(R"(deleted = []
def destroy(capsule):  # A producer releases a capsule that the consumer has not renamed.
    if ctypes.pythonapi.PyCapsule_IsValid(ctypes.c_void_p(capsule), {}):
        deleted.append(capsule)
deleter, destructor = map(ctypes.CFUNCTYPE(None, ctypes.c_void_p), (deleted.append, destroy))
)",
                             name);
      afterwards_ =
          "y = capsule = None\ngc.collect()\nassert len(deleted) <= 1, \"the deleter runs "
          "twice\"\n";
      // A deleter in Python turns an exception that is on its way into this one.
      refusals_ += ", SystemError";
    } else if (offer.deleter) {
      inputs_ += "deleter = ctypes.CDLL(None).labs  # It has no effect.\n";
    }
    const char* const deleter = offer.deleter ? "ctypes.cast(deleter, ctypes.c_void_p).value" : "0";
    const DLPackVersion version = offer.version_for(c_.inputs[0].null_strides);
    const std::string header = fmt::format("struct.pack(\"IIPPQ\", {}, {}, 0, {}, {})",
                                           version.major, version.minor, deleter, offer.flags);
    if (cut_short) {
      inputs_ += fmt::format(
          "managed = guarded(32)  # Only these fields are the same in every version.\nmanaged[:] = "
          "list({})\n",
          header);
    } else if (is_versioned()) {
      inputs_ += fmt::format("managed = {} + dl_tensor\n", header);
    } else {
      inputs_ += fmt::format("managed = dl_tensor + struct.pack(\"PP\", 0, {})\n", deleter);
    }
    inputs_ += fmt::format(
        R"(ctypes.pythonapi.Py_IncRef(ctypes.py_object(managed))  # The deleter may run at exit.
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(("PyCapsule_New", ctypes.pythonapi))
capsule = new_capsule({}, {}, {})
)",
        cut_short ? "managed.ctypes.data" : "managed", name, counts ? "destructor" : "None");
  }

  bool write_export() {
    const Demand& demand = *plan_.demand;
    const bool readable = terms_.dtype != DType::kBFloat16;
    const bool by_table = demand.table != Demand::Table::kNone && !saw(Event::kLacksTable);
    if (demand.use != Demand::Use::kOutlives || demand.other_thread ||
        (by_table && (demand.table != Demand::Table::kManaged || !was_run_ ||
                      demand.stream != Demand::Stream::kOmitted)) ||
        has(Mismatch::kDeletedTwice) ||
        (!readable && (needs_values() || library_.module == "torch"))) {
      return false;
    }
    inputs_ = array_statements("source", c_.inputs[0], style_for(0));
    if (plan_.offer.is_read_only()) inputs_ += "source.flags.writeable = False\n";

    const DLDevice device = demand.device.value_or(DLDevice{kDLCPU, 0});
    const bool stays = device.device_type == kDLCPU && device.device_id == 0;
    if (!terms_.refusal_needs.empty() && stays) {
      may_refuse_ &= std::ranges::count(terms_.refusal_needs, Event::kExportRefused) != 0;
      refusals_ = "BufferError";
    }
    const bool has_wrong_type = has(Event::kRefusedOtherwise) ||
                                has(Event::kDeviceRefusedOtherwise) || has(Event::kRefusesKeyword);
    if (has_wrong_type) {
      may_refuse_ = true;
      refusals_ = has(Event::kRefusesKeyword) ? "BufferError, TypeError" : "BufferError";
    }
    if (by_table) refusals_ = "Exception";
    call_ = by_table ? std::string(kTableExport)
                     : fmt::format("capsule = array.__dlpack__({})\n", request());
    if (stays && !was_run_ && !request().empty()) {
      call_ = "try:\n    " + call_ +
              "except TypeError:  # A producer may lack these keywords.\n    " +
              (has(Mismatch::kEvent) ? "sys.exit()\n" : "capsule = array.__dlpack__()\n");
    }
    call_.insert(0, library_.to_dlpack(c_, options_));
    const std::string read =
        "y = np.from_dlpack(types.SimpleNamespace(__dlpack__=lambda **_: capsule))\n";
    const std::string describe = "held = described(capsule)\n";
    const std::string on_device = fmt::format("assert held.device == ({}, {}), held.device\n",
                                              int{device.device_type}, device.device_id);
    // These show as an exception that the script does not catch.
    const bool refuses_keyword = has(Event::kLacksStream) || has(Event::kRefusesNone);
    may_refuse_ &= !refuses_keyword;
    if (refuses_keyword || has_wrong_type) return was_run_;
    if (!has(Mismatch::kEvent) || has(Event::kStridesLikeBytes)) {
      checks_ = !stays ? describe + on_device : readable ? read : describe + dtype_check();
      if (stays && readable && terms_.shape) {
        checks_ += array_checks(finding_, 0, "y", "np", needs_values() || has(Mismatch::kEvent));
      }
      return true;
    }
    const auto flag_check = [&](int flag, const char* name) {
      return fmt::format("{}assert held.flags is None or held.flags & {}, \"no {} flag\"\n",
                         describe, flag, name);
    };
    const std::map<Event, std::string> by_event{
        {Event::kGaveUnaskedKind, "assert \"versioned\" not in repr(capsule), capsule\n"},
        {Event::kWrongDevice, demand.device ? describe + on_device : ""},
        {Event::kDeviceDisagrees, describe +
                                      "assert tuple(array.__dlpack_device__()) == held.device, "
                                      "(array.__dlpack_device__(), held.device)\n"},
        {Event::kCopyUnflagged, flag_check(DLPACK_FLAG_BITMASK_IS_COPIED, "is-copied")},
        {Event::kLostReadOnly, flag_check(DLPACK_FLAG_BITMASK_READ_ONLY, "read-only")},
        {Event::kCopyShares,
         read + "assert y.ctypes.data != np.from_dlpack(array).ctypes.data, \"no copy\"\n"},
        {Event::kCopiedUnasked,
         read +
             "assert y.ctypes.data == np.from_dlpack(array, copy=False).ctypes.data, \"a copy\"\n"},
        {Event::kOwnerDropped, read + "owner, address = weakref.ref(source), source.ctypes.data\n"
                                      "del source, array\ngc.collect()\n"
                                      "assert owner() is not None or y.ctypes.data != address, "
                                      "\"it points into a freed array\"\n"}};
    if (const auto found = by_event.find(key_.symptom.event); found != by_event.end())
      checks_ = found->second;
    return !checks_.empty() && (readable || !checks_.starts_with(read));
  }

  /// The keywords of __dlpack__, less those that the library was seen to lack.
  std::string request() const {
    const Demand& demand = *plan_.demand;

    std::vector<std::string> keywords;
    const auto add = [&](const char* name, const std::string& value, bool or_none) {
      if (!value.empty() || or_none) {
        keywords.push_back(fmt::format("{}={}", name, value.empty() ? "None" : value));
      }
    };
    add("stream", "", demand.explicit_none || demand.stream != Demand::Stream::kOmitted);
    if (const auto most = demand.max_version; !saw(Event::kLacksMaxVersion)) {
      add("max_version", most ? fmt::format("({}, {})", most->major, most->minor) : "",
          demand.explicit_none);
    }
    if (const auto device = demand.device; !saw(Event::kLacksKeyword)) {
      add("copy", !demand.copy ? "" : *demand.copy ? "True" : "False", demand.explicit_none);
      add("dl_device",
          device ? fmt::format("({}, {})", int{device->device_type}, device->device_id) : "",
          demand.explicit_none);
    }
    return fmt::to_string(fmt::join(keywords, ", "));
  }

  const FindingRecord& finding_;
  const Case& c_;
  const CallPlan plan_;
  const Terms terms_;
  const Key key_;
  const Library& library_;
  const LibraryOptions& options_;
  const bool on_cuda_;
  /// Whether the finding is of this library, so that its events say which keywords that has.
  const bool was_run_;

  // The parts of the script, in their order. Only `call_` may refuse, by raising one of
  // `refusals_`.
  std::string inputs_;
  std::string call_;
  std::string checks_;
  std::string afterwards_;
  std::string refusals_;
  bool may_refuse_ = false;
};

}  // namespace

std::optional<std::string> to_library_script(const Reproducer& reproducer, const Library& library,
                                             const LibraryOptions& options) {
  const FindingRecord& finding = reproducer.finding;
  const std::optional<Key> key = key_of(finding);
  if (!key || !shows_in_a_script(finding, *key)) return std::nullopt;
  const std::optional<std::string> body = LibraryScript(reproducer, *key, library, options).body();
  if (!body) return std::nullopt;
  // The rest of a managed tensor of another version is missing, so its guard comes after it.
  const bool front = finding.front && !key->symptom.is(Fault::Type::kReadsOtherMajor);
  std::string code = array_helpers(*body, front);
  if (body->find("described(") != std::string::npos) code += kDescribed;
  (code += library.setup) += *body;
  code = imports_for(code, library) + "\n" + code;
  // A case's note may be of any length.
  const std::string head = comment("# ", reproducer.description());
  const std::string first_line = head.substr(0, head.find('\n') + 1);
  for (const std::string& script : {head + code, first_line + code}) {
    if (std::ranges::count(script, '\n') <= kMaxScriptLines) return script;
  }
  return std::nullopt;
}

}  // namespace tensorvet
