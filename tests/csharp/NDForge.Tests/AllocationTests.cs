using System.Linq.Expressions;
using System.Reflection;

namespace NDForge.Tests;

/// <summary>Calls on existing arrays allocate no managed memory.</summary>
public class AllocationTests
{
    private static readonly Dictionary<string, MethodInfo> s_writers =
        new[] { typeof(NDArray), typeof(NN), typeof(Rand) }
            .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
            .Where(method => method.GetParameters() is [.., { Name: "destination" }])
            .ToDictionary(method => method.DeclaringType!.Name + method.Name);

    public static TheoryData<string> Writers => [.. s_writers.Keys];

    public static TheoryData<string> Initializers => NamesOf<Initializer>();

    public static TheoryData<string> Rules => NamesOf<UpdateRule>();

    [Theory]
    [MemberData(nameof(Writers))]
    public void AnOpWritesAnArrayDirectlyAndPrepared(string name)
    {
        using var scope = new DisposeScope();
        MethodInfo method = s_writers[name];
        Dictionary<string, object?> given = RequiredBy(method);
        NDArray[] inputs =
            [.. given.Values.SelectMany(v => v is NDArray one ? [one] : v as NDArray[] ?? [])];
        NDArray result = Compile<NDArray>(method, given)();
        given["destination"] = result;
        Func<NDArray> write = Compile<NDArray>(method, given);
        using PreparedOp prepared = Compile<PreparedOp>(
            typeof(Prepare).GetMethod(name) ?? typeof(Prepare).GetMethod(method.Name)!,
            given.Where(pair => pair.Value is not NDArray).ToDictionary())();

        AssertAllocatesNothing(() => write());
        AssertAllocatesNothing(() => prepared.Run(inputs, [result]));
    }

    [Theory]
    [MemberData(nameof(Initializers))]
    public void AnInitializerFillsAnArrayDirectlyAndPrepared(string name)
    {
        Initializer initializer = Create<Initializer>(name);
        using PreparedOp prepared = initializer.Prepare();
        using NDArray weight = NDArray.Empty(name switch
        {
            nameof(Bilinear) or nameof(Dirac) => [2, 2, 4, 4],
            nameof(LocBias) => [6],
            nameof(LstmBias) => [8],
            _ => [4, 4],
        });

        AssertAllocatesNothing(() => initializer.Initialize(weight));
        AssertAllocatesNothing(() => prepared.Run([], [weight]));
    }

    [Theory]
    [MemberData(nameof(Rules))]
    public void AnOptimizerSteps(string name)
    {
        using NDArray weight = NDArray.Ones([4], requiresGrad: true), gradient = Counting([4]);
        using var optimizer = new Optimizer(Create<UpdateRule>(name), [weight]);

        AssertAllocatesNothing(() =>
        {
            weight.Grad = gradient;
            optimizer.LearningRate /= 2;
            optimizer.Step();
            optimizer.Step([gradient]);
            optimizer.ZeroGrad();
        });
    }

    [Theory]
    [ClassData<EachDevice>]
    public void SpansAreCopiedWithAnyLayout(DeviceType device)
    {
        using NDArray x = Counting([4, 4], device), transposed = x.Transpose();
        float[] values = new float[16];

        foreach (NDArray array in (NDArray[])[x, transposed])
        {
            AssertAllocatesNothing(() => array.CopyTo<float>(values));
            AssertAllocatesNothing(() => array.CopyFrom<float>(values));
        }
    }

    [Fact]
    public void AWeightIsUpdatedWithoutRecording()
    {
        using var scope = new DisposeScope();
        NDArray weight = NDArray.Ones([4], requiresGrad: true);

        AssertAllocatesNothing(() =>
        {
            using GradScope noGrad = Autograd.NoGrad();
            weight -= 1;
        });
    }

    private static void AssertAllocatesNothing(Action work)
    {
        work(); // Looks up the op, and fills the pools.
        long before = GC.GetAllocatedBytesForCurrentThread();
        work();
        Assert.Equal(0, GC.GetAllocatedBytesForCurrentThread() - before);
    }

    // A value that the op accepts, or null for a parameter that has a default.
    private static object? Required(ParameterInfo parameter, string op) => parameter switch
    {
        { Name: "min" } => (Scalar)0,
        { Name: "shape" } when op is "Zeros" or "Ones" => new long[] { 2, 2 },
        { IsOptional: true } => null,
        { Name: "arrays" } => new[] { NDArray.Ones([2, 2]), NDArray.Ones([2, 2]) },
        { Name: "condition" } => NDArray.Ones([2, 2], DType.Bool),
        { Name: "indices" } => NDArray.Ones([2, 2], DType.Int64),
        { Name: "labels" } => NDArray.Ones([2], DType.Int64),
        { Name: "weights" } => NDArray.Ones([2]),
        { Name: "padWidth" } => new long[] { 1, 1, 1, 1 },
        _ when parameter.ParameterType == typeof(ReadOnlySpan<long>) => new long[] { 2, 2 },
        _ when parameter.ParameterType == typeof(long) => 2L,
        _ when parameter.ParameterType == typeof(Scalar) => (Scalar)2,
        _ when op.StartsWith("Bitwise", StringComparison.Ordinal) => NDArray.Ones(2, DType.Int32),
        _ => NDArray.Ones(op == nameof(NDArray.Outer) ? [2] : [2, 2]),
    };

    private static Dictionary<string, object?> RequiredBy(MethodBase method) =>
        method.GetParameters().ToDictionary(p => p.Name!, p => Required(p, method.Name));

    // Invoking by reflection would box the arguments, and cannot pass a span.
    private static Func<T> Compile<T>(MethodBase method, Dictionary<string, object?> given)
    {
        IEnumerable<Expression> arguments = method.GetParameters().Select(Argument);
        Expression call = method is ConstructorInfo constructor
            ? Expression.New(constructor, arguments)
            : Expression.Call((MethodInfo)method, arguments);
        return Expression.Lambda<Func<T>>(call).Compile();

        Expression Argument(ParameterInfo parameter) =>
            (given.GetValueOrDefault(parameter.Name!) ?? parameter.DefaultValue) is { } value
                ? Expression.Convert(Expression.Constant(value), parameter.ParameterType)
                : Expression.Default(parameter.ParameterType);
    }

    private static T Create<T>(string name)
    {
        ConstructorInfo constructor =
            ConstructorOf(SubclassesOf<T>().Single(type => type.Name == name));
        return Compile<T>(constructor, RequiredBy(constructor))();
    }

    private static TheoryData<string> NamesOf<T>() => [.. SubclassesOf<T>().Select(t => t.Name)];

    private static IEnumerable<Type> SubclassesOf<T>() =>
        typeof(T).Assembly.GetExportedTypes().Where(type => type.IsSubclassOf(typeof(T)));
}
