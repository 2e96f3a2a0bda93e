/* Plain kernels for the operations of ops.json, in float32 arithmetic. Tests and the benchmark
 * plant faults in copies of this file. */
#include <math.h>
#include <string.h>
#include <tensorvet/plugin.h>

typedef const DLTensor* Tensor;
typedef const TensorvetCall* Call;

/* The element that comes `flat`-th in row-major order. The first axis has no end here, so an index
 * past the tensor is an address past it. */
static char* address(Tensor t, int64_t flat) {
  int64_t at = t->strides ? 0 : flat;
  for (int axis = t->ndim - 1; t->strides && axis >= 0; --axis) {
    const int64_t index = axis == 0 ? flat : flat % t->shape[axis];
    at += index * t->strides[axis];
    flat = axis == 0 ? 0 : flat / t->shape[axis];
  }
  return (char*)t->data + t->byte_offset + at * (t->dtype.bits / 8);
}

static float get(Tensor t, int64_t flat) {
  const char* const at = address(t, flat);
  if (t->dtype.bits == 32) return *(const float*)at;
  if (t->dtype.code == kDLFloat) return (float)*(const _Float16*)at;
  const uint32_t bits = (uint32_t)*(const uint16_t*)at << 16;
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static void put(Tensor t, int64_t flat, float value) {
  char* const at = address(t, flat);
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  if (t->dtype.bits == 32) {
    *(float*)at = value;
  } else if (t->dtype.code == kDLFloat) {
    *(_Float16*)at = (_Float16)value;
  } else {
    *(uint16_t*)at = isnan(value) ? 0x7FC0 : (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  }
}

static int64_t get_index(Tensor t, int64_t flat) {
  const char* const at = address(t, flat);
  return t->dtype.bits == 32 ? *(const int32_t*)at : *(const int64_t*)at;
}

static int is_real(Tensor t, int rank) {
  const DLDataType type = t->dtype;
  return t->ndim == rank && (type.code == kDLBfloat || (type.code == kDLFloat && type.bits <= 32));
}

static int is_index(Tensor t, int64_t below) {
  if (t->ndim != 1 || t->dtype.code != kDLInt || t->dtype.bits < 32) return 0;
  for (int64_t i = 0; i < t->shape[0]; ++i) {
    if (get_index(t, i) < 0 || get_index(t, i) >= below) return 0;
  }
  return 1;
}

static size_t attribute(Call call, const char* name) {
  size_t i = 0;
  while (strcmp(call->attributes[i].name, name) != 0) ++i;
  return i;
}

static int64_t integer(Call call, const char* name) {
  return call->attributes[attribute(call, name)].integer;
}

static const double* numbers(Call call, const char* name) {
  return call->numbers[attribute(call, name)].values;
}

static Tensor output(Call call, int rank, int64_t a, int64_t b, int64_t c) {
  const int64_t shape[] = {a, b, c};
  return call->allocate_output(call, call->inputs[0].dtype, rank, shape);
}

static int softmax(Call call, Tensor x) {
  if (!is_real(x, 2)) return 0;
  const int64_t rows = x->shape[0], columns = x->shape[1];
  Tensor y = output(call, 2, rows, columns, 0);
  /* mutants of softmax */
  for (int64_t r = 0; r < rows; ++r) {
    float top = -INFINITY, sum = 0;
    for (int64_t c = 0; c < columns; ++c) top = fmaxf(top, get(x, r * columns + c));
    for (int64_t c = 0; c < columns; ++c) sum += expf(get(x, r * columns + c) - top);
    for (int64_t c = 0; c < columns; ++c) {
      put(y, r * columns + c, expf(get(x, r * columns + c) - top) / sum);
    }
  }
  return 1;
}

static int layer_norm(Call call, Tensor x) {
  Tensor weight = x + 1, bias = x + 2;
  if (!is_real(x, 2) || !is_real(weight, 1) || !is_real(bias, 1)) return 0;
  const int64_t rows = x->shape[0], columns = x->shape[1];
  if (weight->shape[0] != columns || bias->shape[0] != columns) return 0;
  const float eps = (float)*numbers(call, "eps");
  Tensor y = output(call, 2, rows, columns, 0);
  /* mutants of layer_norm */
  for (int64_t r = 0; r < rows; ++r) {
    float mean = 0, variance = 0;
    for (int64_t c = 0; c < columns; ++c) mean += get(x, r * columns + c);
    mean = mean / (float)columns;
    for (int64_t c = 0; c < columns; ++c) {
      const float centred = get(x, r * columns + c) - mean;
      variance += centred * centred;
    }
    const float scale = 1 / sqrtf(variance / (float)columns + eps);
    for (int64_t c = 0; c < columns; ++c) {
      const float normal = (get(x, r * columns + c) - mean) * scale;
      put(y, r * columns + c, normal * get(weight, c) + get(bias, c));
    }
  }
  return 1;
}

static int row_sum(Call call, Tensor x) {
  if (!is_real(x, 2)) return 0;
  const int64_t rows = x->shape[0], columns = x->shape[1], squares = integer(call, "squares");
  Tensor y = output(call, 1, rows, 0, 0);
  /* mutants of row_sum */
  for (int64_t r = 0; r < rows; ++r) {
    float total = 0;
    for (int64_t start = 0; start < columns; start += 1024) {
      const int64_t end = start + 1024 < columns ? start + 1024 : columns;
      for (int64_t c = start; c < end; ++c) {
        const float term = get(x, r * columns + c);
        total += squares ? term * term : term;
      }
    }
    put(y, r, total);
  }
  return 1;
}

static int row_max(Call call, Tensor x) {
  if (!is_real(x, 2) || x->shape[1] == 0) return 0;
  const int64_t rows = x->shape[0], columns = x->shape[1];
  Tensor value = output(call, 1, rows, 0, 0);
  int64_t* const index = call->allocate_output(call, (DLDataType){kDLInt, 64, 1}, 1, &rows)->data;
  /* mutants of row_max */
  for (int64_t r = 0; r < rows; ++r) {
    int64_t best = 0;
    for (int64_t c = 1; c < columns; ++c) {
      if (get(x, r * columns + c) > get(x, r * columns + best)) best = c;
    }
    put(value, r, get(x, r * columns + best));
    index[r] = best;
  }
  return 1;
}

static int matmul(Call call, Tensor a) {
  Tensor b = a + 1;
  if (!is_real(a, 2) || !is_real(b, 2) || a->shape[1] != b->shape[0]) return 0;
  const int64_t rows = a->shape[0], depth = a->shape[1], columns = b->shape[1];
  Tensor y = output(call, 2, rows, columns, 0);
  /* mutants of matmul */
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; ++c) {
      float sum = 0;
      for (int64_t k = depth - 1; k >= 0; --k)
        sum += get(a, r * depth + k) * get(b, k * columns + c);
      put(y, r * columns + c, sum);
    }
  }
  return 1;
}

static int conv1d(Call call, Tensor x) {
  Tensor w = x + 1;
  if (!is_real(x, 3) || !is_real(w, 3) || x->shape[1] != w->shape[1]) return 0;
  const int64_t batch = x->shape[0], channels = x->shape[1], width = x->shape[2];
  const int64_t filters = w->shape[0], taps = w->shape[2];
  const int64_t stride = integer(call, "stride"), pad = integer(call, "pad");
  if (taps > width) return 0;
  const int64_t points = (width + 2 * pad - taps) / stride + 1;
  Tensor y = output(call, 3, batch, filters, points);
  /* mutants of conv1d */
  for (int64_t i = 0; i < batch * filters * points; ++i) {
    const int64_t image = i / points / filters, filter = i / points % filters;
    float sum = 0;
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t t = 0; t < taps; ++t) {
        const int64_t at = i % points * stride + t - pad;
        if (at < 0 || at >= width) continue;
        sum += get(x, (image * channels + c) * width + at) *
               get(w, (filter * channels + c) * taps + t);
      }
    }
    put(y, i, sum);
  }
  return 1;
}

static int embed(Call call, Tensor table) {
  Tensor index = table + 1;
  if (!is_real(table, 2) || !is_index(index, table->shape[0])) return 0;
  const int64_t rows = index->shape[0], columns = table->shape[1];
  const double* const scales = numbers(call, "scales");
  Tensor y = output(call, 2, rows, columns, 0);
  /* mutants of embed */
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; ++c) {
      const float scale = (float)scales[c >= columns / 2];
      put(y, r * columns + c, get(table, get_index(index, r) * columns + c) * scale);
    }
  }
  return 1;
}

static int scatter_add(Call call, Tensor table) {
  (void)call;
  Tensor index = table + 1, updates = table + 2;
  if (!is_real(table, 2) || !is_real(updates, 2) || !is_index(index, table->shape[0])) return 0;
  const int64_t rows = index->shape[0], columns = table->shape[1];
  if (updates->shape[0] != rows || updates->shape[1] != columns) return 0;
  /* mutants of scatter_add */
  for (int64_t target = 0; target < table->shape[0]; ++target) {
    for (int64_t c = 0; c < columns; ++c) {
      float sum = get(table, target * columns + c);
      for (int64_t r = 0; r < rows; ++r) {
        if (get_index(index, r) == target) sum += get(updates, r * columns + c);
      }
      put(table, target * columns + c, sum);
    }
  }
  return 1;
}

enum { kMaxHeadWidth = 256 };

/* In one pass over the keys, which rescales what it has so far at each new maximum. */
static int attention(Call call, Tensor q) {
  Tensor k = q + 1, v = q + 2;
  if (!is_real(q, 3) || !is_real(k, 3) || !is_real(v, 3)) return 0;
  const int64_t heads = q->shape[0], queries = q->shape[1], width = q->shape[2], keys = k->shape[1];
  if (k->shape[0] != heads || k->shape[2] != width || width > kMaxHeadWidth) return 0;
  if (memcmp(k->shape, v->shape, 3 * sizeof(int64_t)) != 0) return 0;
  const int64_t causal = integer(call, "causal");
  Tensor y = output(call, 3, heads, queries, width);
  /* mutants of attention */
  for (int64_t row = 0; row < heads * queries; ++row) {
    float top = -INFINITY, sum = 0, mixed[kMaxHeadWidth] = {0};
    for (int64_t key = 0; key < keys && !(causal && key > row % queries); ++key) {
      const int64_t first = (row / queries * keys + key) * width;
      float score = 0;
      for (int64_t c = 0; c < width; ++c) score += get(q, row * width + c) * get(k, first + c);
      score = score / sqrtf((float)width);
      const float new_top = fmaxf(top, score);
      const float rescale = expf(top - new_top), weight = expf(score - new_top);
      for (int64_t c = 0; c < width; ++c)
        mixed[c] = mixed[c] * rescale + weight * get(v, first + c);
      sum = sum * rescale + weight;
      top = new_top;
    }
    for (int64_t c = 0; c < width; ++c) put(y, row * width + c, mixed[c] / sum);
  }
  return 1;
}

static int gated_gelu(Call call, Tensor x) {
  if (!is_real(x, 2) || x->shape[1] % 2 != 0) return 0;
  const int64_t rows = x->shape[0], columns = x->shape[1] / 2;
  Tensor y = output(call, 2, rows, columns, 0);
  /* mutants of gated_gelu */
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; ++c) {
      const float gate = get(x, 2 * r * columns + c), up = get(x, (2 * r + 1) * columns + c);
      const float inner = 0.79788456F * (gate + 0.044715F * gate * gate * gate);
      put(y, r * columns + c, 0.5F * gate * (1 + tanhf(inner)) * up);
    }
  }
  return 1;
}

static TensorvetStatus run(Call call) {
  static const struct {
    const char* name;
    int (*kernel)(Call, Tensor);
  } kKernels[] = {{"softmax", softmax},      {"layer_norm", layer_norm},   {"row_sum", row_sum},
                  {"row_max", row_max},      {"matmul", matmul},           {"conv1d", conv1d},
                  {"embed", embed},          {"scatter_add", scatter_add}, {"attention", attention},
                  {"gated_gelu", gated_gelu}};
  for (size_t i = 0; i < sizeof kKernels / sizeof *kKernels; ++i) {
    if (strcmp(call->op, kKernels[i].name) != 0) continue;
    return kKernels[i].kernel(call, call->inputs) ? TENSORVET_OK : TENSORVET_REJECTED;
  }
  return TENSORVET_UNSUPPORTED;
}

const TensorvetPlugin* tensorvet_plugin(void) {
  static const TensorvetPlugin plugin = {TENSORVET_ABI_VERSION, sizeof plugin, "kernels",
                                         .call = run};
  return &plugin;
}
