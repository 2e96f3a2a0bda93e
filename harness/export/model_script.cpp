#include "export/model_script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/cases/arrange.hpp"
#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "export/python_arrays.hpp"
#include "ops/onnx/node.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

/// A stray access to the library's own memory stops only where its allocator is replaced. This one
/// takes the aligned blocks, which are tensors, and those of the size that the finding names.
constexpr std::string_view kGuardedHeap =
    R"py(HEAP = r"""/* Puts blocks against inaccessible pages, and aborts if the bytes beside one have changed. */
typedef unsigned long size; void *__libc_malloc(size), *__libc_memalign(size, size), *__libc_realloc(void *, size), __libc_free(void *), *mmap(), *memset(), *memcpy(), abort(); int mprotect();
enum {{ STEP = 1 << 27, MOST = 1 << 14, FRONT = {} }}; int fill; static char *pool; static size count, sizes[MOST];
static void *take(size n, size align) {{ size i, pages = n + 4095 & -4096; if (!fill || n > STEP / 2 || count >= MOST) return 0;
  if (!pool) pool = mmap(0L, (size)STEP * MOST, 0, 0x4022, -1, 0L); char *p = pool + (i = __sync_fetch_and_add(&count, 1)) * STEP + STEP / 4;
  sizes[i] = n; mprotect(p, pages, 3); memset(p, 1, pages); return memset(p + (FRONT ? 0 : pages - n & -align), fill, n); }}
static size *own(char *p) {{ return pool && (size)(p - pool) / STEP < MOST ? &sizes[(p - pool) / STEP] : 0; }}
void *malloc(size n) {{ void *p = n == {}UL ? take(n, 16) : 0; return p ? p : __libc_malloc(n); }}
void *aligned_alloc(size align, size n) {{ void *p = take(n, align); return p ? p : __libc_memalign(align, n); }}
int posix_memalign(void **p, size align, size n) {{ return (*p = aligned_alloc(align, n)) ? 0 : 12; }}
void free(void *block) {{ char *p = block, *first = (char *)((size)p & -4096), *q = first; if (!own(p)) return __libc_free(p);
  for (; q < p + *own(p) || (size)q % 4096; ++q) if ((q < p || q >= p + *own(p)) && *q != 1) abort(); mprotect(first, q - first, 0); }}
void *realloc(void *p, size n) {{ return own(p) ? memcpy(__libc_malloc(n), p, n < *own(p) ? n : *own(p)) : __libc_realloc(p, n); }}"""
if not hasattr(ctypes.CDLL(None), "fill"):  # Compiles that, and starts again with it.
    os.set_inheritable(built := os.memfd_create("heap"), True)
    subprocess.run([os.environ.get("CC", "cc"), "-xc", "-std=gnu11", "-w", "-fno-builtin", "-shared", "-fPIC", "-o", f"/proc/{{os.getpid()}}/fd/{{built}}", "-"], input=HEAP, text=True, check=True)
    os.execve(sys.executable, [sys.executable, *sys.argv], {{**os.environ, "LD_PRELOAD": f"/proc/{{os.getpid()}}/fd/{{built}}"}})
fill = ctypes.c_int.in_dll(ctypes.CDLL(None), "fill")  # What a new block holds. With 0, none is guarded.

)py";

std::string entry(std::string_view dictionary, std::string_view name) {
  return fmt::format("{}[{}]", dictionary, python_text(name));
}

std::string python_names(const onnx::Names& names) {
  std::vector<std::string> items(names.size());
  std::ranges::transform(names, items.begin(), python_text);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

/// JSON spells numbers and lists as Python does.
std::string python_json(const Json& json) {
  if (json.is_string()) return python_text(json.get<std::string>());
  if (!json.is_array()) return json.is_boolean() ? std::to_string(json.get<bool>()) : json.dump();
  std::vector<std::string> items(json.size());
  std::transform(json.begin(), json.end(), items.begin(), python_json);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string node_statements(const Case& c) {
  std::vector<std::string> attributes;
  std::string empty_lists;
  for (const Attribute& item : c.attributes.items()) {
    if (item.name.starts_with('@')) continue;
    const std::string name = python_text(item.name);
    std::string value = python_json(to_json(item));
    if (!onnx::is_plain(c, item)) {
      value = fmt::format("onnx.GraphProto.FromString(base64.b64decode({}))", value);
    }
    if (value == "[]") {
      empty_lists +=
          fmt::format("node.attribute.add(name={}, type=onnx.AttributeProto.INTS)\n", name);
    } else {
      attributes.push_back(fmt::format("{}: {}", name, value));
    }
  }
  for (const std::string_view name : onnx::list_in(c, onnx::kTensors)) {
    attributes.push_back(
        fmt::format("{0}: numpy_helper.from_array(inputs.pop({0}))", python_text(name)));
  }
  const std::string_view domain = c.attributes.text(onnx::kDomain, "");
  std::string text = fmt::format("node = helper.make_node({}, {}, {}{})\n",
                                 python_text(c.op->name().substr(onnx::kPrefix.size())),
                                 python_names(onnx::list_in(c, onnx::kInputs)),
                                 python_names(onnx::list_in(c, onnx::kOutputs)),
                                 domain.empty() ? "" : ", domain=" + python_text(domain));
  if (!attributes.empty()) {
    text += fmt::format(
        "node.attribute.extend(helper.make_attribute(*item) for item in {{{}}}.items())\n",
        fmt::join(attributes, ", "));
  }
  return text + empty_lists;
}

/// The same model as python/host/tensorvet_onnx_model.py makes.
std::string model_statements(const Case& c) {
  std::string text = node_statements(c);
  const onnx::Names constants = onnx::list_in(c, onnx::kConstants);
  if (!constants.empty()) {
    text += fmt::format(
        "constants = [numpy_helper.from_array(inputs.pop(name), name) for name in {}]\n",
        python_names(constants));
  }
  text += fmt::format(
      "given = [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), {}) "
      "for name, x in inputs.items()]\n",
      c.attributes.text(onnx::kRanks, "") == "open" ? "None" : "[None] * x.ndim");
  const onnx::Names names = onnx::list_in(c, onnx::kOutputs);
  onnx::Names types = onnx::list_in(c, onnx::kTypes);
  types.resize(names.size());
  const Expectation oracle = c.op->expect(c);
  std::vector<std::string> results;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    const std::string name = python_text(names[i]);
    results.push_back(
        types[i].empty()
            ? fmt::format("helper.make_empty_tensor_value_info({})", name)
            : fmt::format("helper.make_tensor_value_info({}, onnx.TensorProto.{}, None)", name,
                          onnx_element_type(oracle.outputs[results.size()].dtype)));
  }
  const std::string_view domain = c.attributes.text(onnx::kDomain, "");
  const int64_t opset = c.attributes.integer(onnx::kOpset, 1);
  constexpr int64_t kDefaultOpset = 17;
  const int64_t standard = domain.empty() ? opset : kDefaultOpset;
  return text + fmt::format(
                    "graph = helper.make_graph([node], \"case\", given, [{}]{})\n"
                    "model = helper.make_model(graph, ir_version={}, opset_imports=["
                    "helper.make_opsetid(\"\", {}){}])\n",
                    fmt::join(results, ", "), constants.empty() ? "" : ", constants",
                    onnx_ir_version(standard), standard,
                    domain.empty()
                        ? ""
                        : fmt::format(", helper.make_opsetid({}, {})", python_text(domain), opset));
}

std::string expected_checks(const Case& c) {
  const Expectation oracle = c.op->expect(c);
  std::string text;
  for (size_t i = 0; i < c.expect[0].outputs.size(); ++i) {
    const LiteralOutput& stated = c.expect[0].outputs[i];
    Tensor tensor = describe(oracle.outputs[i].dtype, stated.shape);
    fill_elements(tensor,
                  [&](int64_t at, int part) { return stated.value_at(at, part, tensor.dtype); });
    text += array_statements("expected", tensor, {});
    text += fmt::format(
        "assert outputs[{0}].shape == expected.shape{1}, (outputs[{0}].shape, outputs[{0}].dtype)\n"
        "np.testing.assert_allclose(outputs[{0}].astype(complex), expected.astype(complex), {2}, "
        "{3})\n",
        i,
        c.attributes.find(onnx::kTypes) ? fmt::format(" and outputs[{}].dtype == expected.dtype", i)
                                        : "",
        stated.rtol, stated.atol);
  }
  return text;
}

}  // namespace

std::optional<std::string> to_model_script(const Reproducer& reproducer, const Library& library,
                                           const LibraryOptions& options) {
  using enum Fault::Type;
  const Case& c = reproducer.c;
  const FindingRecord& finding = reproducer.finding;
  const Symptom symptom = finding.keys.empty() ? Symptom() : finding.keys[0].symptom;
  const bool is_fault = symptom.mismatch == Mismatch::kFault;
  const bool has_outputs = !c.expect.empty() && !c.expect[0].error;
  if (!c.after.empty() || (!is_fault && !has_outputs && !finding.kind.empty())) return std::nullopt;

  const bool strays = symptom.is(kStrayAccess);
  const bool in_input = strays && finding.keys[0].stop && finding.keys[0].stop->tensor &&
                        finding.keys[0].stop->tensor != Fault::kHeapBlock;
  // A `crash` has met no guard, and so needs none.
  const bool in_heap = strays && !in_input && finding.kind == name_of(Kind::kMemory);
  const bool guards_heap = in_heap || symptom.by_allocator || symptom.is(kUnwritten);
  std::string body = "inputs = {}\n";
  const onnx::Names names = input_names(c);
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_fed =
        onnx::lists(c, onnx::kInputs, names[i]) && !onnx::lists(c, onnx::kConstants, names[i]);
    const ArrayMemory memory = strays && is_fed ? ArrayMemory::kGuarded : ArrayMemory::kPlain;
    body += array_statements(entry("inputs", names[i]), c.inputs[i],
                             {.memory = memory, .front = finding.front});
  }
  body += model_statements(c);
  body += "\ndef run():\n" + indented(library.run_onnx(c, options)) + "\n";

  std::string call = "outputs = run()\n";
  std::string checks = has_outputs && !is_fault ? expected_checks(c) : "";
  if (guards_heap) body += "fill.value = 255\n";
  if (symptom.is(kUnwritten)) {
    call += "fill.value = 127\nagain = run()\n";
    checks =
        "assert all(a.tobytes() == b.tobytes() for a, b in zip(outputs, again)), \"an output holds "
        "what its memory held before\"\n";
  } else if (symptom.is(kChangedInput)) {
    body += "saved = [x.tobytes() for x in inputs.values()]\n";
    checks = "assert saved == [x.tobytes() for x in inputs.values()], \"an input has changed\"\n";
  } else if (symptom.is(kHang)) {
    body += fmt::format("faulthandler.dump_traceback_later({}, exit=True)\n", kHangSeconds);
  }
  if (has_outputs && !is_fault && finding.kind != name_of(Kind::kDisagreement)) {
    body += call + checks;
  } else {
    body += fmt::format("try:\n{}except Exception as error:\n    print(\"refused:\", error)\n{}",
                        indented(call), checks.empty() ? "" : "else:\n" + indented(checks));
  }
  std::string code = array_helpers(body, finding.front) + std::string(library.setup) + body;
  if (guards_heap) {
    code.insert(0, fmt::format(kGuardedHeap, int{finding.front}, finding.block_bytes.value_or(-1)));
  }
  return comment("# ", reproducer.description()) + imports_for(code, library) + "\n" + code;
}

}  // namespace tensorvet
