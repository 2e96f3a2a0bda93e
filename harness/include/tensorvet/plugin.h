/* The C ABI between tensorvet and an implementation under test.
 *
 * A plug-in is a shared library that exports one symbol, tensorvet_plugin(). Every struct that
 * can grow starts with its size and grows only at its end, so a plug-in built against an older
 * header keeps loading. Operations are named by strings, so adding one changes nothing here.
 *
 *   operation         inputs   attributes                          output
 *   is_contiguous     tensor   none                                a bool of rank 0
 *   is_contiguous_as  tensor   order                               a bool of rank 0
 *   from_dlpack       tensor   those that shape the managed tensor a copy of what was imported
 *   to_dlpack         tensor   see TensorvetExportRequest          a managed tensor, by hand_over
 *   grid_sample       x, grid  opset, layout, mode, padding_mode,  the samples, of x's dtype
 *                              align_corners
 *   grid_sample_backward       those of grid_sample                two: the gradients by x and by
 *                     x, grid, grad_output                         the grid, each of that one's
 *                                                                  shape and dtype
 *
 * Attributes arrive as the case has them, invalid values included. An omitted one stays omitted,
 * except that grid_sample and its backward always get opset and layout. A contiguity test must not
 * read data.
 *
 * A declared operation has the name, inputs, attributes and outputs of its declaration.
 */
#ifndef TENSORVET_PLUGIN_H
#define TENSORVET_PLUGIN_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(DLPACK_MAJOR_VERSION) || DLPACK_MAJOR_VERSION != 1
#error "tensorvet needs DLPack 1.x; an older dlpack/dlpack.h comes first on the include path"
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define TENSORVET_ABI_VERSION 1
#define TENSORVET_EXPORT __attribute__((visibility("default")))

typedef enum {
  TENSORVET_OK = 0,
  /* The input is invalid. A finding if it was valid. */
  TENSORVET_REJECTED = 1,
  /* The input may be valid, but this implementation does not cover it. Never a pass, and a
   * finding inside the plug-in's declaration. */
  TENSORVET_UNSUPPORTED = 2,
  /* The implementation failed. Always a finding, and the worker is restarted. */
  TENSORVET_INTERNAL_ERROR = 3,
  /* From open() only: the device that this plug-in needs is absent, so its run is skipped. */
  TENSORVET_NO_DEVICE = 4
} TensorvetStatus;

/* Why an input was rejected. A class that is named must be that of a rule which the case breaks. */
typedef enum {
  TENSORVET_ERROR_UNSPECIFIED = 0,
  TENSORVET_ERROR_RANK = 1,
  TENSORVET_ERROR_SHAPE = 2,
  TENSORVET_ERROR_DTYPE = 3,
  TENSORVET_ERROR_ATTRIBUTE = 4,
  TENSORVET_ERROR_EMPTY_INPUT = 5,
  TENSORVET_ERROR_OVERFLOW = 6,
  TENSORVET_ERROR_LAYOUT = 7
} TensorvetErrorClass;

/* A string if `text` is not NULL, otherwise an integer. Booleans are the integers 0 and 1. */
typedef struct TensorvetAttribute {
  const char* name;
  const char* text;
  int64_t integer;
} TensorvetAttribute;

/* The value of an attribute that is a float or a list. Its `text` spells that value in JSON. */
typedef struct TensorvetNumbers {
  const double* values;
  size_t count; /* 1 for a float, and 0 for an attribute that is neither */
} TensorvetNumbers;

/* What a consumer asks of an export: the arguments of Python's __dlpack__. */
typedef struct TensorvetExportRequest {
  size_t size;
  /* With a major version of 0, the consumer takes only a legacy DLManagedTensor. */
  DLPackVersion max_version;
  /* 1 for a copy, 0 for none, and -1 for either. */
  int32_t copy;
  /* Where the data is wanted. The plug-in's own device, unless the case names another. */
  DLDevice device;
} TensorvetExportRequest;

/* One call. The harness owns all of it, and it is valid until call() returns. */
typedef struct TensorvetCall {
  size_t size;
  const char* op;
  const TensorvetAttribute* attributes;
  size_t num_attributes;
  /* Read-only, but for the elements of one that is declared `in_place`. `strides` may be NULL, and
   * so may the `data` of an empty tensor. */
  const DLTensor* inputs;
  size_t num_inputs;
  /* The cudaStream_t to work on, or NULL on the CPU. The harness waits for it after the call. For
   * to_dlpack it is the consumer's stream, and may be one of CUDA's two default streams. */
  void* stream;

  /* Returns the dense row-major output, on the plug-in's device. Call it once for each output, in
   * their order, with the shape that the implementation computed. Its memory is not zeroed. NULL
   * means that the shape cannot be allocated: return TENSORVET_INTERNAL_ERROR then. */
  DLTensor* (*allocate_output)(const struct TensorvetCall* call, DLDataType dtype, int32_t ndim,
                               const int64_t* shape);
  /* Says why the call will not return TENSORVET_OK. `message` is copied. */
  void (*set_error)(const struct TensorvetCall* call, TensorvetErrorClass error_class,
                    const char* message);

  /* For from_dlpack: inputs[0] as a producer hands it over. Exactly one is not NULL. The plug-in
   * must run its deleter, which can be NULL, exactly once, now or in a later call, unless it
   * answers TENSORVET_UNSUPPORTED. It is also sent other versions, flags and descriptors, so it
   * must read the managed tensor and not inputs[0].
   *
   * A plug-in that declares {"from_dlpack", "ownership", "no"} is sent none of those, and need not
   * run the deleter. */
  DLManagedTensorVersioned* managed_versioned;
  DLManagedTensor* managed_legacy;

  /* For to_dlpack, and otherwise NULL. A harness without that operation lacks these fields. */
  const TensorvetExportRequest* export_request;
  /* Gives the harness an export of an array with the values of inputs[0]. Exactly one of the two is
   * not NULL. Call it once, and drop the array afterwards. The harness runs the deleter at once or
   * after the call, from any thread. Until then it reads the tensor, and the data of inputs[0]
   * stays valid. */
  void (*hand_over)(const struct TensorvetCall* call, DLManagedTensorVersioned* versioned,
                    DLManagedTensor* legacy);

  /* One for each of `attributes`. A harness without declared operations lacks this field. */
  const TensorvetNumbers* numbers;
} TensorvetCall;

/* Limits one feature of one operation to a comma-separated list of values, such as
 * {"grid_sample", "dtype", "float32,float64"}. Other cases count as unsupported and are not sent;
 * inside the limits, a refusal or TENSORVET_UNSUPPORTED is a finding. `tensorvet list features`
 * shows the names. The other forms are:
 *
 *   {"grid_sample", "dtype", "not bool,int8"}                      all values but these
 *   {"grid_sample", "rank if mode=cubic", "4"}                     a limit on some cases only
 *   {"grid_sample", "x.shape[1]", "at most 1024, multiple of 4"}   a limit on a size
 *   {"grid_sample", "soft rank", "4"}    other ranks are sent too, and may be called unsupported
 *   {"grid_sample", NULL, NULL}          the operation, without limits
 *   {"*", "precision", "native"}         arithmetic is as coarse as the tensors' own types */
typedef struct TensorvetSupport {
  const char* op;
  const char* feature;
  const char* values;
} TensorvetSupport;

typedef struct TensorvetPlugin {
  uint32_t abi_version; /* TENSORVET_ABI_VERSION */
  uint32_t size;        /* sizeof(TensorvetPlugin) */
  const char* name;
  const char* version; /* of the library under test; may be NULL */
  /* kDLCPU or kDLCUDA: where inputs and outputs live. 0 means kDLCPU. The data of a tensor on
   * CUDA is aligned to 16 bytes, before its byte_offset. */
  int32_t device_type;
  /* Runs one operation. Returns TENSORVET_UNSUPPORTED for one that it does not know. Calls come
   * from one thread. No exception may leave it. */
  TensorvetStatus (*call)(const TensorvetCall* call);

  /* The rest may be zero. */
  const TensorvetSupport* supports;
  size_t num_supports;
  /* Runs once before any call, with the user's `--option KEY=VALUE` pairs as string attributes.
   * On failure it points `*message` at text that outlives the call. The harness reads the fields
   * above after this returns, so it may still change them. */
  TensorvetStatus (*open)(const TensorvetAttribute* options, size_t num_options,
                          const char** message);
} TensorvetPlugin;

/* The one symbol that a plug-in exports. The result lives as long as the library is loaded. */
TENSORVET_EXPORT const TensorvetPlugin* tensorvet_plugin(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif /* TENSORVET_PLUGIN_H */
