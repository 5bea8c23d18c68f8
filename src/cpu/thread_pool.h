#pragma once

#include <cstdint>

#include "cpu/settings.h"

namespace ndforge::cpu {

struct Job {
  int64_t count;
  int64_t grain;
  void (*run)(const void* body, int64_t begin, int64_t end) noexcept;
  const void* body;
};

void RunOnPool(const Job& job) noexcept;

// Calls body(begin, end) on ranges that cover [0, count), from the caller and from whichever
// workers are free. Ranges start at multiples of `grain`; a result must not depend on where they
// end.
template <class Body>
void ParallelFor(int64_t count, int64_t grain, const Body& body) noexcept {
  if (count < 2 * grain || NumThreads() == 1) return body(int64_t{0}, count);
  const auto run = [](const void* erased, int64_t begin, int64_t end) noexcept {
    (*static_cast<const Body*>(erased))(begin, end);
  };
  RunOnPool({.count = count, .grain = grain, .run = run, .body = &body});
}

}  // namespace ndforge::cpu
