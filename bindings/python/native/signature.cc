#include "signature.h"

#include <algorithm>
#include <span>
#include <string>

#include "dtypes.h"
#include "numbers.h"

namespace ndf::python {
namespace {

bool HoldsBools(PyObject* object) {
  if (object == nullptr || IsPlainNumber(object)) return false;
  if (const Array* array = UnwrapArray(object)) return array->dtype() == NDF_BOOL;
  return PyObject_HasAttrString(object, "dtype") != 0 &&
         MatchingDType(Object::Retain(object).Attribute("dtype").get()) == NDF_BOOL;
}

void RequireMaskFirst(PyObject* first, PyObject* second) {
  if (HoldsBools(first) && !HoldsBools(second)) return;
  Raise(PyExc_TypeError,
        "in c.where(x1, x2), c is the condition, so it must hold bools and x1 must not; for "
        "PyTorch's x.where(condition, y), write ndforge.where(condition, x, y)");
}

}  // namespace

Signature::Signature(const char* op_name, PyObject* parameters) : function_(op_name) {
  constexpr std::string_view kWritten = "=out";
  bool is_positional = true;
  for (Py_ssize_t i = 0; i < CheckPython(PyTuple_Size(parameters)); ++i) {
    std::string_view name = TextOf(PyTuple_GetItem(parameters, i), "a parameter");
    if (name == "*") {
      is_positional = false;
      continue;
    }
    if (name.starts_with('*')) {
      name.remove_prefix(1);
      gathering_position_ = num_positional_;
    }
    if (name.starts_with('?')) {
      name.remove_prefix(1);
      checks_mask_ = true;
    }
    if (name.ends_with(kWritten)) {
      name.remove_suffix(kWritten.size());
      written_slot_ = SlotOf(name);
    }
    parameters_.push_back({.name = Name(std::string(name).c_str()), .slot = SlotOf(name)});
    if (is_positional) ++num_positional_;
  }
}

int Signature::SlotOf(std::string_view name) const {
  const NDFOpInfo& op = function_.info();
  for (int i = 0; i < op.num_args; ++i) {
    if (name == op.args[i]->name) return i;
  }
  if (name == "out") return op.num_args;
  Raise(PyExc_LookupError, "%s has no argument named %s", op.name, std::string(name).c_str());
}

std::string Signature::NamesFrom(Py_ssize_t first) const {
  std::string names;
  for (const Parameter& parameter : std::span(parameters_).subspan(first)) {
    names += std::string(names.empty() ? "" : ", ") + TextOf(parameter.name, "a name");
  }
  return names;
}

void Signature::RefusePositional(Py_ssize_t count) const {
  const std::string others = NamesFrom(num_positional_);
  Raise(PyExc_TypeError, "%s: takes at most %zd positional arguments, but was given %zd%s%s",
        function_.info().name, num_positional_, count,
        others.empty() ? "" : "; name the others: ", others.c_str());
}

const Signature::Parameter& Signature::Find(PyObject* keyword) const {
  // Keywords in source code are interned.
  auto found = std::ranges::find(parameters_, keyword, &Parameter::name);
  if (found == parameters_.end()) {
    found = std::ranges::find_if(parameters_, [&](const Parameter& parameter) {
      return PyUnicode_Compare(parameter.name, keyword) == 0;
    });
  }
  if (found == parameters_.end()) {
    Raise(PyExc_TypeError, "%s: unknown argument %R; it takes (%s)", function_.info().name, keyword,
          NamesFrom(0).c_str());
  }
  return *found;
}

Py_ssize_t Signature::CountSeparateIntegers(PyObject* const* given, Py_ssize_t count) const {
  if (count - 1 <= gathering_position_) return 0;
  PyObject* const* first = given + gathering_position_;
  return std::find_if_not(first, given + count, IsInteger) - first;
}

Object Signature::Call(PyObject* const* given, Py_ssize_t count, PyObject* keywords) const {
  const NDFOpInfo& op = function_.info();
  Object gathered;
  Py_ssize_t skipped = 0;
  if (const Py_ssize_t integers = CountSeparateIntegers(given, count); integers > 1) {
    gathered = NewTuple(
        integers, [&](Py_ssize_t i) { return Object::Retain(given[gathering_position_ + i]); });
    skipped = integers - 1;
  }
  if (count - skipped > num_positional_) RefusePositional(count);

  Slots slots;
  function_.Clear(slots);
  for (Py_ssize_t i = 0; i < count - skipped; ++i) {
    slots[parameters_[i].slot] = given[i > gathering_position_ ? i + skipped : i];
  }
  if (skipped > 0) slots[parameters_[gathering_position_].slot] = gathered.get();
  const Py_ssize_t num_keywords = keywords != nullptr ? PyTuple_Size(keywords) : 0;
  for (Py_ssize_t i = 0; i < num_keywords; ++i) {
    PyObject* name = PyTuple_GetItem(keywords, i);
    if (std::exchange(slots[Find(name).slot], given[count + i]) != nullptr) {
      Raise(PyExc_TypeError, "%s: %U is given twice", op.name, name);
    }
  }
  if (written_slot_ >= 0) slots[op.num_args] = slots[written_slot_];
  if (checks_mask_) RequireMaskFirst(slots[0], slots[1]);
  return function_.Run(slots);
}

}  // namespace ndf::python
