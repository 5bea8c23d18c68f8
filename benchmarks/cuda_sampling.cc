// Times ndforge, cuRAND and cudaMemset on one GPU buffer, in turns and with events, and prints the
// median seconds as JSON. It runs on its own, or under sampling_cuda.py.
#include <cuda_runtime_api.h>
#include <curand.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "c_api.h"

namespace {

constexpr int64_t kSize = int64_t{1} << 28;
constexpr int kRounds = 15;
constexpr int kRepeats = 20;

void Check(int status) {
  if (status != 0) throw std::runtime_error(MXGetLastError());
}

void Check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void Check(curandStatus_t status) {
  if (status == CURAND_STATUS_SUCCESS) return;
  throw std::runtime_error(fmt::format("cuRAND failed with status {}", static_cast<int>(status)));
}

struct Contender {
  std::string name;
  // Queues work on the legacy default stream.
  std::function<void()> fill;
};

double SecondsPerFill(const Contender& contender) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  Check(cudaEventCreate(&start));
  Check(cudaEventCreate(&stop));
  contender.fill();  // Keeps the GPU busy while the first timed call is queued.
  Check(cudaEventRecord(start));
  for (int i = 0; i < kRepeats; ++i) contender.fill();
  Check(cudaEventRecord(stop));
  Check(cudaEventSynchronize(stop));

  float milliseconds = 0;
  Check(cudaEventElapsedTime(&milliseconds, start, stop));
  Check(cudaEventDestroy(start));
  Check(cudaEventDestroy(stop));
  return milliseconds / 1e3 / kRepeats;
}

// Gives a JSON object of each contender's median.
std::string TakeTurns(const std::vector<Contender>& contenders) {
  std::vector<std::vector<double>> samples(contenders.size());
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < contenders.size(); ++i) {
      samples[i].push_back(SecondsPerFill(contenders[i]));
    }
  }
  std::vector<std::string> members;
  for (size_t i = 0; i < contenders.size(); ++i) {
    std::ranges::sort(samples[i]);
    members.push_back(fmt::format(R"("{}": {:.4e})", contenders[i].name, samples[i][kRounds / 2]));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

struct Case {
  const char* name;
  const char* op;
  NDFDType dtype;
  size_t element_bytes;
  // Null where cuRAND lacks the dtype.
  curandStatus_t (*curand_fill)(curandGenerator_t generator, void* data);
};

std::string Measure(const Case& c, curandGenerator_t generator) {
  NDFOpHandle op = nullptr;
  NDArrayHandle out = nullptr;
  NDFArrayInfo info;
  Check(NDFGetOp(c.op, &op));
  Check(NDFArrayCreate(&kSize, 1, c.dtype, {NDF_CUDA, 0}, &out));
  Check(NDFArrayGetInfo(out, &info));

  std::vector<Contender> contenders = {
      {"ndforge", [&] { Check(NDFOpInvoke(op, nullptr, 0, &out)); }},
      {"cudaMemset", [&] { Check(cudaMemsetAsync(info.data, 1, kSize * c.element_bytes)); }}};
  if (c.curand_fill != nullptr) {
    contenders.push_back({"cuRAND", [&] { Check(c.curand_fill(generator, info.data)); }});
  }
  const std::string seconds = TakeTurns(contenders);
  Check(MXNDArrayFree(out));
  return fmt::format(R"("{}": {})", c.name, seconds);
}

void Run() {
  const std::vector<Case> cases = {
      {"normal/float32", "random.normal", NDF_FLOAT32, 4,
       [](curandGenerator_t generator, void* data) {
         return curandGenerateNormal(generator, static_cast<float*>(data), kSize, 0, 1);
       }},
      {"uniform/float32", "random.uniform", NDF_FLOAT32, 4,
       [](curandGenerator_t generator, void* data) {
         return curandGenerateUniform(generator, static_cast<float*>(data), kSize);
       }},
      {"normal/bfloat16", "random.normal", NDF_BFLOAT16, 2, nullptr},
      {"uniform/bfloat16", "random.uniform", NDF_BFLOAT16, 2, nullptr},
      {"normal/float64", "random.normal", NDF_FLOAT64, 8,
       [](curandGenerator_t generator, void* data) {
         return curandGenerateNormalDouble(generator, static_cast<double*>(data), kSize, 0, 1);
       }}};

  cudaDeviceProp gpu{};
  int version = 0;
  curandGenerator_t generator = nullptr;
  Check(cudaGetDeviceProperties(&gpu, 0));
  Check(curandGetVersion(&version));
  Check(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
  std::vector<std::string> results;
  results.reserve(cases.size());
  for (const Case& c : cases) results.push_back(Measure(c, generator));
  Check(curandDestroyGenerator(generator));

  fmt::print("{{\"gpu\": \"{}\", \"curand\": \"{}.{}.{}\", \"seconds\": {{\n  {}\n}}}}\n", gpu.name,
             version / 1000, version % 1000 / 100, version % 100, fmt::join(results, ",\n  "));
}

}  // namespace

int main() try {
  Run();
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "cuda_sampling: %s\n", error.what());
  return EXIT_FAILURE;
}
