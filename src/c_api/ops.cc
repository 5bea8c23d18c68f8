#include "c_api/guard.h"
#include "ops/native_ops.h"

using namespace ndforge;

int NDFListOps(int* count, const NDFOpHandle** out) {
  return Guard([&] {
    Deref(count, "count") = static_cast<int>(NativeOps().handles().size());
    Deref(out, "out") = NativeOps().handles().data();
  });
}

int NDFGetOp(const char* name, NDFOpHandle* out) {
  return Guard([&] {
    NDFOpHandle& result = ClearOutput(out);
    result = NativeOps().Find(TextOf(name, "name"));
    if (result == nullptr)
      Fail(NDF_NOT_FOUND, "there is no op named {}; names have the form \"random.normal\"",
           Quote(name));
  });
}

int NDFOpGetInfo(NDFOpHandle op, const NDFOpInfo** out) {
  return Guard([&] { Deref(out, "out") = &Op::From(op, "op").info(); });
}

int NDFOpInvoke(NDFOpHandle op, const NDFValue* args, int num_args, NDArrayHandle* out) {
  return Guard([&] { Op::From(op, "op").Invoke(ListOf(args, num_args, "args"), out); });
}

int NDFOpInvokeList(NDFOpHandle op, const NDFValue* args, int num_args, int* count,
                    const NDArrayHandle** out) {
  return Guard([&] {
    thread_local std::vector<NDArrayHandle> scratch;
    Deref(count, "count") = 0;
    ClearOutput(out);
    std::vector<Ref<NDFArray>> handles;
    for (Array& array : Op::From(op, "op").InvokeList(ListOf(args, num_args, "args"))) {
      Ref handle(ToHandle(std::move(array)));
      handles.push_back(std::move(handle));
    }
    scratch.resize(handles.size());
    for (size_t i = 0; i < handles.size(); ++i) scratch[i] = handles[i].release();
    *count = static_cast<int>(scratch.size());
    *out = scratch.data();
  });
}
