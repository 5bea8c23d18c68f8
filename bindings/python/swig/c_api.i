// The extension module: the functions of c_api.h under their own names, and what native/ adds.
// A new function needs no line here if parameters.i covers its parameters.
%module _core

%{
#include "module.h"
#include "numbers.h"
#include "results.h"
#include "shard.h"
#include "wrapped_call.h"

using namespace ndf;
using namespace ndf::python;
%}

%include "parameters.i"

// Typemaps stand in for the structs.
%rename("$ignore", %$isclass) "";
#pragma SWIG nowarn=SWIGWARN_PARSE_UNNAMED_NESTED_CLASS

// Python's objects own the handles, and exceptions carry the errors.
%rename("$ignore", regextarget=1) "Free$|Retain$|GetLastErr";

// These are for native/, which has the raw pointers that they take.
%rename("$ignore", regextarget=1) "^NDF(ListOps|Op[A-Z]|PreparedOp|RecordFunction|SetLongCallHook|.*Stream)";
%rename("$ignore", regextarget=1) "^NDFArray(GetInfo|.*Access|.*DLPack)$";

// Most of MXNet's functions have an NDF twin, or an op.
%rename("$ignore", regextarget=1) "^MX(?!GetGPUCount|NDArray(WaitAll|Detach|GetGrad)$)";

%include "c_api.h"

%init %{
  if (AddNativeMembers(m) < 0) return -1;
%}
