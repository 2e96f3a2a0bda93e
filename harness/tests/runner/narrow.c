/* A right GridSample for dense float32 images with zero padding, until `--option fault=A,B` plants
 * faults. Those under planted() depend on the case alone, many on sizes that no feature names.
 * Those under habit() depend on the process or the clock. */
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tensorvet/plugin.h>
#include <unistd.h>

static char chosen[512];
static char marker[4096];
static long calls;
static int is_warm;

static int planted(const char* name) {
  const char* const at = strstr(chosen, name);
  return at && at[-1] == ',' && at[strlen(name)] == ',';
}

static int habit(const char* name) { return planted(name); }

/* True once, however many processes ask. */
static int first_time(void) { return open(marker, O_CREAT | O_EXCL | O_WRONLY, 0600) >= 0; }

static void never_return(void) {
  fputs("hanging now\n", stderr);
  for (;;) pause();
}

typedef struct {
  int64_t batch, channels, height, width, rows, columns;
  int nearest, align;
} Problem;

static double position(const Problem* p, float coordinate, int64_t extent) {
  const int align = p->align && !planted("never-aligned");
  const double half = ((double)coordinate + 1) / 2;
  return align ? half * (double)(extent - 1) : half * (double)extent - 0.5;
}

static double tap(const Problem* p, const float* image, double y, double x) {
  const int64_t right = p->width - !planted("reads-past-row");
  const int64_t top = planted("reads-above-image") ? -1 : 0;
  if (!(y >= (double)top && y < (double)p->height && x >= 0 && x <= (double)right)) return 0;
  return image[(int64_t)y * p->width + (int64_t)x];
}

static double blend(const Problem* p, const float* image, double y, double x) {
  if (p->nearest && planted("ties-up")) return tap(p, image, floor(y + 0.5), floor(x + 0.5));
  if (p->nearest) return tap(p, image, rint(y), rint(x));
  const double y0 = floor(y);
  const double x0 = floor(x);
  const double down = planted("vertical-weights-swapped") ? 1 - (y - y0) : y - y0;
  const double upper =
      (1 - (x - x0)) * tap(p, image, y0, x0) + (x - x0) * tap(p, image, y0, x0 + 1);
  const double lower =
      (1 - (x - x0)) * tap(p, image, y0 + 1, x0) + (x - x0) * tap(p, image, y0 + 1, x0 + 1);
  return (1 - down) * upper + down * lower;
}

static double spoil(const Problem* p, double value, const float* point) {
  if (planted("width-5") && p->width == 5) value += 1;
  if (planted("width-7") && p->width == 7) value += 1;
  if (planted("height-3") && p->height == 3) value += 1;
  if (planted("tall") && p->height >= 6) value *= 2;
  if (planted("channels-3") && p->channels == 3) value = -value;
  if (planted("one-channel") && p->channels == 1) value += 0.5;
  if (planted("batch-2") && p->batch == 2) value += 1;
  if (planted("three-columns") && p->columns == 3) value -= 1;
  if (planted("aligned-even-width") && p->align && p->width % 2 == 0) value += 1;
  if (planted("very-far") && fabsf(point[0]) > 1e9F && isfinite(point[0])) value += 5;
  if (planted("less-far") && fabsf(point[0]) > 1e7F && fabsf(point[0]) <= 1e9F) value += 7;
  if (habit("wrong-once") && calls >= 200 && first_time()) value += 1;
  if (habit("wrong-from-third-call") && calls > 2) value += 1;
  if (habit("needs-warm-up") && p->nearest && !is_warm) value += 1;
  is_warm |= !p->nearest && p->channels >= 64;
  if (planted("left-of-image") && point[0] < -1) value += 1;
  return planted("all-zero") ? 0 : value;
}

static void upset(const Problem* p) {
  if (habit("dawdles") && calls % 50 == 0) usleep(20000);
  if (planted("abort-height-4") && p->height == 4) abort();
  if (planted("abort-channels-2") && p->channels == 2) abort();
  if (planted("segfault-height-7") && p->height == 7) *(volatile int*)(uintptr_t)8 = 1;
  if (planted("hang-width-4") && p->width == 4) never_return();
  if (planted("hang-height-5") && p->height == 5) never_return();
}

static void leave_litter(void) {
  char name[64];
  snprintf(name, sizeof name, "/__KMP_REGISTERED_LIB_%d_%u", getpid(), getuid());
  close(shm_open(name, O_CREAT | O_RDWR, 0600));
  FILE* const list = fopen(marker, "a");
  fprintf(list, "/dev/shm%s\n", name);
  const pid_t child = fork();
  if (child == 0) {
    setsid();
    for (;;) pause();
  }
  fprintf(list, "/proc/%d\n", child);
  fclose(list);
}

static void act_on_habits(void) {
  if (habit("hangs-once") && calls == 40 && first_time()) never_return();
  if (habit("hangs-late") && access(marker, F_OK) == 0) never_return();
  if (habit("slow-start") && calls == 1) usleep(1200000);
  if (habit("slow-once") && calls == 40 && first_time()) usleep(400000);
  if (habit("pauses") && calls == 40 && first_time()) raise(SIGSTOP);
  if (habit("terminates-itself") && calls == 40) raise(SIGTERM);
  if (habit("litters") && calls == 1) leave_litter();
  if (habit("busy") && calls == 100) fputs("well under way\n", stderr);
}

static TensorvetStatus grid_sample(const TensorvetCall* call) {
  const DLTensor* const x = &call->inputs[0];
  const DLTensor* const grid = &call->inputs[1];
  Problem p = {x->shape[0], x->shape[1], x->shape[2], x->shape[3], grid->shape[1], grid->shape[2]};
  for (size_t i = 0; i < call->num_attributes; ++i) {
    const TensorvetAttribute* const given = &call->attributes[i];
    if (strcmp(given->name, "mode") == 0) p.nearest = strcmp(given->text, "nearest") == 0;
    if (strcmp(given->name, "align_corners") == 0) p.align = given->integer != 0;
  }
  ++calls;
  if (habit("gives-up") && calls > 2) return TENSORVET_UNSUPPORTED;
  if (habit("gives-up-on-nearest") && calls > 60 && p.nearest) return TENSORVET_UNSUPPORTED;
  if (habit("never-nearest") && p.nearest) return TENSORVET_UNSUPPORTED;
  act_on_habits();
  upset(&p);
  if (planted("refuses-two-rows") && p.rows == 2) {
    call->set_error(call, TENSORVET_ERROR_UNSPECIFIED, "not two rows");
    return TENSORVET_REJECTED;
  }

  const int64_t shape[] = {p.batch, p.channels, p.rows, p.columns};
  if (habit("allocates-twice")) call->allocate_output(call, x->dtype, 4, shape);
  DLTensor* const y = call->allocate_output(call, x->dtype, 4, shape);
  if (!y) return TENSORVET_INTERNAL_ERROR;
  static float own_buffer[1];
  if (habit("moves-output-to-device")) y->device.device_type = kDLCUDA;
  if (habit("changes-input-rank")) ((DLTensor*)x)->ndim = 3;
  if (habit("error-and-ok")) call->set_error(call, TENSORVET_ERROR_SHAPE, "it went wrong");
  if (habit("replaces-output")) {
    y->data = own_buffer;
    return TENSORVET_OK;
  }

  const float* const pixels = (const float*)((const char*)x->data + x->byte_offset);
  const float* const points = (const float*)((const char*)grid->data + grid->byte_offset);
  const int64_t count = p.rows * p.columns;
  float* out = y->data;
  for (int64_t image = 0; image < p.batch * p.channels; ++image) {
    for (int64_t i = 0; i < count; ++i, ++out) {
      const int64_t entry = planted("first-grid-for-all") ? 0 : image / p.channels;
      const float* const point = points + 2 * (entry * count + i);
      const double value = blend(&p, pixels + image * p.height * p.width,
                                 position(&p, point[1], p.height), position(&p, point[0], p.width));
      if (!(planted("last-of-many-unwritten") && count > 4 && i == count - 1)) {
        *out = (float)spoil(&p, value, point);
      }
    }
  }
  return TENSORVET_OK;
}

static TensorvetStatus run(const TensorvetCall* call) {
  return strcmp(call->op, "grid_sample") == 0 ? grid_sample(call) : TENSORVET_UNSUPPORTED;
}

static TensorvetStatus configure(const TensorvetAttribute* options, size_t count,
                                 const char** message) {
  (void)message;
  for (const TensorvetAttribute* option = options; option < options + count; ++option) {
    if (strcmp(option->name, "fault") == 0) snprintf(chosen, sizeof chosen, ",%s,", option->text);
    if (strcmp(option->name, "marker") == 0) snprintf(marker, sizeof marker, "%s", option->text);
  }
  return TENSORVET_OK;
}

const TensorvetPlugin* tensorvet_plugin(void) {
  static const TensorvetSupport limits[] = {{"grid_sample", "valid", "yes"},
                                            {"grid_sample", "strided", "no"},
                                            {"grid_sample", "rank", "4"},
                                            {"grid_sample", "layout", "nchw"},
                                            {"grid_sample", "dtype", "float32"},
                                            {"grid_sample", "grid_dtype", "float32"},
                                            {"grid_sample", "mode", "linear,nearest"},
                                            {"grid_sample", "padding_mode", "zeros"}};
  static const TensorvetPlugin plugin = {.abi_version = TENSORVET_ABI_VERSION,
                                         .size = sizeof plugin,
                                         .name = "narrow",
                                         .call = run,
                                         .supports = limits,
                                         .num_supports = sizeof limits / sizeof *limits,
                                         .open = configure};
  return &plugin;
}
