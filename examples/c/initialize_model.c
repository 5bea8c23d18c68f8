/* Initializes GPT-2 small by parameter name, takes one SGD step, and prints a checksum that is the
 * same on every processor, thread count and GPU. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "c_api.h"

enum { kLayers = 12, kWidth = 768, kMaxParameters = 160 };

typedef struct {
  NDFDevice device;
  int count;
  char name_text[kMaxParameters][32];
  const char* names[kMaxParameters];
  NDArrayHandle weights[kMaxParameters];
} Model;

static void Check(int status) {
  if (status == 0) return;
  fprintf(stderr, "%s\n", MXGetLastError());
  exit(EXIT_FAILURE);
}

static NDFOpHandle Op(const char* name) {
  NDFOpHandle op = NULL;
  Check(NDFGetOp(name, &op));
  return op;
}

static NDFValue Float(double x) { return (NDFValue){.kind = NDF_VALUE_FLOAT, .as.real = x}; }
static NDFValue Array(NDArrayHandle x) {
  return (NDFValue){.kind = NDF_VALUE_ARRAY, .as.array = x};
}

/* A vector has no columns. */
static void Add(Model* model, const char* prefix, const char* name, int64_t rows, int64_t columns) {
  const int i = model->count++;
  snprintf(model->name_text[i], sizeof model->name_text[i], "%s%s", prefix, name);
  model->names[i] = model->name_text[i];
  Check(NDFArrayCreate((int64_t[]){rows, columns}, columns == 0 ? 1 : 2, NDF_FLOAT32, model->device,
                       &model->weights[i]));
}

static void AddGpt2(Model* model) {
  const int64_t width = kWidth;
  Add(model, "", "wte.weight", 50257, width);
  Add(model, "", "wpe.weight", 1024, width);
  for (int layer = 0; layer < kLayers; ++layer) {
    char prefix[8];
    snprintf(prefix, sizeof prefix, "h.%d.", layer);
    Add(model, prefix, "ln_1.weight", width, 0);
    Add(model, prefix, "ln_1.bias", width, 0);
    Add(model, prefix, "attn.c_attn.weight", width, 3 * width);
    Add(model, prefix, "attn.c_attn.bias", 3 * width, 0);
    Add(model, prefix, "attn.c_proj.weight", width, width);
    Add(model, prefix, "attn.c_proj.bias", width, 0);
    Add(model, prefix, "ln_2.weight", width, 0);
    Add(model, prefix, "ln_2.bias", width, 0);
    Add(model, prefix, "mlp.c_fc.weight", width, 4 * width);
    Add(model, prefix, "mlp.c_fc.bias", 4 * width, 0);
    Add(model, prefix, "mlp.c_proj.weight", 4 * width, width);
    Add(model, prefix, "mlp.c_proj.bias", width, 0);
  }
  Add(model, "", "ln_f.weight", width, 0);
  Add(model, "", "ln_f.bias", width, 0);
}

/* Weights are normal, biases are zeros by the built-in rules, and a layer norm's gain is ones. */
static void Initialize(const Model* model) {
  NDFInitRulesHandle rules = NULL;
  Check(NDFInitRulesCreate(Op("init.normal"), (NDFValue[]){Float(0), Float(0.02)}, 2, &rules));
  Check(NDFInitRulesAdd(rules, "*ln_?.weight", Op("init.ones"), NULL, 0));
  Check(NDFInitRulesApply(rules, model->count, model->names, model->weights, NULL, NULL));
  Check(NDFInitRulesFree(rules));
}

static void Step(NDArrayHandle weight) {
  const NDFValue rate = Float(0.1);
  const NDFValue momentum = Float(0.9);
  NDArrayHandle state = NULL;
  Check(NDFOpInvoke(Op("optim.sgd_state"), (NDFValue[]){Array(weight), momentum}, 2, &state));

  /* The weight is its own gradient for the loss |w|^2 / 2. */
  const NDFValue args[] = {Array(weight), Array(weight), Array(state), rate, momentum};
  Check(NDFOpInvoke(Op("optim.sgd"), args, 5, NULL));
  Check(MXNDArrayFree(state));
}

/* FNV-1a over the bits of each value. */
static uint64_t AddToChecksum(uint64_t checksum, NDArrayHandle array, int64_t size) {
  uint32_t* bits = malloc(size * sizeof *bits);
  Check(MXNDArraySyncCopyToCPU(array, bits, size));
  for (int64_t i = 0; i < size; ++i) checksum = (checksum ^ bits[i]) * 0x100000001b3;
  free(bits);
  return checksum;
}

int main(void) {
  int gpus = 0;
  Check(MXGetGPUCount(&gpus));
  Model model = {.device = {gpus > 0 ? NDF_CUDA : NDF_CPU, 0}};
  AddGpt2(&model);

  Check(MXRandomSeed(42));
  Initialize(&model);

  int64_t values = 0;
  uint64_t checksum = 0xcbf29ce484222325;
  for (int i = 0; i < model.count; ++i) {
    Step(model.weights[i]);
    NDFArrayInfo info;
    Check(NDFArrayGetInfo(model.weights[i], &info));
    values += info.size;
    checksum = AddToChecksum(checksum, model.weights[i], info.size);
    Check(MXNDArrayFree(model.weights[i]));
  }
  printf("%d parameters, %" PRId64 " values, checksum %016" PRIx64 "\n", model.count, values,
         checksum);
  return EXIT_SUCCESS;
}
