#include "rules.h"

#include <algorithm>
#include <forward_list>
#include <list>

#include "arguments.h"
#include "gil.h"
#include "progress.h"
#include "shard.h"

namespace ndf::python {
namespace {

// Marks rules that a call may be reading without the GIL, for as long as it lives.
class Applying {
 public:
  explicit Applying(const InitRules& rules) : place_(all_.insert(all_.end(), &rules)) {}
  ~Applying() { all_.erase(place_); }
  Applying(const Applying&) = delete;
  Applying& operator=(const Applying&) = delete;

  static void RequireNot(const InitRules& rules) {
    if (std::ranges::find(all_, &rules) != all_.end()) {
      Raise(PyExc_RuntimeError, "cannot add a pattern while the rules are being applied");
    }
  }

 private:
  static inline std::list<const InitRules*> all_;  // Guarded by the GIL.

  std::list<const InitRules*>::iterator place_;
};

template <class Use>
auto WithSettings(const char* initializer, PyObject* settings, const Use& use) {
  const Op op(initializer);
  std::array<PyObject*, kMaxArgs> objects{};
  const Py_ssize_t count = std::min<Py_ssize_t>(CheckPython(PyTuple_Size(settings)), kMaxArgs);
  for (Py_ssize_t i = 0; i < count; ++i) objects[i] = PyTuple_GET_ITEM(settings, i);
  return use(op, Arguments(op.info(), objects.data()).values());
}

}  // namespace

InitRules* NewRules(const char* initializer, PyObject* settings) {
  if (initializer == nullptr) return new InitRules();
  return WithSettings(initializer, settings,
                      [](Op op, Values values) { return new InitRules(op, values); });
}

void AddRule(InitRules& rules, const char* pattern, const char* initializer, PyObject* settings) {
  WithSettings(initializer, settings, [&](Op op, Values values) {
    Applying::RequireNot(rules);
    rules.Add(pattern, op, values);
  });
}

void DescribeParameter(InitRules& rules, const char* name, const char* initializer,
                       PyObject* settings, int transposed_groups) {
  const auto describe = [&](Op op, Values values) {
    Applying::RequireNot(rules);
    Check(NDFInitRulesDescribe(rules.handle(), name, op.handle(), values.data(),
                               static_cast<int>(values.size()), transposed_groups));
  };
  if (initializer == nullptr) return describe(Op(NDFOpHandle{}), {});
  WithSettings(initializer, settings, describe);
}

const Array& NamedTensor(BorrowedTensors& tensors, PyObject* name, PyObject* tensor, Use use) {
  const Array* array = UnwrapArray(tensor);
  if (array == nullptr) array = tensors.Borrow(tensor, use);
  if (array == nullptr) {
    Raise(PyExc_TypeError, "%R must be an array or a DLPack tensor, not %s", name,
          TypeName(tensor));
  }
  return *array;
}

void ApplyRules(const InitRules& rules, PyObject* parameters, PyObject* generator, int flags) {
  const Generator by_default = Generator::Default();
  const Generator* source = generator == Py_None ? &by_default : UnwrapGenerator(generator);
  if (source == nullptr) {
    Raise(PyExc_TypeError, "generator must be an ndforge.Generator, not %s", TypeName(generator));
  }
  BorrowedTensors tensors;
  std::vector<const char*> names;
  std::vector<NDArrayHandle> arrays;
  std::forward_list<Shard> shards;
  std::vector<NDFValue> places;
  const Py_ssize_t count = CheckPython(PyTuple_Size(parameters));
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyObject* name = nullptr;
    PyObject* tensor = nullptr;
    PyObject* shard = nullptr;
    if (PyArg_ParseTuple(PyTuple_GET_ITEM(parameters, i), "OOO", &name, &tensor, &shard) == 0)
      throw PythonError();
    names.push_back(TextOf(name, "a parameter's name"));
    arrays.push_back(NamedTensor(tensors, name, tensor, Use::kWrite).handle());
    if (shard == Py_None) continue;
    places.resize(count, Value());
    places[i] = Value(shards.emplace_front(ShardOf(shard, names.back())));
  }
  const Applying applying(rules);
  const int status = CallEngine([&] {
    return NDFInitRulesApplyWith(rules.handle(), static_cast<int>(count), names.data(),
                                 arrays.data(), places.empty() ? nullptr : places.data(),
                                 source->handle(), flags, ReportProgress, Py_None);
  });
  FinishWriting(status, tensors);
}

}  // namespace ndf::python
