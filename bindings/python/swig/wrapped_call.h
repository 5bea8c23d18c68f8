// What the typemaps of parameters.i call to convert arguments.
#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "borrowed.h"
#include "gil.h"
#include "object.h"

namespace ndf::python {

// One call of a wrapped function. It keeps what the arguments point to, and gathers the results.
class WrappedCall {
 public:
  template <class T, class... Parts>
  T& Keep(Parts&&... parts) {
    return *static_cast<T*>(
        kept_.emplace_back(std::make_shared<T>(std::forward<Parts>(parts)...)).get());
  }

  // The name or pattern that the call is about, with which errors in later arguments start.
  const char* Subject(PyObject* text, const char* what) { return subject_ = TextOf(text, what); }
  const char* subject() const { return subject_; }

  // Ours, another library's or None. The engine may keep it.
  NDArrayHandle Gradient(PyObject* tensor);

  // Takes (an op's name, a tuple of its arguments), or None for no op.
  std::pair<NDFOpHandle, Values> OpWithArguments(PyObject* pair);

  // The lists that follow are all of one length, which goes in `count`. None gives null.
  void StartLists(int* count);

  // Errors in the lists that follow go by these names.
  const char** Names(PyObject* texts, const char* what);

  NDArrayHandle* Tensors(PyObject* tensors, std::string_view function, std::string_view parameter);
  const char** MetadataValues(PyObject* texts);
  NDFValue* FillerSettings(PyObject* values);
  NDFValue* OptimizerSettings(PyObject* dict);
  NDFValue* Shards(PyObject* shards);
  NDFValue* Offsets(PyObject* offsets);

  // A list of nulls for the engine to fill, and then a list of its arrays.
  NDArrayHandle* RoomForArrays();
  Object AdoptArrays(const NDArrayHandle* handles) const;

  // `action` gives a status.
  template <class Action>
  void Run(const Action& action) {
    if (CallEngine(action) != 0) Fail();
    tensors_.ReportWrites();
  }

  void AddResult(Object result) { results_.at(num_results_++) = std::move(result); }
  Object TakeResults();

 private:
  // `convert` takes an item and its index.
  template <class Item, class Convert>
  Item* List(PyObject* items, const Convert& convert);

  [[noreturn]] void Fail();

  std::vector<std::shared_ptr<void>> kept_;
  BorrowedTensors tensors_;
  const char* subject_ = "an argument";
  int* count_ = nullptr;
  bool is_counted_ = false;
  const char** names_ = nullptr;
  std::array<Object, 3> results_;
  int num_results_ = 0;
};

// A number or a bool. None turns the setting off.
Value SettingOf(PyObject* object, const char* name);

// An NDFProgressCallback whose context is a callable or None. An exception cancels the call, so
// even None lets Ctrl-C through.
int ReportProgress(void* callback, int64_t done, int64_t total);

}  // namespace ndf::python
