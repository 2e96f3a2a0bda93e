/* A right import and export of float32 vectors, by way of memory of its own.
 *
 * `--option fault=NAME` plants a fault in a line that ends in a comment with that name, and
 * `--option habit=NAME` makes it do something harmless that could be taken for one. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tensorvet/plugin.h>
#include <unistd.h>

static char chosen[256];
static volatile float sink;
static void* volatile lost;
static sigjmp_buf resume;

static int planted(const char* name) { return strcmp(chosen, name) == 0; }
static int has_habit(const char* name) { return strcmp(chosen, name) == 0; }

static float* allocate(size_t count) {
  void* block = NULL;
  if (!strstr(chosen, "aligned-")) return malloc(count * sizeof(float));   /* allocates */
  return posix_memalign(&block, 64, count * sizeof(float)) ? NULL : block; /* allocates */
}

static void recover(int number) { siglongjmp(resume, number); }

static void misuse(volatile float* block, size_t count) {
  static volatile float* kept;
  if (planted("writes-past")) block[count] = 1;        /* writes-past */
  if (planted("aligned-past")) block[count] = 1;       /* aligned-past */
  if (planted("aligned-adds-past")) block[count] += 1; /* aligned-adds-past */
  if (planted("writes-before")) block[-1] = 1;         /* writes-before */
  if (planted("reads-before")) sink = block[-1];       /* reads-before */
  if (planted("reads-far")) sink = block[50000];       /* reads-far */
  if (planted("writes-past-kept") && !kept) kept = allocate(3);
  if (planted("writes-past-kept")) kept[3] = 1; /* writes-past-kept */
  if (planted("recovers")) {
    signal(SIGSEGV, recover);
    if (!sigsetjmp(resume, 1)) sink = block[count + 4]; /* recovers */
  }
}

static void release(float* volatile block) {
  if (planted("frees-inside")) free(block + 1); /* frees-inside */
  if (!planted("leaks")) free(block);
  if (planted("frees-twice")) free(block);                    /* frees-twice */
  if (planted("reads-freed")) sink = *(volatile float*)block; /* reads-freed */
}

static void* churn(void* given) {
  free(given);
  for (size_t size = 0; size < 40; ++size) lost = realloc(calloc(size, 1), size + 9), free(lost);
  return malloc(5);
}

static void open_page(int number, siginfo_t* info, void* context) {
  (void)number, (void)context;
  mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

/* Many blocks, all in use at once. */
static void hoard(size_t count, size_t step) {
  char** const all = (char**)malloc(count * sizeof *all);
  for (size_t i = 0; i < count; ++i) *(all[i] = malloc(1 + i * step)) = 1;
  for (size_t i = 0; i < count; ++i) free(all[i]);
  free((void*)all);
}

static void indulge(void) {
  static void* ring[3000];
  static size_t calls;
  ++calls;
  if (has_habit("keeps-the-latest")) {
    free(ring[calls % 3000]);
    ring[calls % 3000] = malloc(8);
  }
  if (has_habit("fills-a-pool") && calls < 3000) ring[calls] = malloc(8);
  if (has_habit("hoards") && calls < 3) hoard(40000, 0), hoard(9000, 1), hoard(3, 1 << 30);
  if (has_habit("forks") && calls < 3) {
    const pid_t child = fork();
    if (child == 0) _exit(churn(malloc(3)) == NULL);
    waitpid(child, NULL, 0);
  }
  if (has_habit("has-threads")) {
    pthread_t thread;
    void* result = NULL;
    pthread_create(&thread, NULL, churn, malloc(3));
    pthread_join(thread, &result);
    free(result);
  }
  if (has_habit("pages-on-demand")) {
    const struct sigaction action = {.sa_sigaction = open_page, .sa_flags = SA_SIGINFO};
    struct sigaction before;
    volatile char* const page = aligned_alloc((size_t)getpagesize(), (size_t)getpagesize());
    sigaction(SIGSEGV, &action, &before);
    mprotect((char*)page, 1, PROT_NONE);
    *page = 1;
    sigaction(SIGSEGV, &before, NULL);
    free((char*)page);
  }
}

static void gather(const DLTensor* from, float* to, size_t count) {
  const float* const first = (const float*)((const char*)from->data + from->byte_offset);
  for (size_t i = 0; i < count; ++i)
    to[i] = first[(int64_t)i * (from->strides ? *from->strides : 1)];
}

static TensorvetStatus import(const TensorvetCall* call) {
  const DLTensor* const tensor = &call->inputs[0];
  const size_t count = (size_t)tensor->shape[0];
  const DLTensor* const output = call->allocate_output(call, tensor->dtype, 1, tensor->shape);
  if (!output) return TENSORVET_INTERNAL_ERROR;
  if (count == 0) return TENSORVET_OK;
  float* const block = allocate(count);
  gather(tensor, block, count - (size_t)planted("skips-one"));
  memcpy(output->data, block, count * sizeof *block);
  if (planted("uses-past")) *(float*)output->data += 0 * block[count]; /* uses-past */
  misuse(block, count);
  indulge();
  release(block);
  return TENSORVET_OK;
}

typedef struct {
  DLManagedTensorVersioned managed;
  int64_t extent, stride;
} Export;

static void delete_export(DLManagedTensorVersioned* managed) {
  if (!planted("deleter-leaks")) free(managed->dl_tensor.data);
  free(managed);
}

static TensorvetStatus export(const TensorvetCall* call) {
  const TensorvetExportRequest* const asked = call->export_request;
  const DLTensor* const in = &call->inputs[0];
  float* const values = allocate((size_t)in->shape[0]);
  if (asked->max_version.major < 1 || asked->copy == 0 || asked->device.device_type != kDLCPU) {
    if (!planted("refusal-leaks")) free(values);
    call->set_error(call, TENSORVET_ERROR_UNSPECIFIED, "it exports versioned copies on the CPU");
    return TENSORVET_REJECTED;
  }
  gather(in, values, (size_t)in->shape[0]);
  Export* const made = malloc(sizeof *made);
  *made = (Export){{{1, 3}, NULL, delete_export, DLPACK_FLAG_BITMASK_IS_COPIED}, in->shape[0], 1};
  made->managed.dl_tensor =
      (DLTensor){values, in->device, 1, in->dtype, &made->extent, &made->stride};
  call->hand_over(call, &made->managed, NULL);
  return TENSORVET_OK;
}

static TensorvetStatus run(const TensorvetCall* call) {
  if (strcmp(call->op, "from_dlpack") == 0) return import(call);
  return strcmp(call->op, "to_dlpack") == 0 ? export(call) : TENSORVET_UNSUPPORTED;
}

static TensorvetStatus configure(const TensorvetAttribute* options, size_t count,
                                 const char** message) {
  (void)message;
  if (count > 0) snprintf(chosen, sizeof chosen, "%s", options[0].text);
  return TENSORVET_OK;
}

/* For a test that loads this file as an ordinary library. */
TENSORVET_EXPORT void free_a_copy(const char* text) { free(lost = strdup(text)); }

const TensorvetPlugin* tensorvet_plugin(void) {
  static const TensorvetSupport limits[] = {{"from_dlpack", "rank", "1"},
                                            {"from_dlpack", "dtype", "float32"},
                                            {"from_dlpack", "ownership", "no"},
                                            {"to_dlpack", "rank", "1"},
                                            {"to_dlpack", "dtype", "float32"}};
  static const TensorvetPlugin plugin = {.abi_version = TENSORVET_ABI_VERSION,
                                         .size = sizeof plugin,
                                         .name = "own-heap",
                                         .call = run,
                                         .supports = limits,
                                         .num_supports = sizeof limits / sizeof *limits,
                                         .open = configure};
  return &plugin;
}
