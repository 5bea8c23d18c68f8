#include <array>
#include <memory>

#include "classes.h"
#include "numbers.h"

namespace ndf::python {
namespace {

struct FreeGenerator {
  void operator()(NDFGeneratorHandle handle) const { NDFGeneratorFree(handle); }
};

using Owner = std::unique_ptr<NDFGenerator, FreeGenerator>;

PyTypeObject* generator_class = nullptr;

PyObject* Construct(PyObject* /*type*/, PyObject* given, PyObject* keywords) {
  return Guard([&] {
    std::array<const char*, 3> names = {"seed", "draw", nullptr};
    PyObject* seed = nullptr;
    PyObject* draw = nullptr;
    if (PyArg_ParseTupleAndKeywords(given, keywords, "O|O:Generator",
                                    const_cast<char**>(names.data()), &seed, &draw) == 0) {
      throw PythonError();
    }
    const uint64_t word = WordOf(seed, "seed");
    return WrapGenerator(Get<NDFGeneratorHandle>(NDFGeneratorCreate, word,
                                                 draw != nullptr ? WordOf(draw, "draw") : 0));
  });
}

constexpr const char* kDoc = R"(Generator(seed, draw=0)
--

A source of random numbers. Each sampling call uses its current draw, and adds one.)";

}  // namespace

PyTypeObject* GeneratorClass() {
  if (generator_class != nullptr) return generator_class;
  static std::array properties = {kDictProperty, PyGetSetDef{}};
  return generator_class = NewClass("ndforge.Generator", sizeof(Instance<Owner>), 0,
                                    {Slot(Py_tp_doc, kDoc), Slot(Py_tp_new, Construct),
                                     Slot(Py_tp_dealloc, DeleteInstance<Owner>),
                                     Slot(Py_tp_getset, properties.data()), InstanceMembers()});
}

Object WrapGenerator(NDFGeneratorHandle adopted) {
  return NewInstance(generator_class, Owner(adopted));
}

std::optional<NDFGeneratorHandle> UnwrapGenerator(PyObject* object) {
  if (Py_TYPE(object) != generator_class) return std::nullopt;
  return reinterpret_cast<Instance<Owner>*>(object)->value.get();
}

NDFGeneratorHandle RequireGenerator(PyObject* object) {
  if (const std::optional<NDFGeneratorHandle> handle = UnwrapGenerator(object)) return *handle;
  Raise(PyExc_TypeError, "generator must be an ndforge.Generator, not %s", TypeName(object));
}

}  // namespace ndf::python
