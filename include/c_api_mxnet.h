/**
 * What MXNet's own front ends call besides c_api.h. Only libmxnet.so has these functions, and new
 * programs have no need of them. Names, signatures and ownership are those of MXNet 1.9.1, and
 * c_api.h's rules for errors, threads and scratch hold here too.
 */
#ifndef NDFORGE_C_API_MXNET_H_
#define NDFORGE_C_API_MXNET_H_

#include <stdbool.h>

#include "c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using): this header is C too. */

typedef NDFOpHandle OpHandle;
typedef NDFOpHandle AtomicSymbolCreator;

/* ---- The library ----------------------------------------------------------------------------- */

/** Gives 10901, the version whose interface this is. */
NDF_API int MXGetVersion(int* out);

/** The same as MXGetLastError(). */
NDF_API const char* NNGetLastError(void);

struct LibFeature {
  const char* name;
  bool enabled;
};

/** The list lasts as long as the process. */
NDF_API int MXLibInfoFeatures(const struct LibFeature** out, size_t* count);

/** A NULL value stands for a variable that is not set. */
NDF_API int MXGetEnv(const char* name, const char** value);
NDF_API int MXSetEnv(const char* name, const char* value);

/**
 * While this mode is off, an operator or MXNDArrayAt() gives shape (1,) in place of a 0-d array.
 * 1 turns it on for this thread, and 2 for all threads. 0 undoes both. `previous` gets 0 or 1.
 */
NDF_API int MXIsNumpyShape(int* out);
NDF_API int MXSetIsNumpyShape(int mode, int* previous);

/** The same as MXRandomSeed(), since one generator serves every device. */
NDF_API int MXRandomSeedContext(int seed, int dev_type, int dev_id);

/** The same as NDFEmptyCache(). */
NDF_API int MXStorageEmptyCache(int dev_type, int dev_id);

/** Only remembers the size, since no work is ever deferred. */
NDF_API int MXEngineSetBulkSize(int size, int* previous);

/* ---- Arrays ---------------------------------------------------------------------------------- */

NDF_API int MXNDArrayCreateEx64(const int64_t* shape, int ndim, int dev_type, int dev_id,
                                int delay_alloc, int dtype, NDArrayHandle* out);
NDF_API int MXNDArraySlice64(NDArrayHandle array, int64_t begin, int64_t end, NDArrayHandle* out);
NDF_API int MXNDArrayAt64(NDArrayHandle array, int64_t index, NDArrayHandle* out);

/**
 * As MXNDArrayReshape(), with more codes: -2 copies the remaining sizes, -3 merges two, and -4
 * splits one into the next two values. With `reverse`, codes are matched from the last axis.
 */
NDF_API int MXNDArrayReshape64(NDArrayHandle array, int ndim, int64_t* dims, bool reverse,
                               NDArrayHandle* out);

/** `dims` is scratch. A none array has `ndim` 0, or -1 under MXSetIsNumpyShape(). */
NDF_API int MXNDArrayGetShapeEx(NDArrayHandle array, int* ndim, const int** dims);
NDF_API int MXNDArrayGetShapeEx64(NDArrayHandle array, int* ndim, const int64_t** dims);

/** Gives 0, for dense, or -1 for a none array. */
NDF_API int MXNDArrayGetStorageType(NDArrayHandle array, int* out);

/** Fails unless the array is contiguous. A none array gives NULL. */
NDF_API int MXNDArrayGetData(NDArrayHandle array, void** out);

/** Another handle to the same view. */
NDF_API int MXShallowCopyNDArray(NDArrayHandle array, NDArrayHandle* out);

/** One record of a .params file. `out` of the first is scratch. */
NDF_API int MXNDArraySaveRawBytes(NDArrayHandle array, size_t* size, const char** out);
NDF_API int MXNDArrayLoadFromRawBytes(const void* bytes, size_t size, NDArrayHandle* out);

/** As MXNDArrayLoad(), from a file's bytes. */
NDF_API int MXNDArrayLoadFromBuffer(const void* bytes, size_t size, mx_uint* count,
                                    NDArrayHandle** arrays, mx_uint* num_names,
                                    const char*** names);

/** As MXNDArrayFromDLPack(). If `is_transient`, the struct itself need not outlast the call. */
NDF_API int MXNDArrayFromDLPackEx(struct DLManagedTensor* tensor, bool is_transient,
                                  NDArrayHandle* out);

/* ---- Operators ------------------------------------------------------------------------------- */

/** Every name, with aliases. These lists last as long as the process. */
NDF_API int MXListAllOpNames(mx_uint* count, const char*** out);
NDF_API int NNListAllOpNames(mx_uint* count, const char*** out);

/** Each operator once. */
NDF_API int MXSymbolListAtomicSymbolCreators(mx_uint* count, AtomicSymbolCreator** out);

/** Finds an operator, or a native op. */
NDF_API int NNGetOpHandle(const char* name, OpHandle* out);

NDF_API int MXSymbolGetAtomicSymbolName(AtomicSymbolCreator op, const char** out);

/** As MXFuncGetInfo(). `count_key` names the argument that counts a list of inputs, or is "". */
NDF_API int MXSymbolGetAtomicSymbolInfo(AtomicSymbolCreator op, const char** name,
                                        const char** description, mx_uint* num_args,
                                        const char*** arg_names, const char*** arg_types,
                                        const char*** arg_descriptions, const char** count_key,
                                        const char** return_type);

/**
 * Runs an operator, with its other arguments as text, as in MXFuncInvokeEx().
 *
 * @param outputs  Points to NULL, to receive a scratch list of new arrays and their number. Or to
 *                 `*num_outputs` arrays to write, which may be inputs or none arrays.
 */
NDF_API int MXImperativeInvoke(OpHandle op, int num_inputs, NDArrayHandle* inputs, int* num_outputs,
                               NDArrayHandle** outputs, int num_params, const char** keys,
                               const char** values);

/** The same, with a scratch list of the outputs' storage types. */
NDF_API int MXImperativeInvokeEx(OpHandle op, int num_inputs, NDArrayHandle* inputs,
                                 int* num_outputs, NDArrayHandle** outputs, int num_params,
                                 const char** keys, const char** values, const int** storage_types);

/* ---- Gradients ------------------------------------------------------------------------------- */

/** Each thread has both flags, which start off. The first governs operators and functions. */
NDF_API int MXAutogradSetIsRecording(int is_on, int* previous);
NDF_API int MXAutogradSetIsTraining(int is_on, int* previous);
NDF_API int MXAutogradIsRecording(bool* out);
NDF_API int MXAutogradIsTraining(bool* out);

/** Makes leaves. A request is 0 for no gradient, 1 to overwrite `grads[i]`, or 3 to add to it. */
NDF_API int MXAutogradMarkVariables(mx_uint count, NDArrayHandle* variables, mx_uint* requests,
                                    NDArrayHandle* grads);

/**
 * Differentiates the sum of the heads. Unless `retain_graph`, all that led to them is a constant
 * from then on.
 *
 * @param head_grads    NULL, or NULL for one head, stands for ones.
 * @param variables     Leaves. If there are any, `grads` receives a scratch list of their new
 *                      gradients, and no leaf's own changes.
 * @param create_graph  Whether those gradients are recorded. It must be 0 if there are no
 * variables.
 * @param is_training   Ignored, since each operator's gradient follows how it ran.
 */
NDF_API int MXAutogradBackwardEx(mx_uint num_heads, NDArrayHandle* heads, NDArrayHandle* head_grads,
                                 mx_uint num_variables, NDArrayHandle* variables, int retain_graph,
                                 int create_graph, int is_training, NDArrayHandle** grads,
                                 int** storage_types);
NDF_API int MXAutogradBackward(mx_uint num_heads, NDArrayHandle* heads, NDArrayHandle* head_grads,
                               int retain_graph);

/** Two callbacks, each of which takes its context last and returns nonzero on success. */
typedef struct MXCallbackList {
  int num_callbacks;
  void (**callbacks)(void);
  void** contexts;
} MXCallbackList;

/**
 * Records that the outputs were computed from the inputs.
 *
 * The first callback is (int num_outputs, int num_inputs, NDArrayHandle* arrays, const int*
 * requests, int is_training, void*). It gets the outputs' gradients, then arrays to fill with the
 * inputs', and frees them all. The second is (void*), and runs once, when the first is no longer
 * needed.
 */
NDF_API int MXCustomFunctionRecord(int num_inputs, NDArrayHandle* inputs, int num_outputs,
                                   NDArrayHandle* outputs, MXCallbackList* callbacks);

/** A leaf's flag, which a backward pass sets when it writes the gradient. */
NDF_API int MXNDArraySetGradState(NDArrayHandle array, int is_fresh);
NDF_API int MXNDArrayGetGradState(NDArrayHandle array, int* out);

/* NOLINTEND(modernize-use-using) */

#ifdef __cplusplus
}
#endif

#endif /* NDFORGE_C_API_MXNET_H_ */
