using System.Diagnostics.CodeAnalysis;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]
[module: SkipLocalsInit]

namespace NDForge.Interop;

/// <summary>The functions of include/c_api.h that the binding calls.</summary>
internal static unsafe partial class Native
{
    private const string Library = LibraryLoader.Name;

    static Native() => LibraryLoader.Install();

    /// <summary>Throws the engine's error, with C#'s names in it, if a call failed.</summary>
    /// <param name="status">What the call returned.</param>
    /// <param name="kept">A name of the engine's that the caller knows as it is.</param>
    public static void Check(int status, string? kept = null)
    {
        if (status != 0)
        {
            ThrowLastError(respells: true, kept);
        }
    }

    /// <summary>The same for a call whose caller gives the engine's names as text.</summary>
    public static void CheckVerbatim(int status)
    {
        if (status != 0)
        {
            ThrowLastError(respells: false, null);
        }
    }

    /// <summary>Copies a string that the engine owns.</summary>
    public static string ReadString(nint utf8) => Marshal.PtrToStringUTF8(utf8) ?? "";

    /// <summary>Refuses a string that C would cut short, or that UTF-8 would alter.</summary>
    public static string CheckString(
        string text, [CallerArgumentExpression(nameof(text))] string? name = null)
    {
        ArgumentNullException.ThrowIfNull(text, name);
        if (text.Contains('\0'))
        {
            throw new ArgumentException("The text must not contain a NUL character.", name);
        }

        // The marshaller would put U+FFFD there, and so give two names one seed.
        int first = text.AsSpan().IndexOfAnyInRange('\uD800', '\uDFFF');
        for (int i = first; first >= 0 && i < text.Length; i++)
        {
            if (char.IsSurrogate(text[i]) && !char.IsSurrogatePair(text, i++))
            {
                throw new ArgumentException("The text must not contain a lone surrogate.", name);
            }
        }

        return text;
    }

    [DoesNotReturn]
    private static void ThrowLastError(bool respells, string? kept)
    {
        string message = ReadString(MXGetLastError());
        int errno = NDFGetLastErrno();
        throw errno == 0
            ? NDFGetLastErrorKind().ToException(
                respells ? ErrorText.Respell(message, kept) : message)
            : FileErrors.For(errno, message, ReadString(NDFGetLastErrorPath()));
    }

    [LibraryImport(Library)]
    private static partial nint MXGetLastError();

    [LibraryImport(Library)]
    private static partial ErrorKind NDFGetLastErrorKind();

    [LibraryImport(Library)]
    private static partial int NDFGetLastErrno();

    [LibraryImport(Library)]
    private static partial nint NDFGetLastErrorPath();

    [LibraryImport(Library)]
    public static partial int NDFGetVersion(out nint version);

    [LibraryImport(Library)]
    public static partial int NDFSetNumThreads(int count);

    [LibraryImport(Library)]
    public static partial int NDFGetNumThreads(out int count);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFSetSimdLevel(string cap);

    [LibraryImport(Library)]
    public static partial int NDFGetSimdLevel(out nint level);

    [LibraryImport(Library)]
    public static partial int NDFGetMemoryStats(out MemoryStats stats);

    [LibraryImport(Library)]
    public static partial int NDFEmptyCache();

    [LibraryImport(Library)]
    public static partial int MXGetGPUCount(out int count);

    [LibraryImport(Library)]
    public static partial int NDFSetStream(int deviceId, nint stream);

    [LibraryImport(Library)]
    public static partial int NDFGetStream(int deviceId, out nint stream);

    [LibraryImport(Library)]
    public static partial int NDFStreamWait(int deviceId, nint consumer);

    [LibraryImport(Library)]
    public static partial int MXNDArrayWaitAll();

    [LibraryImport(Library)]
    public static partial int MXNDArrayFree(nint array);

    [LibraryImport(Library)]
    public static partial int NDFArrayGetInfo(nint array, out ArrayInfo info);

    [LibraryImport(Library)]
    public static partial int NDFArrayBeginAccess(nint array);

    [LibraryImport(Library)]
    public static partial int NDFArrayEndAccess(nint array);

    [LibraryImport(Library)]
    public static partial int MXNDArraySyncCopyFromCPU(ArrayHandle array, void* data, nuint size);

    [LibraryImport(Library)]
    public static partial int MXNDArraySyncCopyToCPU(ArrayHandle array, void* data, nuint size);

    [LibraryImport(Library)]
    public static partial int NDFArrayToString(ArrayHandle array, int indent, out nint text);

    [LibraryImport(Library)]
    public static partial int NDFArrayFromDLPack(nint tensor, out nint array);

    [LibraryImport(Library)]
    public static partial int NDFArrayToDLPack(ArrayHandle array, out nint tensor);

    [LibraryImport(Library)]
    public static partial int MXNDArrayFromDLPack(nint tensor, out nint array);

    [LibraryImport(Library)]
    public static partial int MXNDArrayToDLPack(ArrayHandle array, out nint tensor);

    [LibraryImport(Library)]
    public static partial int MXNDArrayCallDLPackDeleter(nint tensor);

    [LibraryImport(Library)]
    public static partial int NDFGeneratorCreate(ulong seed, ulong draw, out nint generator);

    [LibraryImport(Library)]
    public static partial int NDFGeneratorFree(nint generator);

    [LibraryImport(Library)]
    public static partial int NDFGeneratorGetState(nint generator, out ulong seed, out ulong draw);

    [LibraryImport(Library)]
    public static partial int NDFGeneratorSetState(nint generator, ulong seed, ulong draw);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFGeneratorNamed(nint parent, string name, out nint generator);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFGetOp(string name, out nint op);

    [LibraryImport(Library)]
    public static partial int NDFOpGetInfo(nint op, out OpInfo* info);

    [LibraryImport(Library)]
    public static partial int NDFOpInvoke(nint op, OpValue* args, int count, nint* result);

    [LibraryImport(Library)]
    public static partial int NDFOpInvokeList(
        nint op, ReadOnlySpan<OpValue> args, int count, out int resultCount, out nint* results);

    [LibraryImport(Library)]
    public static partial int NDFOpPrepare(
        nint op, ReadOnlySpan<OpValue> args, int count, out nint prepared);

    [LibraryImport(Library)]
    public static partial int NDFPreparedOpFree(nint prepared);

    [LibraryImport(Library)]
    public static partial int NDFPreparedOpRun(
        nint prepared, nint* inputs, int inputCount, nint* outputs, int outputCount, int autoGrad);

    [LibraryImport(Library)]
    public static partial int NDFSetGradEnabled(int enabled, out int previous);

    [LibraryImport(Library)]
    public static partial int NDFGetGradEnabled(out int enabled);

    [LibraryImport(Library)]
    public static partial int NDFArraySetRequiresGrad(ArrayHandle array, int requiresGrad);

    [LibraryImport(Library)]
    public static partial int NDFArrayGetRequiresGrad(
        ArrayHandle array, out int requiresGrad, out int isLeaf);

    [LibraryImport(Library)]
    public static partial int MXNDArrayDetach(ArrayHandle array, out nint view);

    [LibraryImport(Library)]
    public static partial int NDFBackward(ArrayHandle array, nint headGrad, int retainGraph);

    [LibraryImport(Library)]
    public static partial int NDFArrayRetain(nint array);

    [LibraryImport(Library)]
    public static partial int NDFRecordBackward(ArrayHandle array, nint headGrad, int retainGraph);

    [LibraryImport(Library)]
    public static partial int NDFRecordFunction(FunctionCall* call, Span<nint> results);

    [LibraryImport(Library)]
    public static partial int NDFGrad(
        int numOutputs,
        nint* outputs,
        nint* gradOutputs,
        int numInputs,
        nint* inputs,
        int createGraph,
        int retainGraph,
        Span<nint> grads);

    [LibraryImport(Library)]
    public static partial int MXNDArrayGetGrad(ArrayHandle array, out nint grad);

    [LibraryImport(Library)]
    public static partial int NDFArraySetGrad(ArrayHandle array, nint grad);

    [LibraryImport(Library)]
    public static partial int NDFInitRulesCreate(
        nint initializer, ReadOnlySpan<OpValue> args, int count, out nint rules);

    [LibraryImport(Library)]
    public static partial int NDFInitRulesFree(nint rules);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFInitRulesAdd(
        InitRulesHandle rules, string pattern, nint op, ReadOnlySpan<OpValue> args, int count);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFInitRulesChoose(
        InitRulesHandle rules, string name, int ndim, out nint op);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFInitRulesApplyWith(
        InitRulesHandle rules,
        int count,
        string[] names,
        nint[] arrays,
        ReadOnlySpan<OpValue> shards,
        nint generator,
        int flags,
        delegate* unmanaged<nint, long, long, int> progress,
        nint context);

    [LibraryImport(Library)]
    public static partial int NDFOptimizerCreate(out nint optimizer);

    [LibraryImport(Library)]
    public static partial int NDFOptimizerFree(nint optimizer);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFOptimizerAddGroup(
        OptimizerHandle optimizer, nint rule, ReadOnlySpan<OpValue> settings, int settingCount,
        int count, string[]? names, ReadOnlySpan<nint> weights);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFOptimizerGetSetting(
        OptimizerHandle optimizer, int group, string name, out OpValue value);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFOptimizerSetSetting(
        OptimizerHandle optimizer, int group, string name, in OpValue value);

    [LibraryImport(Library)]
    public static partial int NDFOptimizerStep(
        OptimizerHandle optimizer, int count, nint* weights, nint* gradients);

    [LibraryImport(Library)]
    public static partial int NDFOptimizerZeroGrad(OptimizerHandle optimizer);

    [LibraryImport(Library)]
    public static partial int NDFOptimizerGetState(
        OptimizerHandle optimizer, out int count, out nint* names, out nint* arrays);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFOptimizerSetState(
        OptimizerHandle optimizer, int count, string[] names, nint[] arrays);

    [LibraryImport(Library)]
    public static partial int NDFPlanCreate(ulong seed, out nint plan);

    [LibraryImport(Library)]
    public static partial int NDFPlanFree(nint plan);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFPlanDeclare(
        PlanHandle plan, string name, ReadOnlySpan<long> shape, int rank, int dtype);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFPlanSetFiller(
        PlanHandle plan, string name, string type, int count, string[]? keys,
        ReadOnlySpan<OpValue> values);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFPlanAddRule(
        PlanHandle plan, string pattern, string type, int count, string[]? keys,
        ReadOnlySpan<OpValue> values);

    [LibraryImport(Library)]
    public static partial int NDFPlanSetPartial(PlanHandle plan, int isPartial);

    [LibraryImport(Library)]
    public static partial int NDFPlanGetSeed(PlanHandle plan, out ulong seed);

    [LibraryImport(Library)]
    public static partial int NDFPlanListParameters(
        PlanHandle plan, out int count, out nint* names);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFPlanGetParameter(
        PlanHandle plan, string name, out long* shape, out int rank, out DType dtype);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFPlanMaterialize(
        PlanHandle plan, int count, string[] names, nint[] arrays, ReadOnlySpan<OpValue> offsets,
        delegate* unmanaged<nint, long, long, int> progress, nint context);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFPlanMaterializeToFile(
        PlanHandle plan, string path, int metadataCount, string[] keys, string[] values,
        delegate* unmanaged<nint, long, long, int> progress, nint context);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFCheckpointSave(
        string path, int count, string[] names, nint[] arrays,
        int metadataCount, string[] keys, string[] values);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFCheckpointOpen(string path, out nint checkpoint);

    [LibraryImport(Library)]
    public static partial int NDFCheckpointFree(nint checkpoint);

    [LibraryImport(Library)]
    public static partial int NDFCheckpointList(
        nint checkpoint, out int count, out StoredArray* entries);

    [LibraryImport(Library)]
    public static partial int NDFCheckpointGetMetadata(
        nint checkpoint, out int count, out nint* keys, out nint* values);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFCheckpointRead(
        CheckpointHandle checkpoint, int count, string[] names, Device device, Span<nint> arrays);

    [LibraryImport(Library)]
    public static partial int NDFPlanToJson(PlanHandle plan, out nint json);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFPlanFromJson(string json, out nint plan);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFPlanSave(PlanHandle plan, string path);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int NDFPlanLoad(string path, out nint plan);
}
