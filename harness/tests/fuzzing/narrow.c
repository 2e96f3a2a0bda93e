/* A GridSample as one is written for a single model: float32, rank 4, one mode and one padding, and
 * float arithmetic. Options: mode, padding, strided (no or yes) and fault, a list of names. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <tensorvet/plugin.h>

static char mode[16] = "linear", padding[16] = "zeros", strided[16] = "no", faults[256];

static int on(const char* fault) { return strstr(faults, fault) != NULL; }

static float with_bits(float value, int bits) {
  int exponent = 0;
  const float fraction = frexpf(value, &exponent);
  return ldexpf(rintf(ldexpf(fraction, bits)), exponent - bits);
}

static int64_t stride(const DLTensor* t, int axis, int ignored) {
  if (t->strides && !ignored) return t->strides[axis];
  return axis == 3 ? 1 : t->shape[axis + 1] * stride(t, axis + 1, 1);
}

static const float* first(const DLTensor* t, int ignored) {
  return (const float*)((const char*)t->data + (ignored ? 0 : t->byte_offset));
}

static float position(float g, int64_t extent, int align) {
  const float n = (float)extent;
  if (on("half-coordinates")) g = with_bits(g, 11);
  float p = align ? (g + 1) / 2 * (n - 1) : ((g + 1) * n - 1) / 2;
  if (on("no-half-pixel") && !align) p += 0.5f;
  if (on("epsilon")) p += 1e-3f;
  if (on("half-positions")) p = with_bits(p, 11);
  if (on("bfloat-positions")) p = with_bits(p, 8);
  if (on("fixed-point")) p = rintf(p * 32) / 32;
  return fminf(fmaxf(p, -4), n + 3);
}

static float cubic(float d) {
  const float a = on("catmull-rom") ? -0.5f : on("a-0.6") ? -0.6f : -0.75f;
  if (on("b-spline")) return d < 1 ? (4 + d * d * (3 * d - 6)) / 6 : powf(2 - d, 3) / 6;
  return d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

/* Returns how many taps there are from `*base` on. */
static int taps(float p, int64_t* base, float* weights) {
  *base = (int64_t)(on("truncates") ? p : floorf(p));
  const float t = p - (float)*base;
  if (mode[0] == 'n' || on("as-nearest")) {
    if (!on("truncates")) *base = (int64_t)rintf(p);
    if (on("roundf")) *base = (int64_t)roundf(p);
    if (on("half-up")) *base = (int64_t)floorf(p + 0.5f);
    if (on("cast")) *base = (int64_t)(p + 0.5f);
    if (on("to-odd") && t == 0.5f) *base = (int64_t)floorf(p) | 1;
    weights[0] = 1;
    return 1;
  }
  if (mode[0] == 'l') {
    weights[0] = on("weights-swapped") ? t : 1 - t;
    weights[1] = 1 - weights[0];
    return 2;
  }
  for (int i = 0; i < 4; ++i) weights[i] = cubic(fabsf(t + 1 - (float)i));
  --*base;
  return 4;
}

/* -1 for the zero padding. */
static int64_t padded(int64_t i, int64_t n) {
  if (i >= 0 && i < n) return i;
  if (on("wraps")) return (i % n + n) % n;
  const int clamps = (padding[0] == 'b') != on("other-padding");
  if (clamps || (on("clamps-below") && i < 0)) return i < 0 ? 0 : n - 1;
  return -1;
}

static float sample(const DLTensor* x, const float* plane, float gx, float gy, int align) {
  const int64_t h = x->shape[2], w = x->shape[3];
  int64_t left = 0, top = 0;
  float across[4], down[4], sum = 0;
  const int count = taps(position(gx, on("extents-swapped") ? h : w, align), &left, across);
  taps(position(gy, on("extents-swapped") ? w : h, align || on("aligned-rows")), &top, down);
  for (int i = 0; i < count * count; ++i) {
    const int64_t row = padded(top + i / count, h), column = padded(left + i % count, w);
    if (row < 0 || column < 0) continue;
    sum += down[i / count] * across[i % count] *
           plane[row * stride(x, 2, on("dense-x")) + column * stride(x, 3, on("dense-x"))];
  }
  return on("zeros") ? 0 : sum + (float)((on("wide") && w == 5) || (on("tall") && h == 9));
}

static TensorvetStatus call(const TensorvetCall* c) {
  if (strcmp(c->op, "grid_sample") != 0) return TENSORVET_UNSUPPORTED;
  const DLTensor *x = &c->inputs[0], *grid = &c->inputs[1];
  const int64_t shape[] = {x->shape[0], x->shape[1], grid->shape[1], grid->shape[2]};
  int align = on("always-aligned");
  for (size_t i = 0; i < c->num_attributes && !on("never-aligned"); ++i) {
    if (strcmp(c->attributes[i].name, "align_corners") == 0) align |= c->attributes[i].integer != 0;
  }
  if (on("crashes") && x->shape[2] == 7) __builtin_trap();
  const DLTensor* output = c->allocate_output(c, x->dtype, 4, shape);
  if (!output) return TENSORVET_INTERNAL_ERROR;
  const int dense = on("dense-grid"), swapped = on("yx");
  const int64_t points = shape[2] * shape[3], step = stride(grid, 3, dense);
  for (int64_t i = 0; i < shape[0] * shape[1] * points; ++i) {
    const int64_t n = i / points / shape[1], channel = i / points % shape[1];
    const float* g = first(grid, on("grid-from-data")) + n * stride(grid, 0, dense) +
                     i % points / shape[3] * stride(grid, 1, dense) +
                     i % shape[3] * stride(grid, 2, dense);
    const float* plane = first(x, on("x-from-data")) + n * stride(x, 0, on("dense-x")) +
                         channel * stride(x, 1, on("dense-x"));
    ((float*)output->data)[i] = sample(x, plane, g[swapped * step], g[!swapped * step], align);
  }
  return TENSORVET_OK;
}

static TensorvetStatus start(const TensorvetAttribute* options, size_t count,
                             const char** message) {
  (void)message;
  for (size_t i = 0; i < count; ++i) {
    const char key = options[i].name[0];
    char* value = key == 'm' ? mode : key == 'p' ? padding : key == 's' ? strided : faults;
    snprintf(value, value == faults ? sizeof faults : sizeof mode, "%s", options[i].text);
  }
  return TENSORVET_OK;
}

const TensorvetPlugin* tensorvet_plugin(void) {
  static const TensorvetSupport supports[] = {
      {"grid_sample", "dtype", "float32"}, {"grid_sample", "grid_dtype", "float32"},
      {"grid_sample", "rank", "4"},        {"grid_sample", "layout", "nchw"},
      {"grid_sample", "mode", mode},       {"grid_sample", "padding_mode", padding},
      {"grid_sample", "strided", strided}, {"grid_sample", "valid", "yes"}};
  static const TensorvetPlugin plugin = {.abi_version = TENSORVET_ABI_VERSION,
                                         .size = sizeof plugin,
                                         .name = "narrow",
                                         .call = call,
                                         .supports = supports,
                                         .num_supports = sizeof supports / sizeof *supports,
                                         .open = start};
  return &plugin;
}
