// A record's saved values, as its gradients read them.
#pragma once

#include <forward_list>
#include <memory>

#include "autograd/graph.h"

namespace ndforge {

// While a backward pass is itself being recorded.
inline constinit thread_local bool creates_graph = false;

class SavedArrays {
 public:
  SavedArrays(const std::shared_ptr<Record>& record, const char* op_name)
      : record_(record), op_name_(op_name) {}

  // Fails if it has been overwritten. It has its history back if `creates_graph`.
  const Array& operator[](int index) const {
    const SavedValue& saved = *record_->saved[index];
    return creates_graph ? Reconnected(saved) : saved.Get();
  }

 private:
  const Array& Reconnected(const SavedValue& saved) const;

  const std::shared_ptr<Record>& record_;
  const char* op_name_;
  mutable std::forward_list<Array> reconnected_;
};

// The same values, as an output of `record`.
Array WithHistory(const Array& values, Node::Kind kind, const char* op_name,
                  std::shared_ptr<Record> record, int output = 0);

}  // namespace ndforge
