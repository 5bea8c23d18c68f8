// The graph that recording builds.
//
// History belongs to a buffer, not to an array: a Storage points to the Node that last wrote it. So
// a view needs no node, and a write through one view is seen by all the others.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "autograd/saved_value.h"
#include "base/object_lock.h"
#include "base/small_blocks.h"
#include "core/array.h"

namespace ndforge {

// Where an array's elements lie, without keeping them alive.
struct ViewGeometry {
  ViewGeometry() {}  // NOLINT(modernize-use-equals-default): that would zero every axis.
  explicit ViewGeometry(const Array& x)
      : data(x.data()), shape(x.shape()), strides(x.strides()), size(x.size()) {}

  bool operator==(const ViewGeometry&) const = default;

  std::byte* data = nullptr;
  Dims shape;
  Dims strides;
  int64_t size = 0;
};

class Vjp;
struct Node;

// A use of some elements of what a node wrote.
struct Edge {
  std::shared_ptr<Node> node;  // Null for a constant.
  ViewGeometry view;
};

// One recorded call. Each of its outputs that has a gradient has a node, which points here.
struct Record {
  struct Input {
    Edge edge;
    const void* argument = nullptr;  // The array's address, which serves only to tell it apart.
  };

  // Frees without recursion, however long the chain behind it is.
  static std::shared_ptr<Record> Create();

  SmallVector<Input> inputs;
  SmallVector<std::shared_ptr<SavedValue>> saved;
  std::function<void(Vjp&)> backward;
  int num_outputs = 1;  // Its results, and then any saved values that have gradients.
  SmallVector<std::weak_ptr<Node>> results;  // If there are several, since they are freed together.
  bool has_user_data = false;  // Whether `backward` holds a user's objects, which a pass frees.
  uint64_t order = 0;          // That of its first node.
  // If the call wrote into an existing array: which elements, and what had written the others.
  std::optional<ViewGeometry> written;
  std::shared_ptr<Node> previous;
  Record* next_to_free = nullptr;
};

// Takes over from the default, which adds each backward pass's gradient to a leaf's.
struct Accumulator {
  virtual ~Accumulator() = default;
  virtual void Accumulate(const Array& total, const Array& grad) = 0;
};

// One state of a buffer.
struct Node {
  // kSaved is an output of a call as its gradient reads it, apart from the buffer that it went to.
  enum class Kind : uint8_t { kLeaf, kComputed, kSaved, kOverwritten };

  Node(Kind node_kind, const char* op, const ViewGeometry& whole, DType its_dtype,
       Device its_device);

  // Integers have a gradient only if they come from a leaf of integers.
  DType grad_dtype() const { return kFloatTypes.Has(dtype) ? dtype : DType::kFloat64; }

  const Kind kind;
  const char* const op_name;
  const uint64_t order;     // Higher than that of every node that this one depends on.
  const ViewGeometry base;  // Its gradient has this shape, and each view lies within it.
  const DType dtype;
  const Device device;
  int output = 0;  // Which of the record's.

  // These two are read and written under GraphLock.
  std::shared_ptr<Record> record;     // Null once its saved values have been freed.
  std::shared_ptr<const Array> grad;  // A leaf's, if it has one.

  std::atomic<bool> is_detached = false;  // If so, it has become a constant.

  // These are for a leaf.
  std::atomic<bool> has_arrays = true;  // Or else nothing can ask for its gradient any more.
  ObjectLock accumulation;
  std::shared_ptr<Accumulator> accumulator;
};

// Guards the pointers between storages, nodes and records. Nothing is allocated or freed under it.
std::unique_lock<std::mutex> GraphLock();

// Replaces a guarded value, and frees the old one outside the lock.
template <class T>
void SetGuarded(T& guarded, T value) {
  const auto lock = GraphLock();
  std::swap(guarded, value);
}

template <class T>
T GetGuarded(const T& guarded) {
  const auto lock = GraphLock();
  return guarded;
}

// What wrote x's buffer, or null if x requires no gradient. After a write that was not recorded,
// it is a node that backward refuses to pass.
std::shared_ptr<Node> NodeOf(const Array& x);

// After this, SetNode() cannot fail for x.
void MakeRoomForNode(const Array& x);

// Says that x's buffer now holds what `node` describes, or with null, a constant.
void SetNode(const Array& x, std::shared_ptr<Node> node);

// The same values, in a buffer whose history is that they are an output of `record`.
Array WithHistory(const Array& values, Node::Kind kind, const char* op_name,
                  std::shared_ptr<Record> record, int output = 0);

// The same, for values that are those at the end of `edge`.
Array WithHistory(const Array& values, const char* op_name, const Edge& edge);

}  // namespace ndforge
