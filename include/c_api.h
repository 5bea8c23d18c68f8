/**
 * The stable C ABI of ndforge.
 *
 * Names. A function that Apache MXNet had keeps MXNet's name, signature and ownership. The rest are
 * prefixed NDF. Symbols, struct fields, enum values and op arguments are only ever added.
 *
 * Errors. A call returns 0, or -1 and leaves its thread a message and a kind. A failure changes no
 * array, generator or other object, except where its function says so, or if a GPU fails. Nothing
 * prints, aborts or throws. docs/reliability.md has the details.
 *
 * Ownership. Free each array, generator or other object that a call returns, once. Op handles
 * and the strings that describe them live as long as the process. What is marked "scratch" belongs
 * to the calling thread and lasts until that thread calls the same function again.
 *
 * Threads. Any thread may call any function, and any number may use one handle at once, but:
 *   - Memory that one call writes must not be in use by another. Disjoint views do not conflict.
 *   - A call that frees or changes a handle must be the only one using it. Those that change one
 *     are NDFArraySetRequiresGrad(), NDFInitRulesAdd(), NDFInitRulesDescribe(), and any that writes
 *     to a none array. Freeing a view, or one of several references, does not affect the others.
 *
 * Draws from one generator each get their own number, and calls on one optimizer take turns.
 * Backward passes may share a graph that they retain, and add up in a leaf that they share.
 *
 * Processes. A process may fork() or exit() while other threads are inside calls. The child must
 * leave alone CUDA, and any optimizer, plan or gradient that another thread was then using.
 *
 * Execution. CPU work is complete when a call returns. CUDA work is queued on the calling thread's
 * stream, which is CUDA's legacy default stream unless NDFSetStream() chose another.
 */
#ifndef NDFORGE_C_API_H_
#define NDFORGE_C_API_H_

#include <stddef.h>
#include <stdint.h>

#define NDF_ABI_MAJOR 1
#define NDF_ABI_MINOR 1

/** The most dimensions that an array can have. */
#define NDF_MAX_NDIM 32

#if defined(__GNUC__)
#define NDF_API __attribute__((visibility("default")))
#else
#define NDF_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct NDFArray* NDArrayHandle;
typedef struct NDFCheckpoint* NDFCheckpointHandle;
typedef struct NDFGenerator* NDFGeneratorHandle;
typedef struct NDFInitRules* NDFInitRulesHandle;
typedef struct NDFOptimizer* NDFOptimizerHandle;
typedef struct NDFPlan* NDFPlanHandle;
typedef struct NDFPreparedOp* NDFPreparedOpHandle;
typedef const struct NDFOp* NDFOpHandle;
typedef NDFOpHandle FunctionHandle;
typedef uint32_t mx_uint;
typedef float mx_float;

/* Defined by <dlpack/dlpack.h>, which only callers of the DLPack functions need. */
struct DLManagedTensor;
struct DLManagedTensorVersioned;

/** Element types. The codes up to 12 are MXNet's. */
typedef enum {
  NDF_FLOAT32 = 0,
  NDF_FLOAT64 = 1,
  NDF_FLOAT16 = 2,
  NDF_UINT8 = 3,
  NDF_INT32 = 4,
  NDF_INT8 = 5,
  NDF_INT64 = 6,
  NDF_BOOL = 7,
  NDF_INT16 = 8,
  NDF_UINT16 = 9,
  NDF_UINT32 = 10,
  NDF_UINT64 = 11,
  NDF_BFLOAT16 = 12,
  NDF_COMPLEX64 = 13,
  NDF_COMPLEX128 = 14
} NDFDType;

/** MXNet's and DLPack's codes. MXNet's pinned (3) and shared (5) memory are taken as NDF_CPU. */
typedef enum {
  NDF_CPU = 1,
  NDF_CUDA = 2,
  /** Arrays with a shape and a dtype but no memory. Ops on them check and give only those. */
  NDF_META = 12
} NDFDeviceType;

typedef struct {
  int32_t type; /**< An NDFDeviceType. */
  int32_t id;   /**< The CUDA ordinal; otherwise 0. */
} NDFDevice;

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum {
  NDF_NO_ERROR = 0,
  NDF_INVALID_ARGUMENT = 1, /**< A value, shape or handle that the call cannot use. */
  NDF_INVALID_TYPE = 2,     /**< A dtype or kind of argument that the call does not take. */
  NDF_OUT_OF_RANGE = 3,     /**< An index or axis outside the array. */
  NDF_NOT_FOUND = 4,        /**< No op, parameter of a plan or array in a file has that name. */
  NDF_UNSUPPORTED = 5,      /**< Valid, but beyond what ndforge implements. */
  NDF_OUT_OF_MEMORY = 6,
  NDF_DEVICE_ERROR = 7, /**< CUDA is unavailable, or reported a failure. */
  NDF_INTERNAL_ERROR = 8,
  NDF_CANCELLED = 9,      /**< A progress callback stopped the call, whose work is partly done. */
  NDF_FILE_ERROR = 10,    /**< A file could not be read or written. */
  NDF_FILE_NOT_FOUND = 11 /**< The same, because it or its folder does not exist. */
} NDFErrorKind;

/** The message of this thread's latest failure, valid until its next one. Never NULL. */
NDF_API const char* MXGetLastError(void);

/** The NDFErrorKind of this thread's latest failure. */
NDF_API int NDFGetLastErrorKind(void);

/**
 * If that kind is NDF_FILE_ERROR or NDF_FILE_NOT_FOUND, the reason as a value of errno, and the
 * file's path. Otherwise 0 and "". ESTALE means that the file changed while it was open.
 */
NDF_API int NDFGetLastErrno(void);
NDF_API const char* NDFGetLastErrorPath(void);

/* ---- The library ----------------------------------------------------------------------------- */

/** A program works with a library of the same major and an equal or higher minor version. */
NDF_API int NDFGetAbiVersion(int* major, int* minor);

/** The release, such as "0.1.0". */
NDF_API int NDFGetVersion(const char** out);

/**
 * The most threads that one call uses, the caller's included, from 1 to 1024. It starts as
 * NDFORGE_NUM_THREADS, or else the CPUs that the process may use. Results never depend on it.
 */
NDF_API int NDFSetNumThreads(int count);
NDF_API int NDFGetNumThreads(int* out);

/**
 * Caps the instruction set at "baseline", "avx2" or "avx512", as NDFORGE_SIMD does at the start.
 * The getter names the one in use, which is lower than the cap if the processor requires it.
 */
NDF_API int NDFSetSimdLevel(const char* cap);
NDF_API int NDFGetSimdLevel(const char** out);

/**
 * Sets the process's hook, or removes it with NULL. A call runs it, on the calling thread and
 * perhaps more than once, before any work or wait of more than a few microseconds. An interpreter
 * can release its lock there, and so not pay for that on short calls. The hook must not call
 * ndforge.
 */
NDF_API int NDFSetLongCallHook(void (*hook)(void));

typedef struct {
  int64_t live_arrays;  /**< Array handles that have not been freed. */
  int64_t cached_bytes; /**< Freed host memory that is kept for reuse. */
  int64_t held_bytes;   /**< Buffers in use on any device, but for small ones. */
} NDFMemoryStats;

NDF_API int NDFGetMemoryStats(NDFMemoryStats* out);

/** Returns cached memory to the system, on the host and on each GPU, for which it waits. */
NDF_API int NDFEmptyCache(void);

/** Waits for queued work and empties the cache. Optional; the library stays usable. */
NDF_API int MXNotifyShutdown(void);

/* ---- Devices --------------------------------------------------------------------------------- */

/** Gives 0 if CUDA is unavailable. To learn why, create an array on it. */
NDF_API int MXGetGPUCount(int* out);

/**
 * Queues this thread's later work for a CUDA device on `stream`, a cudaStream_t. NULL is the legacy
 * default stream. The caller orders work on one array across streams, as with any CUDA memory.
 */
NDF_API int NDFSetStream(int device_id, void* stream);
NDF_API int NDFGetStream(int device_id, void** out);

/** Makes `consumer` wait for what is now on this thread's stream. The host does not wait. */
NDF_API int NDFStreamWait(int device_id, void* consumer);

/** These block until the array's device, or every device used so far, is idle. */
NDF_API int MXNDArrayWaitToRead(NDArrayHandle array);
NDF_API int MXNDArrayWaitToWrite(NDArrayHandle array);
NDF_API int MXNDArrayWaitAll(void);

/* ---- Arrays ---------------------------------------------------------------------------------- */

/** Creates a row-major array whose contents are undefined. `ndim` 0 gives one element. */
NDF_API int NDFArrayCreate(const int64_t* shape, int ndim, int dtype, NDFDevice device,
                           NDArrayHandle* out);

/** The same with 32-bit sizes. The first makes float32. `delay_alloc` is ignored. */
NDF_API int MXNDArrayCreate(const mx_uint* shape, mx_uint ndim, int dev_type, int dev_id,
                            int delay_alloc, NDArrayHandle* out);
NDF_API int MXNDArrayCreateEx(const mx_uint* shape, mx_uint ndim, int dev_type, int dev_id,
                              int delay_alloc, int dtype, NDArrayHandle* out);

/** Creates a "none" array: ndim 0, dtype -1, device (0, 0). As an output it takes on the result. */
NDF_API int MXNDArrayCreateNone(NDArrayHandle* out);

/** Adds a reference to the handle, which takes one more MXNDArrayFree(). */
NDF_API int NDFArrayRetain(NDArrayHandle array);

/** Drops a reference. Memory lives until its last view and export are gone. NULL is ignored. */
NDF_API int MXNDArrayFree(NDArrayHandle array);

/** The pointers last as long as the handle. A meta array's addresses only tell views apart. */
typedef struct {
  void* data;             /**< Element [0, ..., 0], in the device's memory. NULL is possible. */
  const int64_t* shape;   /**< `ndim` sizes. */
  const int64_t* strides; /**< `ndim` steps, counted in elements. May be zero or negative. */
  int64_t size;           /**< The number of elements. */
  void* storage;          /**< The start of the buffer that this array and its views share. */
  int64_t storage_bytes;
  NDFDevice device;
  int32_t ndim;
  int32_t dtype;
  int32_t is_contiguous; /**< Whether the elements lie in row-major order with no gaps. */
  int32_t is_read_only;
} NDFArrayInfo;

NDF_API int NDFArrayGetInfo(NDArrayHandle array, NDFArrayInfo* out);

/**
 * Put these around writes through NDFArrayInfo.data, which ndforge cannot see. Values that a
 * gradient needs from that memory are then copied first, as for a DLPack export. Pairs may nest.
 */
NDF_API int NDFArrayBeginAccess(NDArrayHandle array);
NDF_API int NDFArrayEndAccess(NDArrayHandle array);

/** `out_dims` is scratch. Fails if a size exceeds 32 bits. */
NDF_API int MXNDArrayGetShape(NDArrayHandle array, mx_uint* out_ndim, const mx_uint** out_dims);
NDF_API int MXNDArrayGetDType(NDArrayHandle array, int* out);
NDF_API int MXNDArrayGetContext(NDArrayHandle array, int* out_dev_type, int* out_dev_id);

/**
 * Copy between an array of any layout and row-major host memory of the same dtype, and return when
 * `data` is no longer in use. `size` counts elements, and must be the array's.
 */
NDF_API int MXNDArraySyncCopyFromCPU(NDArrayHandle array, const void* data, size_t size);
NDF_API int MXNDArraySyncCopyToCPU(NDArrayHandle array, void* data, size_t size);

/** Views along axis 0. At() drops that axis, except that a 1-d array gives shape (1,). */
NDF_API int MXNDArraySlice(NDArrayHandle array, mx_uint begin, mx_uint end, NDArrayHandle* out);
NDF_API int MXNDArrayAt(NDArrayHandle array, mx_uint index, NDArrayHandle* out);

/**
 * Views the first elements of a contiguous array in another shape. In `dims`, 0 copies the size of
 * that axis and one -1 stands for the rest.
 */
NDF_API int MXNDArrayReshape(NDArrayHandle array, int ndim, int* dims, NDArrayHandle* out);

/**
 * Writes the values as NumPy does: nested brackets, aligned columns, and "..." in an array of over
 * 1,000 elements. Lines after the first start with `indent` more spaces. `out` is scratch.
 */
NDF_API int NDFArrayToString(NDArrayHandle array, int indent, const char** out);

/* ---- DLPack ---------------------------------------------------------------------------------- */

/**
 * Wraps a DLPack tensor as an array that shares its memory.
 *
 * The call always takes ownership of `tensor`. Its deleter runs once: before returning on failure,
 * otherwise on the thread that drops the last reference to the memory, after the device has
 * finished with it. A tensor flagged read-only, and any view of it, cannot be written.
 *
 * @param tensor  Pending device writes must be ordered before this thread's stream.
 * @return 0, or -1 with kind NDF_INVALID_ARGUMENT (NULL argument, bad shape) or NDF_UNSUPPORTED
 *         (unknown major version, dtype or device; data not aligned to its element type).
 */
NDF_API int NDFArrayFromDLPack(struct DLManagedTensorVersioned* tensor, NDArrayHandle* out);

/**
 * Describes the array's memory, and keeps it alive until the caller runs the tensor's deleter. For
 * a consumer on another CUDA stream, call NDFStreamWait() afterwards. A read-only array is exported
 * as a copy, flagged as both, since a consumer may ignore the read-only flag.
 */
NDF_API int NDFArrayToDLPack(NDArrayHandle array, struct DLManagedTensorVersioned** out);

/** The same for the unversioned struct, which cannot describe a read-only array. */
NDF_API int MXNDArrayFromDLPack(struct DLManagedTensor* tensor, NDArrayHandle* out);
NDF_API int MXNDArrayToDLPack(NDArrayHandle array, struct DLManagedTensor** out);
NDF_API int MXNDArrayCallDLPackDeleter(struct DLManagedTensor* tensor);

/* ---- Generators ------------------------------------------------------------------------------ */

/*
 * A generator is two numbers, (seed, draw). Each sampling call uses the current draw and adds one.
 * Wherever a generator is an input, NULL means the process's default one. That starts from the
 * system's entropy, afresh in a forked child, until its state is set.
 */

NDF_API int NDFGeneratorCreate(uint64_t seed, uint64_t draw, NDFGeneratorHandle* out);

/** NULL is ignored. */
NDF_API int NDFGeneratorFree(NDFGeneratorHandle generator);

NDF_API int NDFGeneratorGetState(NDFGeneratorHandle generator, uint64_t* seed, uint64_t* draw);
NDF_API int NDFGeneratorSetState(NDFGeneratorHandle generator, uint64_t seed, uint64_t draw);

/** Creates a generator at draw 0 that depends only on the parent's seed and the UTF-8 name. */
NDF_API int NDFGeneratorNamed(NDFGeneratorHandle parent, const char* name, NDFGeneratorHandle* out);

/** Sets the default generator to (seed as uint32_t, 0). */
NDF_API int MXRandomSeed(int seed);

/* ---- Ops ------------------------------------------------------------------------------------- */

/** Which member of an NDFValue is set. */
typedef enum {
  NDF_VALUE_DEFAULT = 0,    /**< None of them: the argument keeps its default. */
  NDF_VALUE_BOOL = 1,       /**< `integer`, 0 or 1. */
  NDF_VALUE_INT = 2,        /**< `integer`. */
  NDF_VALUE_UINT = 3,       /**< `unsigned_integer`. */
  NDF_VALUE_FLOAT = 4,      /**< `real`. */
  NDF_VALUE_COMPLEX = 5,    /**< `real_and_imag`. */
  NDF_VALUE_STRING = 6,     /**< `string`, parsed as in MXFuncInvokeEx. Not for handles or keys. */
  NDF_VALUE_INTS = 7,       /**< `integers` and `count`. */
  NDF_VALUE_DTYPE = 8,      /**< `integer`, an NDFDType. */
  NDF_VALUE_DEVICE = 9,     /**< `device`. */
  NDF_VALUE_ARRAY = 10,     /**< `array`. If it is 0-d and is not being recorded, also a number. */
  NDF_VALUE_GENERATOR = 11, /**< `generator`. */
  NDF_VALUE_LIST = 12,      /**< `items` and `count`. */
  NDF_VALUE_SLICE = 13,     /**< `items`: start, stop and step, each an INT or DEFAULT. */
  NDF_VALUE_NEW_AXIS = 14,  /**< None of them: Python's None in an index. */
  NDF_VALUE_ELLIPSIS = 15,  /**< None of them: Python's "..." in an index. */
  NDF_VALUE_SHARD = 16      /**< `integers`: the full shape, then the offset, each `count` long. */
} NDFValueKind;

/** One argument of an op: 24 bytes. What it points to is borrowed for the length of the call. */
typedef struct NDFValue {
  int32_t kind;
  int32_t count;
  union {
    int64_t integer;
    uint64_t unsigned_integer;
    double real;
    double real_and_imag[2];
    const char* string;
    const int64_t* integers;
    NDFDevice device;
    NDArrayHandle array;
    NDFGeneratorHandle generator;
    const struct NDFValue* items;
  } as;
} NDFValue;

/** What an argument is, and so which kinds of value it takes besides a string. */
typedef enum {
  NDF_ARG_BOOL = 0,      /**< BOOL, or as a STRING one of `choices`, if it has any. */
  NDF_ARG_INT = 1,       /**< INT or UINT. */
  NDF_ARG_FLOAT = 2,     /**< FLOAT, INT or UINT. */
  NDF_ARG_SCALAR = 3,    /**< BOOL, INT, UINT, FLOAT or COMPLEX, kept exactly. */
  NDF_ARG_CHOICE = 4,    /**< One of `choices`: the STRING, or its position as an INT. */
  NDF_ARG_INTS = 5,      /**< INTS, or one INT. */
  NDF_ARG_DTYPE = 6,     /**< DTYPE. As a string, "float32". */
  NDF_ARG_DEVICE = 7,    /**< DEVICE. As a string, "cpu", "cuda", "cuda:1" or "gpu(1)". */
  NDF_ARG_ARRAY = 8,     /**< ARRAY. */
  NDF_ARG_GENERATOR = 9, /**< GENERATOR. */
  NDF_ARG_OPERAND = 10,  /**< ARRAY, or what NDF_ARG_SCALAR takes. */
  NDF_ARG_ARRAYS = 11,   /**< A LIST of ARRAYs. */
  NDF_ARG_INDEX = 12,    /**< INT, SLICE, NEW_AXIS, ELLIPSIS or ARRAY, or a LIST of them. */
  NDF_ARG_SHARD = 13     /**< SHARD. As a string, "(64, 784) at (32, 0)". */
} NDFArgType;

typedef struct {
  const char* name;
  const char* doc;
  /** The default in Python's syntax, such as "1.0", "'avg'" or "None". NULL if there is none. */
  const char* default_value;
  const char* const* choices;
  int32_t num_choices;
  int32_t type;       /**< An NDFArgType. */
  int32_t is_written; /**< Whether the op updates this array in place. */
} NDFArgInfo;

/** What an op does with `out` in NDFOpInvoke(). */
typedef enum {
  NDF_RESULT_ARRAY = 0,    /**< Writes the caller's array, or else creates one. */
  NDF_RESULT_FILLED = 1,   /**< Writes the caller's array, which is required. */
  NDF_RESULT_NEW = 2,      /**< Always gives a new handle, which may be a view of an input. */
  NDF_RESULT_OPTIONAL = 3, /**< Gives a new handle or NULL. */
  NDF_RESULT_NONE = 4,     /**< Nothing: it updates its arguments. */
  NDF_RESULT_LIST = 5      /**< Gives several new handles, through NDFOpInvokeList(). */
} NDFResultKind;

typedef struct {
  const char* name; /**< "family.name", such as "random.normal". */
  const char* doc;  /**< A one-line summary, then any paragraphs. Code stands in `backticks`. */
  const NDFArgInfo* const* args;
  int32_t num_args;
  int32_t result; /**< An NDFResultKind. */
  /** Whether it makes sense to pass the first argument as `out`, as in Python's x.exp_(). */
  int32_t has_in_place_form;
  /** For an NDF_RESULT_LIST that is always the same arrays, their number and names. Else 0. */
  int32_t num_results;
  const char* const* result_names;
} NDFOpInfo;

/** Lists the native ops, by name. */
NDF_API int NDFListOps(int* count, const NDFOpHandle** out);
NDF_API int NDFGetOp(const char* name, NDFOpHandle* out);
NDF_API int NDFOpGetInfo(NDFOpHandle op, const NDFOpInfo** out);

/**
 * Runs an op.
 *
 * @param args  In the order of NDFOpInfo.args. Those past `num_args` keep their defaults.
 * @param out   Points to the array to write, or to NULL to receive a new one. An op whose result is
 *              NDF_RESULT_NONE ignores it.
 */
NDF_API int NDFOpInvoke(NDFOpHandle op, const NDFValue* args, int num_args, NDArrayHandle* out);

/** Runs an op whose result is NDF_RESULT_LIST. The list is scratch; free each array in it. */
NDF_API int NDFOpInvokeList(NDFOpHandle op, const NDFValue* args, int num_args, int* count,
                            const NDArrayHandle** out);

/**
 * Reads and checks an op's arguments once, for many runs. Its inputs are the ARRAY, OPERAND and
 * ARRAYS arguments that `args` leaves at DEFAULT. The result keeps the arrays and generator that
 * `args` does give alive.
 */
NDF_API int NDFOpPrepare(NDFOpHandle op, const NDFValue* args, int num_args,
                         NDFPreparedOpHandle* out);

/** NULL is ignored. */
NDF_API int NDFPreparedOpFree(NDFPreparedOpHandle prepared);

/**
 * Runs a prepared op, from any number of threads at once. Once warm, a run that writes the caller's
 * arrays and records nothing does not allocate.
 *
 * @param inputs     In the order of the op's arguments. Optional ones may be NULL, or left off the
 *                   end. ARRAYS arguments share equally what the others leave.
 * @param outputs    One for each result: the array to write, or NULL to receive a new one.
 * @param auto_grad  If 0, nothing is recorded. Otherwise the run is recorded as NDFOpInvoke()'s is.
 */
NDF_API int NDFPreparedOpRun(NDFPreparedOpHandle prepared, const NDArrayHandle* inputs,
                             int num_inputs, NDArrayHandle* outputs, int num_outputs,
                             int auto_grad);

/* ---- Gradients ------------------------------------------------------------------------------- */

/*
 * An op is recorded if one of its inputs requires a gradient, and its float result then requires
 * one too. So do the views of such an array. A leaf is an array that was asked to require one.
 */

/** Turns recording on or off for this thread, which starts with it on. `previous` may be NULL. */
NDF_API int NDFSetGradEnabled(int enabled, int* previous);
NDF_API int NDFGetGradEnabled(int* out);

/**
 * Makes a float array a leaf, or ends that. Only this handle and later views of it are affected.
 * While the flag is off the handle keeps its gradient, and setting it again gives the same leaf.
 * It is an error to clear the flag of a recorded result; use MXNDArrayDetach().
 */
NDF_API int NDFArraySetRequiresGrad(NDArrayHandle array, int requires_grad);

/** Either output may be NULL. */
NDF_API int NDFArrayGetRequiresGrad(NDArrayHandle array, int* requires_grad, int* is_leaf);

/** A view of the same memory that requires no gradient. */
NDF_API int MXNDArrayDetach(NDArrayHandle array, NDArrayHandle* out);

/**
 * Adds the gradient of `array` to that of each leaf that it was computed from. It fails, changing
 * none of them, if a value that it needs has been overwritten.
 *
 * @param head_grad     Weights for the elements of `array`. May be NULL if it has one element.
 * @param retain_graph  If 0, the values that were saved for this are freed.
 */
NDF_API int NDFBackward(NDArrayHandle array, NDArrayHandle head_grad, int retain_graph);

/**
 * The same, but recorded, so that the leaves' gradients can be differentiated in turn. That mostly
 * needs `retain_graph`. Each leaf gets a new gradient, which keeps the graph alive.
 */
NDF_API int NDFRecordBackward(NDArrayHandle array, NDArrayHandle head_grad, int retain_graph);

/**
 * Gives the gradient of the outputs' weighted sum for each input, and changes no leaf's own. It
 * fails if the outputs do not depend on one of the inputs.
 *
 * @param grad_outputs  Weights for each output's elements. The list, or an item, may be NULL for
 *                      outputs of one element.
 * @param inputs        Arrays that require a gradient. They need not be leaves.
 * @param create_graph  If not 0, the gradients are recorded, and so can be differentiated in turn.
 *                      That mostly needs `retain_graph` too.
 * @param grads         Receives a new handle for each input.
 */
NDF_API int NDFGrad(int num_outputs, const NDArrayHandle* outputs,
                    const NDArrayHandle* grad_outputs, int num_inputs, const NDArrayHandle* inputs,
                    int create_graph, int retain_graph, NDArrayHandle* grads);

/** What an NDFBackwardCallback works with. The callback owns every handle that it is given. */
typedef struct {
  int32_t num_outputs;
  int32_t num_saved;
  int32_t num_inputs;
  /** The gradient of each output. It is zeros for one that was not used. */
  const NDArrayHandle* grad_outputs;
  const NDArrayHandle* saved;
  /** For each input, whether its gradient is wanted. */
  const int* needs_grad;
  /**
   * Receives a new handle to the gradient of each input, which ndforge frees, or keeps its NULL for
   * a gradient of 0. A gradient has its input's shape, or one that the input broadcasts to.
   */
  NDArrayHandle* grad_inputs;
} NDFBackwardCall;

/** Returns 0 if it succeeded. While it runs, recording is on only if the pass is recorded. */
typedef int (*NDFBackwardCallback)(void* context, const NDFBackwardCall* call);

/** One call of a function that has its own gradient. */
typedef struct {
  const char* name; /**< For errors. */
  int32_t num_inputs;
  int32_t num_outputs;
  int32_t num_saved;
  const NDArrayHandle* inputs;
  const NDArrayHandle* outputs; /**< What the function computed, with recording off. */
  const NDArrayHandle* saved;   /**< What `backward` needs. It fails if one is overwritten first. */
  NDFBackwardCallback backward;
  /** If not NULL, it is called once, on any thread, when `context` is needed no more. */
  void (*release)(void* context);
  void* context;
} NDFFunctionCall;

/**
 * Records a function's call, if recording is on and an input requires a gradient. It takes over
 * the call's context, even if it fails.
 *
 * @param results  Receives a new handle for each output, whose history is this call.
 */
NDF_API int NDFRecordFunction(const NDFFunctionCall* call, NDArrayHandle* results);

/** Gives a new handle to a leaf's gradient, or NULL if the array has none. */
NDF_API int MXNDArrayGetGrad(NDArrayHandle array, NDArrayHandle* out);

/** Makes a leaf's gradient share the memory of an array like the leaf, or drops it if NULL. */
NDF_API int NDFArraySetGrad(NDArrayHandle array, NDArrayHandle grad);

/* ---- Optimizers ------------------------------------------------------------------------------ */

/*
 * An optimizer steps groups of parameters together, and keeps their state. A group has a rule,
 * which is an op such as "optim.adam", and values for its settings, which are that op's FLOAT and
 * BOOL arguments. Calls on one optimizer take turns. docs/optimizers.md has the formulas.
 */

NDF_API int NDFOptimizerCreate(NDFOptimizerHandle* out);

/** NULL is ignored. */
NDF_API int NDFOptimizerFree(NDFOptimizerHandle optimizer);

/**
 * Adds a group, and keeps a reference to each of its `count` weights.
 *
 * @param settings  In the op's order, from "lr" on. Those past `num_settings` keep their defaults.
 * @param names     For errors and the state dict. If NULL, each parameter's position in the
 *                  optimizer is its name.
 */
NDF_API int NDFOptimizerAddGroup(NDFOptimizerHandle optimizer, NDFOpHandle rule,
                                 const NDFValue* settings, int num_settings, int count,
                                 const char* const* names, const NDArrayHandle* weights);

/**
 * The getter gives a FLOAT or a BOOL, or DEFAULT if it is off. Group -1 stands for every group, and
 * reading then fails unless they agree.
 */
NDF_API int NDFOptimizerGetSetting(NDFOptimizerHandle optimizer, int group, const char* name,
                                   NDFValue* out);
NDF_API int NDFOptimizerSetSetting(NDFOptimizerHandle optimizer, int group, const char* name,
                                   const NDFValue* value);

/**
 * Updates each parameter that has a gradient. All are checked before any is written.
 *
 * @param count    The length of each list that is given: the number of parameters.
 * @param weights  NULL, or arrays to update in the parameters' place, for tensors that another
 *                 library may have moved.
 * @param grads    NULL for their own, if any requires a gradient. A NULL item skips its parameter.
 */
NDF_API int NDFOptimizerStep(NDFOptimizerHandle optimizer, int count, const NDArrayHandle* weights,
                             const NDArrayHandle* grads);

/** Drops the parameters' gradients. */
NDF_API int NDFOptimizerZeroGrad(NDFOptimizerHandle optimizer);

/**
 * Gives the settings, step counts and state as named arrays, which later steps leave as they are.
 * The lists are scratch; free each array.
 */
NDF_API int NDFOptimizerGetState(NDFOptimizerHandle optimizer, int* count,
                                 const char* const** names, const NDArrayHandle** arrays);

/** Copies those in, from any device. Names that do not start with "optimizer." are ignored. */
NDF_API int NDFOptimizerSetState(NDFOptimizerHandle optimizer, int count, const char* const* names,
                                 const NDArrayHandle* arrays);

/* ---- Ops, as MXNet's functions --------------------------------------------------------------- */

/** Lists MXNet's functions, such as "_sample_normal". */
NDF_API int MXListFunctions(mx_uint* count, FunctionHandle** out);

/** Finds one of those, or a native op. Unlike in MXNet, an unknown name is an error. */
NDF_API int MXGetFunction(const char* name, FunctionHandle* out);

/** The three lists are scratch. `return_type` may be NULL. */
NDF_API int MXFuncGetInfo(FunctionHandle function, const char** name, const char** description,
                          mx_uint* num_args, const char*** arg_names, const char*** arg_types,
                          const char*** arg_descriptions, const char** return_type);

/** In `type_mask`, 1 says that arrays come before scalars, and 4 that the output may be none. */
NDF_API int MXFuncDescribe(FunctionHandle function, mx_uint* num_use_vars, mx_uint* num_scalars,
                           mx_uint* num_mutate_vars, int* type_mask);

/**
 * Runs a function with as many inputs, scalars and outputs as MXFuncDescribe() says, and any other
 * arguments as text, such as "1e-05", "(2, 3)", "true", "float16" or "None". The locale plays no
 * part. An unknown key is an error, unless it has the form "__name__".
 */
NDF_API int MXFuncInvokeEx(FunctionHandle function, NDArrayHandle* use_vars, mx_float* scalars,
                           NDArrayHandle* mutate_vars, int num_params, char** keys, char** values);
NDF_API int MXFuncInvoke(FunctionHandle function, NDArrayHandle* use_vars, mx_float* scalars,
                         NDArrayHandle* mutate_vars);

/* ---- Initializing a model by parameter name -------------------------------------------------- */

/**
 * Creates rules that choose an initializer from a parameter's name. The first match wins:
 *
 *   1. the patterns given to NDFInitRulesAdd(), in order;
 *   2. a name that starts with "upsampling" and has three or more dimensions is bilinear;
 *   3. one that starts with "stn_loc" is zeros if it ends with "weight", and init.loc_bias if it
 *      ends with "bias";
 *   4. one that ends with "bias", "beta", "moving_mean", "moving_inv_var" or "moving_avg" is zeros,
 *      and with "gamma" or "moving_var" ones;
 *   5. one that ends with "weight" and has two or more dimensions takes `weight_initializer`.
 *
 * Anything else is an error: a 1-d "weight", such as a layer norm's gain, needs a pattern.
 *
 * @param weight_initializer  An op of the "init" family, or NULL for init.xavier.
 * @param args                Its arguments, as for NDFOpInvoke(), without a generator.
 */
NDF_API int NDFInitRulesCreate(NDFOpHandle weight_initializer, const NDFValue* args, int num_args,
                               NDFInitRulesHandle* out);

/** NULL is ignored. */
NDF_API int NDFInitRulesFree(NDFInitRulesHandle rules);

/**
 * Adds a pattern, which must match a whole name. In it, `*` stands for any run of characters and
 * `?` for any one; a backslash makes the next character stand for itself.
 */
NDF_API int NDFInitRulesAdd(NDFInitRulesHandle rules, const char* pattern, NDFOpHandle initializer,
                            const NDFValue* args, int num_args);

/** Gives 1 if the name matches such a pattern, or else 0. */
NDF_API int NDFMatchName(const char* name, const char* pattern, int* out);

/**
 * Says what the layer that owns one parameter calls for. That comes after the patterns, and before
 * the conventions. The name is no pattern, and there may be any number of these.
 *
 * @param initializer        NULL for the weight initializer.
 * @param transposed_groups  0, or the groups of a weight that is stored as (in, out / groups, ...).
 *                           Any initializer that is given no axes then takes its fans from that.
 */
NDF_API int NDFInitRulesDescribe(NDFInitRulesHandle rules, const char* name,
                                 NDFOpHandle initializer, const NDFValue* args, int num_args,
                                 int transposed_groups);

/** Gives the initializer that a parameter of this name and rank would get. */
NDF_API int NDFInitRulesChoose(NDFInitRulesHandle rules, const char* name, int ndim,
                               NDFOpHandle* out);

/**
 * Fills each array from `generator`'s child of the same name, so that its values depend on nothing
 * else in the model. All parameters are checked before any is written. If memory runs out after
 * that, each array is either complete or untouched.
 *
 * A pattern that matches none of the names is an error. An array that is given under several names
 * is filled once, from the child of the last. A pattern on any of them applies, and patterns that
 * disagree are an error.
 *
 * @param shards     NULL, or for each array a SHARD, or DEFAULT if it is the whole parameter.
 * @param generator  Is not advanced. If NULL, the seed comes from one draw of the default one.
 */
NDF_API int NDFInitRulesApply(NDFInitRulesHandle rules, int count, const char* const* names,
                              const NDArrayHandle* arrays, const NDFValue* shards,
                              NDFGeneratorHandle generator);

typedef enum {
  /** The arrays are only part of a model, so a pattern need not match any. */
  NDF_INIT_PARTIAL = 1,
  /**
   * The names are a PyTorch module's. Of the conventions, only those for "weight" and "bias" at the
   * end hold, and an array with several names draws under the smallest.
   */
  NDF_INIT_MODULE = 2
} NDFInitFlags;

/** Gets the bytes filled so far and in all, and returns 0 to go on. It may call ndforge. */
typedef int (*NDFProgressCallback)(void* context, int64_t done, int64_t total);

/**
 * The same with more options.
 *
 * @param flags     NDFInitFlags, joined with `|`.
 * @param progress  May be NULL. Runs on this thread before the first array and after each. If it
 *                  cancels, each array is either complete or untouched.
 */
NDF_API int NDFInitRulesApplyWith(NDFInitRulesHandle rules, int count, const char* const* names,
                                  const NDArrayHandle* arrays, const NDFValue* shards,
                                  NDFGeneratorHandle generator, int flags,
                                  NDFProgressCallback progress, void* context);

/* ---- Initialization plans -------------------------------------------------------------------- */

/*
 * A plan is a seed, parameters that have no memory yet, and their fillers. docs/plans.md lists the
 * filler types and defines the file format. Any calls but NDFPlanFree() may run on a plan at once.
 */

NDF_API int NDFPlanCreate(uint64_t seed, NDFPlanHandle* out);

/** NULL is ignored. */
NDF_API int NDFPlanFree(NDFPlanHandle plan);

/** Declares a parameter, whose UTF-8 name must be new. `dtype` -1 is float32. */
NDF_API int NDFPlanDeclare(NDFPlanHandle plan, const char* name, const int64_t* shape, int ndim,
                           int dtype);

/**
 * Gives a declared parameter a filler of its own, in place of any that it had.
 *
 * @param type  Such as "msra" or "init.orthogonal", in any letter case.
 * @param keys  The names of the `count` values, or NULL if they are in the order of the op.
 */
NDF_API int NDFPlanSetFiller(NDFPlanHandle plan, const char* name, const char* type, int count,
                             const char* const* keys, const NDFValue* values);

/**
 * The same for the parameters that have no filler of their own, and that match no earlier pattern.
 * Patterns are those of NDFInitRulesAdd().
 */
NDF_API int NDFPlanAddRule(NDFPlanHandle plan, const char* pattern, const char* type, int count,
                           const char* const* keys, const NDFValue* values);

/**
 * Says whether the plan declares only part of a model. If not, as at first, materializing or saving
 * it fails while a rule matches no parameter. Rules that were read from JSON need never match.
 */
NDF_API int NDFPlanSetPartial(NDFPlanHandle plan, int is_partial);

NDF_API int NDFPlanGetSeed(NDFPlanHandle plan, uint64_t* out);

/** In order of declaration. The list is scratch, and the names last as long as the plan. */
NDF_API int NDFPlanListParameters(NDFPlanHandle plan, int* count, const char* const** out);

/** `shape` lasts as long as the plan. */
NDF_API int NDFPlanGetParameter(NDFPlanHandle plan, const char* name, const int64_t** shape,
                                int* ndim, int* dtype);

/**
 * Fills each array with the parameter of that name, or a shard of it. All are checked before any is
 * written. An array has the parameter's dtype, and any device and layout. If memory runs out or
 * `progress` cancels, each array is either complete or untouched. Arrays that start at the same
 * memory must have equal fillers.
 *
 * @param offsets   For each array, INTS that say where in the parameter it starts, or DEFAULT if it
 *                  is the whole. NULL if all are whole.
 * @param progress  May be NULL. Runs on this thread before the first array and after each.
 */
NDF_API int NDFPlanMaterialize(NDFPlanHandle plan, int count, const char* const* names,
                               const NDArrayHandle* arrays, const NDFValue* offsets,
                               NDFProgressCallback progress, void* context);

/** The text is UTF-8, and `out` of the first is scratch. */
NDF_API int NDFPlanToJson(NDFPlanHandle plan, const char** out);
NDF_API int NDFPlanFromJson(const char* json, NDFPlanHandle* out);

/** The same with a file. After a failure or a crash, the path holds the old file or the new one. */
NDF_API int NDFPlanSave(NDFPlanHandle plan, const char* path);
NDF_API int NDFPlanLoad(const char* path, NDFPlanHandle* out);

/**
 * Writes every parameter's values to a ".safetensors" file as NDFCheckpointSave() does, with memory
 * for the largest one only. `progress` is as for NDFPlanMaterialize(); cancelling saves nothing.
 */
NDF_API int NDFPlanMaterializeToFile(NDFPlanHandle plan, const char* path, int num_metadata,
                                     const char* const* keys, const char* const* values,
                                     NDFProgressCallback progress, void* context);

/* ---- Checkpoints ----------------------------------------------------------------------------- */

/*
 * docs/checkpoints.md describes the formats and their limits. Names and metadata are UTF-8. Arrays
 * that have no names go by "arr_0", "arr_1" and so on. A damaged file is NDF_INVALID_ARGUMENT.
 */

/**
 * Saves arrays of any layout and device, in the format that the path's extension names:
 * ".safetensors", ".params" or ".npy", in any letter case. On success the file is on the disk.
 * After a failure or a crash, the path holds the whole old file or the whole new one.
 *
 * @param names  Distinct, or NULL for arrays with no names.
 * @param keys   With `values`, `num_metadata` pairs of strings, which only safetensors can hold.
 */
NDF_API int NDFCheckpointSave(const char* path, int count, const char* const* names,
                              const NDArrayHandle* arrays, int num_metadata,
                              const char* const* keys, const char* const* values);

/**
 * Opens a file in any of those formats, whatever its extension, and checks all but its elements.
 * The handle goes on reading that file even if a save replaces it, but reads fail once the file is
 * changed in place. Threads may read it at once.
 */
NDF_API int NDFCheckpointOpen(const char* path, NDFCheckpointHandle* out);

/** Closes the file. NULL is ignored. */
NDF_API int NDFCheckpointFree(NDFCheckpointHandle checkpoint);

typedef struct {
  const char* name;
  const char* type_name; /**< Such as "float32". If `dtype` is -1, the file's word: "F8_E5M2". */
  const int64_t* shape;
  int32_t ndim;
  int32_t dtype; /**< -1 for an array that ndforge cannot load. */
} NDFCheckpointEntry;

/** These give lists in the file's order, which last as long as the handle. */
NDF_API int NDFCheckpointList(NDFCheckpointHandle checkpoint, int* count,
                              const NDFCheckpointEntry** out);
NDF_API int NDFCheckpointGetMetadata(NDFCheckpointHandle checkpoint, int* count,
                                     const char* const** keys, const char* const** values);

/**
 * Reads the named arrays and no others. The caller's are written last, and in place. If the file is
 * changed or a disk or GPU fails then, the error says that they may have changed.
 *
 * @param arrays  For each name, an array of the stored shape and dtype to write, or NULL to receive
 *                a new one on `device`.
 */
NDF_API int NDFCheckpointRead(NDFCheckpointHandle checkpoint, int count, const char* const* names,
                              NDFDevice device, NDArrayHandle* arrays);

/** Saves a .params file, whatever the extension. `names` may be NULL, and arrays may be none. */
NDF_API int MXNDArraySave(const char* path, mx_uint count, NDArrayHandle* arrays,
                          const char** names);

/**
 * Loads all of a file onto the CPU. `num_names` is 0 if it has no names. Both lists are scratch;
 * free each array.
 */
NDF_API int MXNDArrayLoad(const char* path, mx_uint* count, NDArrayHandle** arrays,
                          mx_uint* num_names, const char*** names);

#ifdef __cplusplus
}
#endif

#endif /* NDFORGE_C_API_H_ */
