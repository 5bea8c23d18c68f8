#include "cpu/thread_pool.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <new>
#include <thread>

#include "base/arithmetic.h"
#include "base/os.h"

namespace ndforge::cpu {
namespace {

constexpr size_t kCacheLine = 64;

// Returns whether `done` came true. Spinning this long bridges the gaps between the calls of a busy
// program, each of which would otherwise pay to wake the workers.
template <class Condition>
bool SpinBriefly(const Condition& done) {
  using Clock = std::chrono::steady_clock;
  if (done()) return true;
  for (const auto end = Clock::now() + std::chrono::microseconds(200); Clock::now() < end;) {
    for (int i = 0; i < 32; ++i) {
      if (done()) return true;
      hwy::Pause();
    }
  }
  return false;
}

// Serves one caller at a time. It holds no lock, and the caller never waits for a worker that has
// not begun, so a pool with no threads at all still finishes.
class Pool {
 public:
  // Returns false, having run nothing, if the pool is serving another caller.
  bool TryRun(const Job& job, int64_t begin) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    Share(job, begin);
    job_ = &job;
    ++epoch_;
    epoch_.notify_all();
    Work(job, 0);
    job_ = nullptr;
    while (!SpinBriefly([&] { return workers_inside_ == 0; })) std::this_thread::yield();
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  struct alignas(kCacheLine) Range {
    std::atomic<int64_t> next;
    int64_t end;
  };

  // Each thread starts on a range of its own, which is still in its cache from the call before.
  void Share(const Job& job, int64_t begin) {
    const int64_t grains = DivideUp(job.count - begin, job.grain);
    const int wanted = static_cast<int>(std::min<int64_t>(NumThreads(), grains));
    while (num_workers_ < wanted - 1 && StartWorker(num_workers_ + 1)) ++num_workers_;
    const int threads = std::min(wanted, num_workers_ + 1);
    // Long jobs take longer steps, which keeps hardware prefetching going.
    step_ = job.grain * DivideUp(grains, int64_t{threads} * 32);
    for (int i = 0; i < threads; ++i) {
      ranges_[i].next.store(begin + grains * i / threads * job.grain, std::memory_order_relaxed);
      ranges_[i].end = std::min(job.count, begin + grains * (i + 1) / threads * job.grain);
    }
    num_ranges_.store(threads, std::memory_order_relaxed);
  }

  void Work(const Job& job, int thread) {
    const int threads = num_ranges_.load(std::memory_order_relaxed);
    if (thread >= threads) return;
    for (int i = 0; i < threads; ++i) {
      Range& range = ranges_[(thread + i) % threads];
      while (range.next.load(std::memory_order_relaxed) < range.end) {
        const int64_t begin = range.next.fetch_add(step_, std::memory_order_relaxed);
        if (begin < range.end) job.run(job.body, begin, std::min(begin + step_, range.end));
      }
    }
  }

  bool StartWorker(int thread) {
    return os::StartThread("ndforge", [this, thread] {
      for (;;) {
        const uint32_t seen = epoch_;
        ++workers_inside_;
        if (const Job* job = job_) Work(*job, thread);
        --workers_inside_;
        const bool is_wanted = thread < NumThreads();
        if (!is_wanted || !SpinBriefly([&] { return epoch_ != seen; })) epoch_.wait(seen);
      }
    });
  }

  // Written by the caller only.
  alignas(kCacheLine) std::atomic<bool> busy_ = false;
  int num_workers_ = 0;
  alignas(kCacheLine) std::atomic<uint32_t> epoch_ = 0;
  std::atomic<const Job*> job_ = nullptr;
  std::atomic<int> num_ranges_ = 0;
  int64_t step_ = 0;

  alignas(kCacheLine) std::atomic<int> workers_inside_ = 0;
  std::array<Range, kMaxThreads> ranges_{};
};

constinit Pool pool;

// A child has none of the parent's threads, so it starts over.
const bool kForkHandlerIsSet = os::OnFork(nullptr, nullptr, [] { new (&pool) Pool; });

}  // namespace

void RunOnPool(const Job& job) noexcept {
  // While another caller has the pool, make progress alone and keep asking.
  for (int64_t begin = 0; begin < job.count; begin += job.grain) {
    if (kForkHandlerIsSet && pool.TryRun(job, begin)) return;
    job.run(job.body, begin, std::min(begin + job.grain, job.count));
  }
}

}  // namespace ndforge::cpu
