#include "c_api/guard.h"
#include "ops/native_ops.h"
#include "registry/prepared_op.h"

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
    thread_local Scratch<std::vector<NDArrayHandle>> scratch;
    Deref(count, "count") = 0;
    ClearOutput(out);
    ReleaseInto(*scratch, Op::From(op, "op").InvokeList(ListOf(args, num_args, "args")));
    *count = static_cast<int>(scratch->size());
    *out = scratch->data();
  });
}

int NDFOpPrepare(NDFOpHandle op, const NDFValue* args, int num_args, NDFPreparedOpHandle* out) {
  return Guard([&] {
    NDFPreparedOpHandle& result = ClearOutput(out);
    result = new NDFPreparedOp(Op::From(op, "op"), ListOf(args, num_args, "args"));
  });
}

int NDFPreparedOpFree(NDFPreparedOpHandle prepared) {
  return Guard([&] {
    if (prepared != nullptr) delete &FromHandle(prepared, "prepared");
  });
}

int NDFPreparedOpRun(NDFPreparedOpHandle prepared, const NDArrayHandle* inputs, int num_inputs,
                     NDArrayHandle* outputs, int num_outputs, int auto_grad) {
  return Guard([&] {
    FromHandle(prepared, "prepared")
        .Run(ListOf(inputs, num_inputs, "inputs"), ListOf(outputs, num_outputs, "outputs"),
             auto_grad != 0);
  });
}
