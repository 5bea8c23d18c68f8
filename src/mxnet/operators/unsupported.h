// The one table of what ndforge does not do, but a front end must find in order to load.
#pragma once

#include <array>
#include <string_view>

#include "registry/op.h"

namespace ndforge::mxnet {

bool IsUnsupported(const Op& op);

[[noreturn]] void RefuseUnsupported(std::string_view name);

inline constexpr std::array kUnsupportedOperators = {
    "_cvcopyMakeBorder", "cast_storage", "_npi_Custom",    "_npx_constraint_check",
    "_npx_nonzero",      "_npx_reshape", "_np_all",        "_np_amax",
    "_np_amin",          "_np_any",      "_np_atleast_1d", "_np_atleast_2d",
    "_np_atleast_3d",    "_np_copy",     "_np_cumsum",     "_np_diag",
    "_np_diagflat",      "_np_diagonal", "_np_dot",        "_np_max",
    "_np_min",           "_np_moveaxis", "_np_prod",       "_np_product",
    "_np_repeat",        "_np_reshape",  "_np_roll",       "_np_sometrue",
    "_np_squeeze",       "_np_sum",      "_np_trace",      "_np_transpose",
};

inline constexpr std::array kUnsupportedIterators = {
    "CSVIter",
    "LibSVMIter",
    "MNISTIter",
    "ImageDetRecordIter",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordIter_v1",
    "ImageRecordUInt8Iter",
    "ImageRecordUInt8Iter_v1",
};

// The first call of each feature, so that a user gets a message and not a missing symbol.
#define NDF_UNSUPPORTED_FUNCTIONS(X) \
  X(MXAutogradGetSymbol)             \
  X(MXCreateCachedOpEx)              \
  X(MXDataIterCreateIter)            \
  X(MXKVStoreCreate)                 \
  X(MXNDArrayCreateFromSharedMemEx)  \
  X(MXNDArrayCreateSparseEx)         \
  X(MXNDArrayCreateSparseEx64)       \
  X(MXNDArrayGetSharedMemHandle)     \
  X(MXSymbolCreateAtomicSymbol)      \
  X(MXSymbolCreateFromFile)          \
  X(MXSymbolCreateFromJSON)          \
  X(MXSymbolCreateGroup)             \
  X(MXSymbolCreateVariable)

}  // namespace ndforge::mxnet
