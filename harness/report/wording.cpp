#include "report/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "core/examples.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

/// A runtime's message often begins with a long place in its source, and ends with the cause.
std::string abridged(std::string text) {
  constexpr size_t kKept = 60;
  text.erase(text.find_last_not_of(" \n") + 1);
  std::ranges::replace(text, '\n', ' ');
  return text.size() <= 3 * kKept ? text : text.replace(kKept, text.size() - 3 * kKept, " ... ");
}

std::string tensor_name(const Case& c, size_t index) {
  if (index < c.inputs.size()) return std::string(input_names(c)[index]);
  index -= c.inputs.size();
  const std::vector<std::string_view> outputs = output_names(c);
  return outputs.size() == 1 || index >= outputs.size() ? "the output"
                                                        : std::string(outputs[index]);
}

std::string heap_text(const Fault& fault, const char* verb) {
  const bool freed = fault.part == Fault::Part::kFreed;
  if (fault.access == Fault::Access::kFree) {
    if (freed) return fmt::format("frees a heap block of {} bytes twice", fault.size);
    return fmt::format("frees a pointer to byte {} of a heap block of {} bytes", fault.offset,
                       fault.size);
  }
  return fmt::format("{} {} heap block: at byte {} of its {} bytes", verb,
                     freed ? "a freed" : "outside a", fault.offset, fault.size);
}

std::string stray_text(const Fault& fault, const std::string& tensor) {
  const char* verb = "reads or writes";
  if (fault.access == Fault::Access::kRead) verb = "reads";
  if (fault.access == Fault::Access::kWrite) verb = "writes";
  if (fault.type == Fault::Type::kWildAccess) {
    return fmt::format("{} far outside every tensor", verb);
  }
  if (fault.tensor == Fault::kHeapBlock) return heap_text(fault, verb);
  const char* part = "";
  if (fault.part == Fault::Part::kShape) part = "the shape array of ";
  if (fault.part == Fault::Part::kStrides) part = "the strides array of ";
  if (fault.part >= Fault::Part::kManaged) part = "the managed tensor of ";
  if (fault.type == Fault::Type::kUseAfterRelease) {
    return fmt::format("{} {}{} after the deleter has run", verb, *part ? part : "the data of ",
                       tensor);
  }
  return fmt::format("{} outside {}{}: at byte {} of its {} bytes", verb, part, tensor,
                     fault.offset, fault.size);
}

/// A capsule that is not renamed runs the deleter itself, which the consumer may not expect.
const char* unrenamed_text(const Observation& seen) {
  const bool unrenamed = seen.has(Event::kCapsuleDropped) && !seen.has(Event::kCapsuleTaken);
  return unrenamed ? "; it did not rename the capsule" : "";
}

std::string type_text(DLDataType type) {
  const std::optional<DType> known = dtype_of(type);
  if (known && type.lanes == 1) return std::string(name_of(*known));
  return fmt::format("dtype (code {}, bits {}, lanes {})", type.code, type.bits, type.lanes);
}

std::string device_text(std::optional<int32_t> type) {
  return type ? fmt::format(" on device type {}", *type) : "";
}

/// With what the event is about, as in "...; the tensor says (kDLCUDA, 1)".
std::string event_text(Event event, const Observation& seen) {
  using enum Event;
  std::string text(to_words(event));
  const auto is = [&](auto... events) { return ((event == events) || ...); };
  if (seen.device && is(kWrongDevice, kDeviceDisagrees, kImportMoved)) {
    const int type = seen.device->device_type;
    const std::map<int, std::string_view> names{
        {kDLCPU, "kDLCPU"},   {kDLCUDA, "kDLCUDA"},         {kDLCUDAHost, "kDLCUDAHost"},
        {kDLROCM, "kDLROCM"}, {kDLROCMHost, "kDLROCMHost"}, {kDLCUDAManaged, "kDLCUDAManaged"}};
    text += fmt::format("; the tensor says ({}, {})",
                        names.contains(type) ? std::string(names.at(type)) : std::to_string(type),
                        seen.device->device_id);
  }
  const bool quotes = is(kDeviceDisagrees, kBadStream, kBadArgument, kRefusesNone, kRefusesKeyword,
                         kTableMalformed, kTableMisreports);
  return quotes && !seen.quoted.empty() ? text + "; " + seen.quoted : text;
}

std::string unwritten_text(const Trial& trial) {
  const Observation& seen = trial.observation;
  const size_t output = seen.fault.tensor - trial.c.inputs.size();
  if (output >= seen.outputs.size()) return "leaves an output element unwritten";
  const Dims& shape = seen.outputs[output].shape;
  return fmt::format("leaves {} element {} of {} unwritten", output_names(trial.c)[output],
                     to_text(unflatten(seen.fault.offset, shape)), to_text(shape));
}

std::string fault_text(const Trial& trial) {
  using enum Fault::Type;
  const Fault& fault = trial.observation.fault;
  const std::string& message = trial.observation.message;
  const std::string tensor = tensor_name(trial.c, fault.tensor);
  switch (fault.type) {
    case kSignal:
      return death_text(fault) + (fault.through_null ? " on a NULL pointer" : "");
    case kExit:
      return death_text(fault);
    case kInternalError:
      return message.empty() ? "reports an internal error" : "fails: " + message;
    case kInvalidStatus:
      return fmt::format("returns the invalid status {}", fault.code);
    case kDeviceError:
      if (fault.code != 0) {
        const auto event = static_cast<KernelReport::Event>(fault.code);
        const auto& kernel = trial.observation.kernel;
        return to_words(kernel && kernel->event == event ? *kernel : KernelReport{event});
      }
      [[fallthrough]];
    case kDeviceAccess:
      return "fails on the device: " + message;
    case kDeadlock:
    case kKernelAccess:
      return trial.observation.kernel ? to_words(*trial.observation.kernel) : "fails in a kernel";
    case kStrayAccess:
    case kWildAccess:
      return stray_text(fault, tensor);
    case kUseAfterRelease:
      return stray_text(fault, tensor) + unrenamed_text(trial.observation);
    case kReadsOtherMajor:
      return "reads past the flags of a managed tensor of another major version";
    case kSanitizerReport:
      return "makes an invalid access that AddressSanitizer reports";
    case kChangedInput:
      if (std::ranges::count(trial.c.op->spec().in_place, fault.tensor) != 0) {
        return "writes between the elements of " + tensor;
      }
      return "changes its input " + tensor;
    case kChangedDescriptor:
      return "changes the shape or strides of " + tensor;
    case kUnwritten:
      return unwritten_text(trial);
    case kOverwritesHarness:
      return "overwrites memory that belongs to tensorvet";
    case kHang:
      return fault.seconds > 0 ? fmt::format("hangs: no answer in {:.3g} s", fault.seconds)
                               : "hangs";
    case kExtraOutput:
      return "calls allocate_output more often than it has outputs";
    case kReplacedOutput:
      return "changes the DLTensor that allocate_output returned for " + tensor;
    case kErrorWithSuccess:
      return "returns TENSORVET_OK after it set the error: " + message;
    case kForeignDevice:
      return fmt::format("gives a result on DLPack device type {}, which it did not declare",
                         fault.code);
    case kUnreachableResult:
      return "gives a result whose data pointer and strides cannot reach its elements";
  }
  return "faults";
}

std::string terms_text(const Trial& trial, const Policy& policy) {
  if (trial.c.op->spec().from_examples && trial.c.expect.empty()) return "an error, or any result";
  const size_t output = trial.verdict.output;
  Terms terms = terms_of(trial.c, policy, {}, output);
  std::vector<std::string_view> classes;
  for (int i = 1; i < kErrorClasses && terms.errors != kEveryError; ++i) {
    if (terms.errors >> i & 1U) classes.push_back(name_of(static_cast<ErrorClass>(i)));
  }
  std::string error = "an error";
  if (!classes.empty()) error += fmt::format(" ({})", fmt::join(classes, " or "));
  const auto needs = [&](Event event) {
    return std::ranges::count(terms.refusal_needs, event) != 0;
  };
  if (trial.c.op->plan(trial.c).demand || needs(Event::kRefusedToCopy)) error = "a BufferError";
  if (needs(Event::kAskedOtherDevice) && !needs(Event::kExportRefused)) {
    error += " if that is not the array's device";
  }
  if (needs(Event::kSentRefusal) && trial.observation.has(Event::kSentRefusal)) {
    return "the producer's BufferError";
  }
  if (terms.refusal_needs == std::vector{Event::kArrayRefused}) terms.errors = 0;
  if (!terms.shape) return trial.c.op->is_generic() ? error + ", or any result" : error;
  if (terms.odd) {
    return fmt::format("{} {}{}, or {}", type_text(terms.odd->dtype), to_text(*terms.shape),
                       device_text(terms.odd->device_type), error);
  }

  std::string result = fmt::format("{} {}", name_of(terms.dtype), to_text(*terms.shape));
  // The value of a generic operation would take a call of its reference.
  if (count_of(*terms.shape) == 1 && !is_complex(terms.dtype) && !trial.c.op->is_generic()) {
    const std::string value =
        to_text(terms.dtype, terms_of(trial.c, policy, {0}, output).values[0]);
    result = trial.c.op->spec().predicate ? value : fmt::format("{} holding {}", result, value);
  }
  return terms.errors ? fmt::format("{}, or {}", result, error) : result;
}

std::string output_text(const Output& output) {
  const auto dtype = dtype_of(output.dtype);
  std::string text = fmt::format("{} {}{}", type_text(output.dtype), to_text(output.shape),
                                 device_text(output.foreign_device));
  if (dtype && has_values(*dtype) && output.dtype.lanes == 1 && !output.values.empty())
    text += " " + values_text(*dtype, output.values);
  return text;
}

std::string answer_text(const Trial& trial) {
  const Observation& seen = trial.observation;
  if (seen.ending == Ending::kUnsupported) return "unsupported: " + seen.message;
  if (seen.ending == Ending::kNoDeviceMemory) return "the device has no memory left";
  if (seen.ending == Ending::kRejected) {
    if (seen.error == ErrorClass::kAny) return "rejected: " + seen.message;
    return fmt::format("rejected ({}): {}", name_of(seen.error), seen.message);
  }
  if (trial.verdict.output >= seen.outputs.size()) return "success without an output";
  return output_text(seen.outputs[trial.verdict.output]);
}

FailureText disagreement_text(const Trial& trial) {
  const auto& [index, other, element, record] = *trial.verdict.disagreement;
  const Output& own = trial.observation.outputs[index];
  const auto part = [&, element = element](const Output& output) {
    if (!element) return type_text(output.dtype) + " " + to_text(output.shape);
    const DType dtype = dtype_of(output.dtype).value();
    const auto size = static_cast<int64_t>(size_of(dtype));
    const auto first = output.values.begin() + *element * size;
    const std::string list = values_text(dtype, Bytes(first, first + size));
    return list.substr(1, list.size() - 2);
  };
  std::string where(output_names(trial.c)[index]);
  if (element && count_of(own.shape) > 1) where += " at " + to_text(unflatten(*element, own.shape));
  return {
      fmt::format("gives {} for {}, where the reference gives {}", part(own), where, part(other)),
      output_text(other) + ", as in the reference", output_text(own)};
}

FailureText wrong_value_text(const Trial& trial) {
  const Verdict& verdict = trial.verdict;
  const Output& output = trial.observation.outputs[verdict.output];
  // An odd dtype is judged by its bits.
  const DType dtype = trial.c.op->expect(trial.c).outputs[verdict.output].dtype;
  std::string where;
  if (count_of(output.shape) > 1) {
    where = " at " + to_text(unflatten(*verdict.element, output.shape));
  }
  if (is_complex(dtype)) where += verdict.component == 0 ? " (real part)" : " (imaginary part)";
  const std::vector<std::string_view> names = output_names(trial.c);
  if (names.size() > 1) where += fmt::format(" in {}", names[verdict.output]);
  const std::string value = to_text(dtype, verdict.value);
  const std::string acceptable = to_text(dtype, verdict.acceptable);
  const char* const source =
      verdict.kind == Kind::kMemory ? ", from out-of-bounds or uninitialised memory" : "";
  return {fmt::format("gives {} instead of {}{}", value, acceptable, source), acceptable + where,
          value + where};
}

FailureText other_reading_text(const Trial& trial) {
  const std::string_view taken = trial.verdict.readings[0].reading().name;
  const std::string_view wanted = trial.verdict.readings[1].reading().name;
  const std::string& other = trial.observation.message;
  return {fmt::format(R"(behaves as "{}", where {} behaves as "{}")", taken, other, wanted),
          fmt::format("{}, as in {}", wanted, other), std::string(taken)};
}

std::string mismatch_text(Mismatch mismatch, std::string_view reason) {
  switch (mismatch) {
    case Mismatch::kDeletedTwice:
      return "runs a tensor's deleter more than once";
    case Mismatch::kRejectsValid:
      return "rejects a valid input";
    case Mismatch::kWrongErrorClass:
      return "rejects the input with the wrong error class";
    case Mismatch::kNoMessage:
      return "rejects the input without a message";
    case Mismatch::kAcceptsInvalid:
      return fmt::format("accepts {}", reason.empty() ? "an invalid input" : reason);
    case Mismatch::kNoOutput:
      return "gives no output";
    case Mismatch::kWrongShape:
      return "gives an output of the wrong shape";
    case Mismatch::kWrongDType:
      return "gives an output of the wrong dtype";
    case Mismatch::kWrongDevice:
      return "gives an output on the wrong device";
    case Mismatch::kWithdrawn:
      return "calls an input unsupported that it has handled before";
    default:
      return "gives an output that cannot be read";
  }
}

FailureText failure_text(const Trial& failure, const Policy& policy) {
  const Mismatch mismatch = failure.verdict.mismatch;
  if (mismatch == Mismatch::kWrongValue) return wrong_value_text(failure);
  if (failure.verdict.disagreement) return disagreement_text(failure);
  if (mismatch == Mismatch::kOtherReading) return other_reading_text(failure);
  const Expectation oracle = failure.c.op->expect(failure.c, policy);
  FailureText text{.acceptable = terms_text(failure, policy)};
  if (mismatch == Mismatch::kEvent || mismatch == Mismatch::kDeletedTwice) {
    text.summary = mismatch == Mismatch::kEvent
                       ? event_text(failure.verdict.event, failure.observation)
                       : mismatch_text(mismatch, {}) + unrenamed_text(failure.observation);
    text.actual = text.summary;
    if (failure.observation.ending == Ending::kRejected) text.actual += "; " + answer_text(failure);
    return text;
  }
  if (mismatch == Mismatch::kLeak) {
    text.summary = "leaks memory with every call";
    text.actual = fmt::format(
        "each call leaves a block of {} bytes allocated, and the heap does not level off",
        failure.observation.leaked_bytes.value_or(0));
    return text;
  }
  if (mismatch != Mismatch::kFault) {
    const bool declared =
        mismatch == Mismatch::kWithdrawn && policy.promised && policy.promised(failure.c);
    text.summary = declared ? "calls an input unsupported that it declares support for"
                            : mismatch_text(mismatch, oracle.reason);
    text.actual = answer_text(failure);
    return text;
  }
  text.actual = fault_text(failure);
  text.summary = text.actual.substr(0, text.actual.find('\n'));
  if (!oracle.may_succeed())
    text.summary += fmt::format(", instead of rejecting {}", oracle.reason);
  return text;
}

}  // namespace

FailureText to_words(const Trial& failure, const Policy& policy) {
  FailureText text = failure_text(failure, policy);
  const Observation& seen = failure.observation;
  const std::string context = seen.kernel ? context_words(*seen.kernel) : "";
  if (!context.empty()) text.actual += "\n" + context;
  if (failure.verdict.mismatch == Mismatch::kFault && !seen.printed.empty()) {
    text.actual += "\nIt printed:\n" + seen.printed;
  }
  return text;
}

std::string to_words(const UnsupportedReason& why_unsupported) {
  switch (why_unsupported.type) {
    case UnsupportedReason::Type::kLacksOptional:
      return "refuses this " + why_unsupported.subject;
    case UnsupportedReason::Type::kTakesLegacy:
      return "asks for another capsule";
    case UnsupportedReason::Type::kTakesNone:
      return "asks for no capsule";
    case UnsupportedReason::Type::kSweeps:
      return "would read or copy all of an input of gigabytes";
    case UnsupportedReason::Type::kHostMemory:
      return fmt::format("needs {:.1f} GiB of memory, more than is free",
                         static_cast<double>(why_unsupported.bytes) / 0x1p30);
    case UnsupportedReason::Type::kDeviceMemory:
      return "needs more device memory than is free";
    case UnsupportedReason::Type::kInvalidCase:
      return "the case is invalid, and expects no error";
    case UnsupportedReason::Type::kRefusesExample:
      return "refuses every example of this opset: " + abridged(why_unsupported.subject);
    case UnsupportedReason::Type::kOtherMeaning:
      return "has only an older opset, which may give other outputs";
    default:
      return why_unsupported.subject.empty() ? "not implemented" : why_unsupported.subject;
  }
}

std::optional<std::string> warning_about(const KnownEntry& entry) {
  if (std::ranges::count(entry.ids, "") != 0) {
    return "has an empty id, which names no case and so accepts nothing";
  }
  if (entry.pattern) return "names a rule or an op and no failing case, and so accepts nothing";
  if (!entry.ids.empty() && entry.kinds.empty()) {
    return R"(has no "kind", and so accepts any kind of failure of its cases)";
  }
  if (!std::ranges::all_of(entry.witnesses, &KnownWitness::can_be_known)) {
    return "has a case that failed only once and without a stack, and that accepts nothing";
  }
  return std::nullopt;
}

std::string same_stop_words(std::string_view op) {
  return fmt::format("Some calls of {} fail in the same place.", op);
}

std::string_view to_words(Note note) {
  switch (note) {
    case Note::kOnlyFileObjects:
      return "The rules allow this outcome. Only the `expect` in the case's file does not.";
    case Note::kBothReadingsAllowed:
      return "Both behaviours are allowed, but --agree asks for the same one.";
    case Note::kDidNotRecur:
      return "It did not recur, alone or after the calls before it, so a replay may pass. Look "
             "for a race, uninitialised memory, or state from a much earlier call.";
    case Note::kNeedsEarlierCalls:
      return "This call is right on its own. It fails only after the earlier ones shown.";
    case Note::kNotEveryTime:
      return "It does not fail every time, so a replay may pass, and the input is not reduced.";
    case Note::kNotFullyShrunk:
      return "A smaller input may fail too.";
    case Note::kReadsPoison:
      return "The result depends on memory that is not part of the inputs: the bytes around or "
             "between their elements, or an output or allocation that was not yet written.";
    case Note::kNeedsNullData:
      return "It fails when the empty tensor's data pointer is NULL.";
    case Note::kDamagedHeap:
      return "It died in the allocator, which found its heap damaged. The stray write or wrong "
             "`free` may lie elsewhere; a build with AddressSanitizer names it.";
    case Note::kWitnessChanged:
      return "A --known file lists this input, but says that it fails in another way.";
    case Note::kPassedBefore:
      return "It looks like a known fault, but this input passed when the --known file was "
             "written.";
    case Note::kAlsoMisreads:
      return "On larger tensors this read stays in bounds, and takes a wrong element.";
    case Note::kOwnReference:
      return "There is no reference, so what is acceptable is what this implementation gives on "
             "dense copies of the inputs, with other bytes around them.";
    case Note::kRecordedRange:
      return "What is acceptable is what a reference gave when this was found. Give --reference to "
             "judge the other elements too.";
  }
  return {};
}

}  // namespace tensorvet
