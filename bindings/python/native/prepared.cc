#include "prepared.h"

#include <algorithm>
#include <array>
#include <memory>

#include "callables.h"
#include "function.h"
#include "gil.h"
#include "lists.h"
#include "signature.h"

namespace ndf::python {
namespace {

struct Prepared {
  PyObject base;
  const NDFOpInfo* info;
  PreparedOp op;
  bool writes_inputs;
};

Prepared& PreparedOf(PyObject* self) { return *reinterpret_cast<Prepared*>(self); }

// A list's items and their handles. It holds a reference to each, since another thread may change
// the list while the GIL is released. The usual few need no allocation.
class ArrayList {
 public:
  explicit ArrayList(size_t size) : size_(size) {
    if (size <= kUsual) return;
    many_objects_.resize(size);
    many_handles_.resize(size);
  }
  ~ArrayList() {
    for (PyObject* object : objects()) DropReference(object);
  }
  ArrayList(const ArrayList&) = delete;
  ArrayList& operator=(const ArrayList&) = delete;

  std::span<PyObject*> objects() {
    return {size_ <= kUsual ? few_objects_.data() : many_objects_.data(), size_};
  }
  std::span<NDArrayHandle> handles() {
    return {size_ <= kUsual ? few_handles_.data() : many_handles_.data(), size_};
  }

  void Hold(PyObject* list) {
    const Nested items(list);
    for (Py_ssize_t i = 0; PyObject*& object : objects()) object = AddReference(items[i++]);
  }

  // `borrow` gives the handle of an item that is neither None nor an array of ours.
  template <class Borrow>
  void FindHandles(const Borrow& borrow) {
    std::ranges::transform(objects(), handles().begin(), [&](PyObject* item) -> NDArrayHandle {
      if (item == nullptr || item == Py_None) return nullptr;
      const Array* ours = UnwrapArray(item);
      return ours != nullptr ? ours->handle() : borrow(item);
    });
  }

  // Wraps the handles that the engine has made.
  void AdoptNewHandles() {
    for (size_t i = 0; i < size_; ++i) {
      PyObject*& object = objects()[i];
      if ((object != nullptr && object != Py_None) || handles()[i] == nullptr) continue;
      DropReference(std::exchange(object, Wrap(Array(handles()[i])).release()));
    }
  }

 private:
  static constexpr size_t kUsual = 4;

  size_t size_;
  std::array<PyObject*, kUsual> few_objects_{};
  std::array<NDArrayHandle, kUsual> few_handles_{};
  std::vector<PyObject*> many_objects_;
  std::vector<NDArrayHandle> many_handles_;
};

size_t SizeOf(PyObject* list, const NDFOpInfo& op, const char* name) {
  if (!IsNested(list)) {
    Raise(PyExc_TypeError, "%s: %s must be a list or tuple of arrays, not %s", op.name, name,
          TypeName(list));
  }
  return Nested(list).size();
}

size_t CountResults(const NDFOpInfo& op) {
  if (op.num_results > 0) return op.num_results;
  if (op.result == NDF_RESULT_LIST) {
    Raise(PyExc_TypeError, "%s: outputs must have a None for each result", op.name);
  }
  return op.result == NDF_RESULT_NONE ? 0 : 1;
}

// What the op's function would return.
Object ResultOf(const NDFOpInfo& op, std::span<PyObject*> outputs) {
  if (op.result != NDF_RESULT_LIST) {
    return Object::Retain(outputs.empty() || outputs[0] == nullptr ? Py_None : outputs[0]);
  }
  Object list(PyList_New(0));
  for (PyObject* output : outputs) CheckPython(PyList_Append(list.get(), output));
  return ResultsOf(op, std::move(list));
}

Use UseOfInputs(const Prepared& prepared) {
  if (prepared.writes_inputs) return Use::kWrite;
  return prepared.info->result == NDF_RESULT_ARRAY ? Use::kRead : Use::kView;
}

Object Run(const Prepared& prepared, PyObject* input_list, PyObject* output_list, bool auto_grad) {
  const NDFOpInfo& op = *prepared.info;
  const bool has_outputs = output_list != Py_None;
  ArrayList inputs(SizeOf(input_list, op, "inputs"));
  ArrayList outputs(has_outputs ? SizeOf(output_list, op, "outputs") : CountResults(op));
  inputs.Hold(input_list);
  if (has_outputs) outputs.Hold(output_list);

  BorrowedTensors tensors;
  const auto borrow = [&](PyObject* item, Use use, const char* name) {
    const Array* array = tensors.Borrow(item, use);
    if (array == nullptr) {
      Raise(PyExc_TypeError, "%s: %s must hold only arrays and None, not %s", op.name, name,
            TypeName(item));
    }
    return array->handle();
  };
  inputs.FindHandles([&](PyObject* item) { return borrow(item, UseOfInputs(prepared), "inputs"); });
  outputs.FindHandles([&](PyObject* item) { return borrow(item, Use::kWrite, "outputs"); });

  CallEngine([&] { prepared.op.Run(inputs.handles(), outputs.handles(), auto_grad); });
  outputs.AdoptNewHandles();
  tensors.ReportWrites();
  return ResultOf(op, outputs.objects());
}

PyObject* CallRun(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* keywords) {
  return Guard([&] {
    constexpr std::array kNames = {"inputs", "outputs", "auto_grad"};
    std::array<PyObject*, kNames.size()> slots = {nullptr, Py_None, Py_True};
    ReadArguments("run", kNames, slots, given, count, keywords);
    const auto [inputs, outputs, auto_grad] = slots;
    if (inputs == nullptr) Raise(PyExc_TypeError, "run: the argument inputs is required");
    const bool records = auto_grad == Py_True || CheckPython(PyObject_IsTrue(auto_grad)) != 0;
    return Run(PreparedOf(self), inputs, outputs, records);
  });
}

PyObject* Describe(PyObject* self) {
  return PyUnicode_FromFormat("<PreparedOp %s>", PreparedOf(self).info->name);
}

void Delete(PyObject* self) {
  std::destroy_at(&PreparedOf(self).op);
  FreeObject(self);
}

constexpr const char* kRunDoc = R"(run($self, inputs, outputs=None, auto_grad=True)
--

Runs the op, and returns what its function would.

Args:
    inputs: The arrays that `prepare` was not given, in the op's order. Optional ones may be
        None, or left off the end.
    outputs: For each result, the array to write, or None for a new one.
    auto_grad: If False, nothing is recorded.)";

PyTypeObject* MakeType() {
  static std::array methods = {
      PyMethodDef{"run", AsPyCFunction(CallRun), METH_FASTCALL | METH_KEYWORDS, kRunDoc},
      PyMethodDef{}};
  return NewClass("ndforge.PreparedOp", sizeof(Prepared),
                  Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                  {Slot(Py_tp_doc, "An op with its parameters bound, from prepare."),
                   Slot(Py_tp_methods, methods.data()), Slot(Py_tp_repr, Describe),
                   Slot(Py_tp_dealloc, Delete)});
}

Op FindOp(PyObject* op) {
  if (const char* name = OpNameOf(op)) return Op(name);
  if (PyUnicode_Check(op) == 0) {
    Raise(PyExc_TypeError,
          "op must be a function such as ndforge.add, or a name such as "
          "'math.add', but is %R",
          op);
  }
  return Op(TextOf(op, "op"));
}

Slots InOrder(const NDFOpInfo& op, PyObject* params) {
  const std::span args(op.args, op.num_args);
  Slots slots{};
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(params, &position, &name, &value) != 0;) {
    const std::string_view text = TextOf(name, "an argument's name");
    const auto found = std::ranges::find(args, text, &NDFArgInfo::name);
    if (found == args.end()) Raise(PyExc_TypeError, "%s: unknown argument %R", op.name, name);
    slots[found - args.begin()] = value;
  }
  return slots;
}

}  // namespace

PyTypeObject* PreparedOpClass() {
  static PyTypeObject* const kType = MakeType();
  return kType;
}

Object Prepare(PyObject* op, PyObject* params) {
  const Op found = FindOp(op);
  const NDFOpInfo& info = found.info();
  const Slots slots = InOrder(info, params);
  PreparedOp prepared(found, Arguments(info, slots.data(), /*are_kept=*/true).values());

  Object self(PyType_GenericAlloc(PreparedOpClass(), 0));
  Prepared& fields = PreparedOf(self.get());
  std::construct_at(&fields.op, std::move(prepared));
  fields.info = &info;
  fields.writes_inputs = std::any_of(info.args, info.args + info.num_args,
                                     [](const NDFArgInfo* arg) { return arg->is_written != 0; });
  return self;
}

}  // namespace ndf::python
