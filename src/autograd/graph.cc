#include "autograd/graph.h"

#include <utility>

#include "autograd/gradients.h"
#include "autograd/vjp.h"
#include "base/os.h"
#include "launch/copy.h"

namespace ndforge {
namespace {

constinit std::mutex graph_mutex;
std::atomic<uint64_t> next_order = 0;

[[maybe_unused]] const bool kForkHandlerIsSet = os::OnFork(
    [] { graph_mutex.lock(); }, [] { graph_mutex.unlock(); }, [] { graph_mutex.unlock(); });

struct History final : Attachment {
  History() { ++live_histories; }
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  ~History() override {
    --live_histories;
    if (node == nullptr || node->kind != Node::Kind::kLeaf) return;
    // A recorded gradient leads back to its leaf, so the two would keep each other alive.
    node->has_arrays = false;
    const std::shared_ptr<const Array> grad = GetGuarded(node->grad);
    if (grad != nullptr && RequiresGrad(*grad)) SetGuarded(node->grad, {});
  }

  std::shared_ptr<Node> node;
  uint64_t version = 0;  // The storage's, when `node` was set.
  // The node's, or bool if there is none. Views with another dtype have no history.
  std::atomic<DType> dtype = DType::kBool;
};

History* HistoryOf(const Array& x) { return static_cast<History*>(x.storage().attachment()); }

void FreeInTurn(Record* record) noexcept {
  thread_local Record* waiting = nullptr;
  thread_local bool is_freeing = false;
  record->next_to_free = std::exchange(waiting, record);
  if (std::exchange(is_freeing, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next_to_free);
  is_freeing = false;
}

}  // namespace

std::shared_ptr<Record> Record::Create() {
  return {new Record, FreeInTurn, SmallAllocator<Record>()};
}

// NOLINTNEXTLINE(modernize-pass-by-value): moving a ViewGeometry would copy it a second time.
Node::Node(Kind node_kind, const char* op, const ViewGeometry& whole, DType its_dtype,
           Device its_device)
    : kind(node_kind),
      op_name(op),
      order(next_order++),
      base(whole),
      dtype(its_dtype),
      device(its_device) {}

std::unique_lock<std::mutex> GraphLock() { return std::unique_lock(graph_mutex); }

bool RequiresGrad(const Array& x) {
  const History* history = HistoryOf(x);
  return history != nullptr && history->dtype == x.dtype() && x.dtype() != DType::kBool;
}

std::shared_ptr<Node> NodeOf(const Array& x) {
  if (!RequiresGrad(x)) return nullptr;
  auto lock = GraphLock();
  const History& history = *HistoryOf(x);
  std::shared_ptr<Node> node = history.node;
  const bool is_current = history.version == x.storage().version();
  lock.unlock();
  if (node == nullptr || is_current || node->is_detached || node->kind == Node::Kind::kLeaf)
    return node;
  return std::make_shared<Node>(Node::Kind::kOverwritten, node->op_name, node->base, node->dtype,
                                node->device);
}

void MakeRoomForNode(const Array& x) {
  if (HistoryOf(x) == nullptr) x.storage().AttachIfBare(std::make_unique<History>());
}

void SetNode(const Array& x, std::shared_ptr<Node> node) {
  MakeRoomForNode(x);
  if (node != nullptr && node->kind != Node::Kind::kLeaf) x.storage().Watch();
  History& history = *HistoryOf(x);
  const auto lock = GraphLock();
  history.dtype = node != nullptr ? node->dtype : DType::kBool;
  history.version = x.storage().version();
  std::swap(history.node, node);
}

Array WithHistory(const Array& values, Node::Kind kind, const char* op_name,
                  std::shared_ptr<Record> record, int output) {
  Array result = values.MayOverlapItself() ? CopyOf(values) : values.Detached();
  auto node =
      std::make_shared<Node>(kind, op_name, ViewGeometry(result), result.dtype(), result.device());
  node->record = std::move(record);
  node->output = output;
  SetNode(result, std::move(node));
  return result;
}

Array WithHistory(const Array& values, const char* op_name, const Edge& edge) {
  std::shared_ptr<Record> identity = Record::Create();
  identity->inputs.push_back({edge});
  identity->backward = [](Vjp& vjp) { vjp.input(0).Set(vjp.grad()); };
  return WithHistory(values, Node::Kind::kComputed, op_name, std::move(identity));
}

}  // namespace ndforge
