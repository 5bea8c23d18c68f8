// Runs the steps of tests that need a process of their own, and prints what it saw.
using System.Globalization;
using System.Runtime.InteropServices;
using NDForge;
using NDForge.Probe;

try
{
    Console.Write(args switch
    {
        ["gpu-count"] => Cuda.DeviceCount,
        ["draw"] => Draw(null, Device.Cpu),
        ["draw-on-gpu"] => Draw(null, Device.Cuda()),
        ["draw", string seed, string draw] => Draw(new(Parse(seed), Parse(draw)), Device.Cpu),
        ["drop-large-arrays"] => DropLargeArrays(),
        ["drop-histories"] => DropHistories(),
        ["dispose-temporaries", string count] => DisposeTemporaries(Parse(count)),
        ["train"] => Train(),
        ["leave-busy", string how] => LeaveBusy(how == "exit"),
        _ => (object)"unknown command",
    });
}
catch (Exception error) when (error is DllNotFoundException or DeviceException)
{
    Console.Write($"{error.GetType().Name}: {error.Message}");
}

static ulong Parse(string text) => ulong.Parse(text, CultureInfo.InvariantCulture);

static string Draw(Generator? generator, Device device)
{
    using NDArray x = Rand.Normal(shape: [5], device: device, generator: generator);
    return Convert.ToHexString(MemoryMarshal.AsBytes(x.ToArray<float>().AsSpan()));
}

// Gives the most arrays that were alive at once. Counting them, unlike the process's resident
// size, does not require writing 125 GiB, and also speaks for device memory.
static long DropLargeArrays()
{
    long most = 0;
    for (int i = 0; i < 2000; i++)
    {
        _ = NDArray.Empty([64 << 20], DType.UInt8);
        most = Math.Max(most, Engine.GetMemoryStats().LiveArrays);
    }

    return most;
}

// Gives the full collections in the first step, and in fifty more.
static string DisposeTemporaries(ulong count)
{
    return $"{CollectionsIn(1)} {CollectionsIn(50)}";

    int CollectionsIn(int steps)
    {
        int before = GC.CollectionCount(GC.MaxGeneration);
        for (int step = 0; step < steps; step++)
        {
            using var scope = new DisposeScope();
            for (ulong i = 0; i < count; i++)
            {
                _ = NDArray.Empty([16 << 20], DType.UInt8);
            }
        }

        return GC.CollectionCount(GC.MaxGeneration) - before;
    }
}

// Each result is one number, whose history holds 64 MiB that no NDArray refers to any more.
static long DropHistories()
{
    using NDArray weight = NDArray.Ones([1], requiresGrad: true);
    long most = 0;
    for (int i = 0; i < 200; i++)
    {
        using NDArray input = NDArray.Empty([16 << 20]);
        using NDArray first = input[..1];
        _ = weight * first;
        most = Math.Max(most, Engine.GetMemoryStats().HeldBytes);
    }

    return most;
}

// Returns, or exits, while threads are inside each kind of long call, and finalizers are pending.
static string LeaveBusy(bool exits)
{
    NDArray x = NDArray.Ones([256, 256]), leaf = NDArray.Ones([256, 256], requiresGrad: true);
    var adam = new Optimizer(new Adam(), [x.Copy()]);
    Plan plan = new Plan(0).Variable("w", [1 << 18]).Normal();
    Action[] works =
    [
        () => x.MatMul(x),
        () => Rand.Normal(destination: NDArray.Wrap(new float[1 << 18], [-1])),
        () => (leaf * x).Sum().Backward(),
        () => adam.Step([x]),
        () => plan.MaterializeAll(),
    ];
    var started = new SemaphoreSlim(0);
    foreach (Action work in works)
    {
        new Thread(() => Repeat(work)) { IsBackground = true }.Start();
        started.Wait();
    }

    GC.Collect();
    if (exits)
    {
        Console.Write("leaving");
        Environment.Exit(0);
    }

    return "leaving";

    void Repeat(Action work)
    {
        work();
        started.Release();
        while (true)
        {
            work();
        }
    }
}

// Gives the growth of the heaps, managed and native, over 10,000 steps.
static long Train()
{
    using var scope = new DisposeScope();
    NDArray weight = Rand.Normal(shape: [4, 64], requiresGrad: true);
    NDArray x = Rand.Normal(shape: [64, 64]), labels = Rand.Randint(4, shape: [64]);
    using var adam = new Optimizer(new Adam(), [weight]);
    long before = BytesAfter(10_000);
    return BytesAfter(10_000) - before;

    long BytesAfter(int steps)
    {
        for (int i = 0; i < steps; i++)
        {
            using var step = new DisposeScope();
            adam.ZeroGrad();
            NN.CrossEntropy(NN.Linear(NN.Dropout(x), weight).Relu(), labels).Backward();
            adam.Step();
        }

        return GC.GetTotalMemory(forceFullCollection: true) + Heap.BytesInUse();
    }
}
