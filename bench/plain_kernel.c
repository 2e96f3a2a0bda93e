/* A plain and correct GridSample. bench/mutants.py changes one token at a time between the marks.
 */
#include <math.h>
#include <string.h>
#include <tensorvet/plugin.h>

typedef enum { kLinear, kNearest, kCubic } Mode;
typedef enum { kZeros, kBorder, kReflection } Padding;

typedef struct {
  int64_t batch, channels, height, width, rows, columns;
  Mode mode;
  Padding padding;
  int align;
} Shape;

/* mutants: begin */
static double unnormalize(double g, int64_t size, int align) {
  if (align) return (g + 1) / 2 * (double)(size - 1);
  return ((g + 1) * (double)size - 1) / 2;
}

static double reflect(double p, double low, double high) {
  const double span = high - low;
  if (span <= 0) return 0;
  const double folded = fmod(fabs(p - low), 2 * span);
  return folded > span ? high - (folded - span) : low + folded;
}

static double pad(const Shape* s, double p, int64_t size) {
  const double last = (double)(size - 1);
  if (s->padding == kZeros) return p;
  if (s->padding == kReflection) {
    p = s->align ? reflect(p, 0, last) : reflect(p, -0.5, last + 0.5);
  }
  return fmin(fmax(p, 0), last);
}

static double pixel(const Shape* s, const float* plane, double y, double x) {
  if (!(y >= 0 && y < (double)s->height)) return 0;
  if (!(x >= 0 && x < (double)s->width)) return 0;
  return plane[(int64_t)y * s->width + (int64_t)x];
}

static double linear(const Shape* s, const float* plane, double y, double x) {
  const double top = floor(y);
  const double left = floor(x);
  const double v = y - top;
  const double u = x - left;
  const double upper = (1 - u) * pixel(s, plane, top, left) + u * pixel(s, plane, top, left + 1);
  const double lower =
      (1 - u) * pixel(s, plane, top + 1, left) + u * pixel(s, plane, top + 1, left + 1);
  return (1 - v) * upper + v * lower;
}

static double weight(double distance) {
  const double a = -0.75;
  const double d = fabs(distance);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

static double cubic(const Shape* s, const float* plane, double y, double x) {
  double sum = 0;
  for (int i = -1; i < 3; ++i) {
    for (int j = -1; j < 3; ++j) {
      const double row = pad(s, floor(y) + i, s->height);
      const double column = pad(s, floor(x) + j, s->width);
      sum += weight(y - floor(y) - i) * weight(x - floor(x) - j) * pixel(s, plane, row, column);
    }
  }
  return sum;
}

static double sample(const Shape* s, const float* plane, const float* point) {
  double x = unnormalize(point[0], s->width, s->align);
  double y = unnormalize(point[1], s->height, s->align);
  if (s->mode == kCubic) return cubic(s, plane, y, x);
  x = pad(s, x, s->width);
  y = pad(s, y, s->height);
  if (s->mode == kNearest) return pixel(s, plane, rint(y), rint(x));
  return linear(s, plane, y, x);
}

static void grid_sample(const Shape* s, const float* x, const float* grid, float* y) {
  const int64_t points = s->rows * s->columns;
  for (int64_t n = 0; n < s->batch; ++n) {
    for (int64_t c = 0; c < s->channels; ++c) {
      const int64_t image = n * s->channels + c;
      const float* plane = x + image * s->height * s->width;
      for (int64_t p = 0; p < points; ++p) {
        y[image * points + p] = (float)sample(s, plane, grid + 2 * (n * points + p));
      }
    }
  }
}
/* mutants: end */

static float* data_of(const DLTensor* t) { return (float*)((char*)t->data + t->byte_offset); }

static TensorvetStatus call(const TensorvetCall* c) {
  if (strcmp(c->op, "grid_sample") != 0) return TENSORVET_UNSUPPORTED;
  const DLTensor* x = &c->inputs[0];
  const DLTensor* grid = &c->inputs[1];
  Shape s = {x->shape[0], x->shape[1],    x->shape[2],
             x->shape[3], grid->shape[1], grid->shape[2],
             kLinear,     kZeros,         0};
  for (size_t i = 0; i < c->num_attributes; ++i) {
    const TensorvetAttribute* a = &c->attributes[i];
    if (strcmp(a->name, "align_corners") == 0) s.align = a->integer != 0;
    if (!a->text) continue;
    if (strcmp(a->text, "nearest") == 0) s.mode = kNearest;
    if (strstr(a->text, "cubic")) s.mode = kCubic;
    if (strcmp(a->text, "border") == 0) s.padding = kBorder;
    if (strcmp(a->text, "reflection") == 0) s.padding = kReflection;
  }
  const int64_t shape[] = {s.batch, s.channels, s.rows, s.columns};
  const DLTensor* y = c->allocate_output(c, x->dtype, 4, shape);
  if (!y) return TENSORVET_INTERNAL_ERROR;
  if (s.batch != 0 && s.channels != 0 && s.rows != 0 && s.columns != 0) {
    grid_sample(&s, data_of(x), data_of(grid), data_of(y));
  }
  return TENSORVET_OK;
}

const TensorvetPlugin* tensorvet_plugin(void) {
  static const TensorvetSupport supports[] = {
      {"grid_sample", "dtype", "float32"}, {"grid_sample", "grid_dtype", "float32"},
      {"grid_sample", "rank", "4"},        {"grid_sample", "layout", "nchw"},
      {"grid_sample", "strided", "no"},    {"grid_sample", "valid", "yes"}};
  static const TensorvetPlugin plugin = {.abi_version = TENSORVET_ABI_VERSION,
                                         .size = sizeof plugin,
                                         .name = "plain",
                                         .call = call,
                                         .supports = supports,
                                         .num_supports = sizeof supports / sizeof *supports};
  return &plugin;
}
