#include <array>

#include "buffer.h"
#include "capsule.h"
#include "classes.h"
#include "container.h"
#include "dtypes.h"
#include "item.h"
#include "lists.h"
#include "operators.h"
#include "signature.h"

namespace ndf::python {
namespace {

Object ToPython(Object object) { return object; }
Object ToPython(bool flag) { return Object::Retain(flag ? Py_True : Py_False); }
Object ToPython(int64_t number) { return Object(PyLong_FromLongLong(number)); }
Object ToPython(int number) { return ToPython(int64_t{number}); }
Object ToPython(std::span<const int64_t> integers) { return TupleOf(integers); }
Object ToPython(NDFDType dtype) { return DTypeObject(dtype); }
Object ToPython(NDFDevice device) { return DeviceName(device); }

// A getter, or a method without arguments. `kRead` takes an Array.
template <auto kRead, class Unused>
PyObject* Read(PyObject* self, Unused* /*unused*/) {
  return Guard([&] { return ToPython(std::invoke(kRead, SelfArray(self))); });
}

template <auto kRead>
PyGetSetDef Property(const char* name, const char* doc = nullptr, setter set = nullptr) {
  return {name, Read<kRead, void>, set, doc, nullptr};
}

template <auto kRead>
PyMethodDef Method(const char* name, const char* doc = nullptr) {
  return {name, Read<kRead, PyObject>, METH_NOARGS, doc};
}

int64_t BytesPerItem(const Array& array) { return ItemSize(array.dtype()); }
int64_t BytesInAll(const Array& array) { return array.size() * BytesPerItem(array); }
int64_t StorageOffset(const Array& array) { return array.byte_offset() / BytesPerItem(array); }

int SetRequiresGrad(PyObject* self, PyObject* value, void* /*unused*/) {
  return GuardStatus([&] {
    if (value == nullptr) Raise(PyExc_AttributeError, "cannot delete requires_grad");
    if (PyBool_Check(value) == 0) {
      Raise(PyExc_TypeError, "requires_grad must be a bool, not %s", TypeName(value));
    }
    SelfArray(self).set_requires_grad(value == Py_True);
    return 0;
  });
}

Object DLPackDevice(const Array& array) {
  const NDFDevice device = array.device();
  return Object(Py_BuildValue("(ii)", device.type, device.id));
}

PyObject* ToDLPack(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* keywords) {
  return Guard([&] {
    constexpr std::array kNames = {"stream", "max_version", "dl_device", "copy"};
    std::array slots = {Py_None, Py_None, Py_None, Py_None};
    ReadArguments("Array.__dlpack__()", kNames, slots, given, count, keywords);
    return ExportCapsule(SelfArray(self), slots[0], slots[1], slots[2], slots[3]);
  });
}

Object CheckExportable(const Array& array) {
  RequireExportable(array);
  return Object::Retain(Py_None);
}

PyObject* SetBytes(PyObject* self, PyObject* bytes) {
  return Guard([&] {
    CopyFromBytes(SelfArray(self), bytes);
    return Object::Retain(Py_None);
  });
}

PyObject* SharesStorage(PyObject* self, PyObject* other) {
  return Guard([&] { return ToPython(SelfArray(self).SharesStorage(RequireArray(other))); });
}

PyTypeObject* MakeClass() {
  static std::array properties = {
      Property<&Array::shape>("shape"),
      Property<&Array::strides>("strides", "The step along each axis, in elements."),
      Property<&Array::dtype>("dtype"),
      Property<&Array::device>("device"),
      Property<&Array::ndim>("ndim"),
      Property<&Array::size>("size"),
      Property<BytesPerItem>("itemsize"),
      Property<BytesInAll>("nbytes"),
      Property<StorageOffset>("storage_offset"),
      Property<&Array::is_contiguous>("is_contiguous"),
      Property<&Array::is_read_only>("is_read_only"),
      Property<&Array::is_leaf>("is_leaf"),
      Property<&Array::requires_grad>(
          "requires_grad", "Whether ops on it are recorded. Setting it makes a leaf, or ends that.",
          SetRequiresGrad),
      kDictProperty,
      PyGetSetDef{}};
  static std::array methods = {
      Method<ItemOf>("item", "item($self, /)\n--\n\nThe only element, as a Python number."),
      Method<ToList>("tolist", "tolist($self, /)\n--\n\nThe elements, in nested lists."),
      Method<ToBytes>("tobytes", "tobytes($self, /)\n--\n\nThe elements, in row-major order."),
      Method<DLPackDevice>("__dlpack_device__"),
      Method<CheckExportable>("_require_exportable"),
      PyMethodDef{"__dlpack__", AsPyCFunction(ToDLPack), METH_FASTCALL | METH_KEYWORDS, nullptr},
      PyMethodDef{"_set_bytes", SetBytes, METH_O, nullptr},
      PyMethodDef{"_shares_storage", SharesStorage, METH_O, nullptr},
      PyMethodDef{}};
  return NewClass(
      "ndforge.Array", sizeof(Instance<Array>), Py_TPFLAGS_DISALLOW_INSTANTIATION,
      {
          Slot(Py_tp_doc, "A strided array. Make one with asarray, from_dlpack or an op."),
          Slot(Py_tp_dealloc, DeleteInstance<Array>),
          Slot(Py_tp_getset, properties.data()),
          Slot(Py_tp_methods, methods.data()),
          InstanceMembers(),

          Slot(Py_nb_add, Binary<"math.add">),
          Slot(Py_nb_inplace_add, InPlace<"math.add">),
          Slot(Py_nb_subtract, Binary<"math.subtract">),
          Slot(Py_nb_inplace_subtract, InPlace<"math.subtract">),
          Slot(Py_nb_multiply, Binary<"math.multiply">),
          Slot(Py_nb_inplace_multiply, InPlace<"math.multiply">),
          Slot(Py_nb_true_divide, Binary<"math.divide">),
          Slot(Py_nb_inplace_true_divide, InPlace<"math.divide">),
          Slot(Py_nb_floor_divide, Binary<"math.floor_divide">),
          Slot(Py_nb_inplace_floor_divide, InPlace<"math.floor_divide">),
          Slot(Py_nb_remainder, Binary<"math.remainder">),
          Slot(Py_nb_inplace_remainder, InPlace<"math.remainder">),
          Slot(Py_nb_and, Binary<"math.bitwise_and">),
          Slot(Py_nb_inplace_and, InPlace<"math.bitwise_and">),
          Slot(Py_nb_or, Binary<"math.bitwise_or">),
          Slot(Py_nb_inplace_or, InPlace<"math.bitwise_or">),
          Slot(Py_nb_xor, Binary<"math.bitwise_xor">),
          Slot(Py_nb_inplace_xor, InPlace<"math.bitwise_xor">),
          Slot(Py_nb_lshift, Binary<"math.bitwise_left_shift">),
          Slot(Py_nb_inplace_lshift, InPlace<"math.bitwise_left_shift">),
          Slot(Py_nb_rshift, Binary<"math.bitwise_right_shift">),
          Slot(Py_nb_inplace_rshift, InPlace<"math.bitwise_right_shift">),
          Slot(Py_nb_matrix_multiply, Binary<"linalg.matmul">),
          Slot(Py_nb_inplace_matrix_multiply, InPlace<"linalg.matmul">),
          Slot(Py_nb_power, WithoutModulus<Binary<"math.pow">>),
          Slot(Py_nb_inplace_power, WithoutModulus<InPlace<"math.pow">>),
          Slot(Py_nb_divmod, DivMod),
          Slot(Py_nb_negative, Unary<"math.negative">),
          Slot(Py_nb_positive, Unary<"array.copy">),
          Slot(Py_nb_absolute, Unary<"math.abs">),
          Slot(Py_nb_invert, Unary<"math.bitwise_invert">),
          Slot(Py_tp_richcompare, Compare),
          Slot(Py_tp_hash, PyObject_HashNotImplemented),

          Slot(Py_nb_bool, AsBool),
          Slot(Py_nb_index, AsIndex),
          Slot(Py_nb_int, ConvertItem<PyNumber_Long>),
          Slot(Py_nb_float, ConvertItem<PyNumber_Float>),

          Slot(Py_sq_length, Length),
          Slot(Py_sq_item, GetRow),
          Slot(Py_tp_iter, Iterate),
          Slot(Py_mp_subscript, GetItem),
          Slot(Py_mp_ass_subscript, SetItem),

          Slot(Py_bf_getbuffer, GetBuffer),
          Slot(Py_bf_releasebuffer, ReleaseBuffer),
      });
}

}  // namespace

PyTypeObject* ArrayClass() {
  if (array_class == nullptr) array_class = MakeClass();
  return array_class;
}

Object Wrap(Array array) { return NewInstance(array_class, std::move(array)); }

Object WrapAll(std::vector<Array> arrays) {
  return NewList(std::ssize(arrays), [&](Py_ssize_t i) { return Wrap(std::move(arrays[i])); });
}

const Array& RequireArray(PyObject* object) {
  if (const Array* array = UnwrapArray(object)) return *array;
  Raise(PyExc_TypeError, "expected an ndforge.Array, not %s", TypeName(object));
}

}  // namespace ndf::python
