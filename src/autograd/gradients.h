// Leaves, their gradients, and the switch for recording.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "core/array.h"

namespace ndforge {

inline std::atomic<int64_t> live_histories = 0;

// While it is false, no call has anything to record or to invalidate.
inline bool IsAutogradInUse() { return live_histories.load(std::memory_order_relaxed) > 0; }

// The calling thread's switch.
bool& GradEnabled();

bool RequiresGrad(const Array& x);

// Whether x is a leaf itself, and whether it is that or any view of one.
bool IsLeaf(const Array& x);
bool ViewsLeaf(const Array& x);

// A view of x that is a new leaf.
Array AsLeaf(const Array& x);

// Fails unless a leaf can have this dtype.
void RequireDifferentiable(DType dtype);

// The leaf's own gradient, only to be read, or null.
std::shared_ptr<const Array> PeekGrad(const Array& leaf);
// A none array if there is no gradient.
Array GradOf(const Array& leaf);
void SetGrad(const Array& leaf, const Array& grad);
void ClearGrad(const Array& leaf);

}  // namespace ndforge
