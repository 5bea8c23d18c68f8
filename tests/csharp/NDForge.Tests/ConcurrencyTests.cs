using System.Collections.Concurrent;
using System.Runtime.CompilerServices;

namespace NDForge.Tests;

public class ConcurrencyTests
{
    private const int Threads = 16;

    [Fact]
    public async Task ThreadsThatShareInputsAndAGeneratorUseEveryDrawOnce()
    {
        const int Calls = 250;
        using var generator = new Generator(1);
        using NDArray two = NDArray.Full([4], 2.0);
        using PreparedOp multiply = Prepare.Multiply();
        ConcurrentBag<string> drawn = [];

        await OnThreads(Threads, _ =>
        {
            for (int i = 0; i < Calls; i++)
            {
                using var scope = new DisposeScope();
                NDArray x = Rand.Normal(shape: [4], generator: generator);
                drawn.Add(TextOf(multiply.Run([x, two]).ToArray<float>()));
            }
        });

        Assert.Equal(Enumerable.Range(0, Threads * Calls).Select(DrawAlone).Order(), drawn.Order());
        Assert.Equal(new GeneratorState(1, Threads * Calls), generator.State);

        static string TextOf(float[] values) => Convert.ToHexString(BytesOf(values));

        static string DrawAlone(int draw)
        {
            using var own = new Generator(1, (ulong)draw);
            using NDArray x = Rand.Normal(shape: [4], generator: own);
            return TextOf([.. x.ToArray<float>().Select(value => 2 * value)]);
        }
    }

    [Fact]
    public async Task ThreadsThatShareALeafAndAnOptimizerLoseNoGradientAndNoStep()
    {
        using NDArray leaf = NDArray.Ones([1], requiresGrad: true);
        using NDArray weight = NDArray.Zeros([1]), one = NDArray.Ones([1]);
        using var optimizer = new Optimizer(new Sgd(learningRate: 1), [weight]);

        await OnThreads(Threads, _ =>
        {
            for (int i = 0; i < 100; i++)
            {
                using var scope = new DisposeScope();
                (leaf * 2).Backward();
                optimizer.Step([one]);
            }
        });

        using NDArray grad = leaf.Grad!;
        Assert.Equal((3200, -1600), (grad.GetValue<float>(0), weight.GetValue<float>(0)));
    }

    [Fact]
    public async Task EveryWayToUseAnArrayRacesSafelyWithDisposeAndFinalizers()
    {
        const int Size = 64;
        long before = SettledLiveArrays();
        using PreparedOp add = Prepare.Add(), concat = Prepare.Concat();
        Func<NDArray, float[]>[] uses =
        [
            x => x.ToArray<float>(),
            x => [x.GetValue<float>(Size - 1)],
            x => x.Maximum(x).ToArray<float>(),
            x => x[1..].ToArray<float>(),
            x => NDArray.Concat([x, x]).ToArray<float>(),
            x => (add.Run([x, x]) / 2).ToArray<float>(),
            x => concat.Run([x, x, x, x, x]).ToArray<float>(),
            x => NDArray.FromDLPack(x.ToDLPack()).ToArray<float>(),
            x =>
            {
                using Pinned<float> pinned = x.Pin<float>();
                return pinned.Span.ToArray();
            },
        ];
        // Each has a value of its own, so a handle or a buffer that was reused too soon shows.
        var shared = new Tuple<NDArray, float>?[4];

        await WhileCollecting(() => OnThreads(Threads, thread =>
        {
            for (int i = 0; i < 1500; i++)
            {
                float value = (thread * 10_000) + i;
                Tuple<NDArray, float>? old = Interlocked.Exchange(
                    ref shared[i % shared.Length], new(NDArray.Full([Size], value), value));
                if (i % 3 != 0)
                {
                    old?.Item1.Dispose();
                }

                if (shared[(i + thread) % shared.Length] is var (array, expected))
                {
                    UnlessDisposed(() => Assert.False(
                        uses[i % uses.Length](array).ContainsAnyExcept(expected)));
                }
            }
        }));

        Array.Clear(shared);
        Assert.Equal(before, SettledLiveArrays());
    }

    [Fact]
    public async Task DisposingAnyOtherObjectDuringItsCallsOnlyMakesLaterOnesThrow()
    {
        long before = SettledLiveArrays();
        for (int round = 0; round < 20; round++)
        {
            using NDArray x = NDArray.Ones([128, 128]), y = NDArray.Ones([128, 128]);
            (Generator generator, InitRules rules, Plan plan) = (new(1), new(), new(1));
            plan.Variable("w", [128, 128]).Normal();
            PreparedOp scale = Prepare.Multiply(x2: x);
            var optimizer = new Optimizer(new Adam(), [y]);
            IDisposable[] owners = [generator, rules, plan, scale, optimizer];
            Action[] calls =
            [
                () => Rand.Normal(shape: [128, 128], generator: generator),
                () => rules.Apply(
                    [new("weight", NDArray.EmptyLike(x))],
                    cancellationToken: TestContext.Current.CancellationToken),
                () => plan.Materialize("w"),
                () => scale.Run([x]),
                () => optimizer.Step([x]),
            ];
            using var started = new CountdownEvent(calls.Length);

            Task callers = OnThreads(calls.Length, i =>
            {
                started.Signal();
                UnlessDisposed(() =>
                {
                    while (true)
                    {
                        using var scope = new DisposeScope();
                        calls[i]();
                    }
                });
            });
            started.Wait(TestContext.Current.CancellationToken);
            Array.ForEach(owners, owner => owner.Dispose());
            await callers;
        }

        Assert.Equal(before, SettledLiveArrays());
    }

    [Fact]
    public async Task CopiesOfAPinThatManyThreadsDisposeReleaseItOnce()
    {
        long before = SettledLiveArrays();
        NDArray x = Counting([2]);
        Pinned<float> kept = x.Pin<float>();
        Pinned<float>[] pins = [.. Enumerable.Range(0, 10_000).Select(_ => x.Pin<float>())];
        x.Dispose();

        await OnThreads(Threads, _ => Array.ForEach(pins, pin => pin.Dispose()));

        Assert.Equal(before + 1, Engine.GetMemoryStats().LiveArrays);
        kept.Dispose();
        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
    }

    [Fact]
    public async Task EachThreadGetsItsOwnError() => await OnThreads(Threads, thread =>
    {
        for (int i = 0; i < 50; i++)
        {
            AssertFails<ArgumentException>($"-{thread}.5", () => Rand.Normal(scale: -thread - 0.5));
        }
    });

    [Fact]
    public void AFinalizerMayUseWhatItOwnsAndWhatItResurrectsIsNeverFreedInUse()
    {
        long before = SettledLiveArrays();
        ConcurrentBag<Pooled> pool = [];
        Abandon(pool);

        CollectGarbage();
        CollectGarbage();

        Pooled back = Assert.Single(pool);
        using var scope = new DisposeScope();
        Assert.Equal([0, 2], back.SeenByFinalizer!);
        Assert.Throws<ObjectDisposedException>(back.Array.ToArray<float>);
        back.Array.Dispose();
        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
        // Its runs take no lease, so it must not have been finalized.
        Assert.Equal([0, 2], back.Double.Run([Counting([2])]).ToArray<float>());

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Abandon(ConcurrentBag<Pooled> pool) => GC.KeepAlive(new Pooled(pool));
    }

    [Fact]
    public void ADroppedPreparedOpIsFinalized()
    {
        long before = SettledLiveArrays();

        Abandon();

        Assert.Equal(before, SettledLiveArrays());

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Abandon() => Prepare.Multiply(x2: Counting([2]));
    }

    [Theory]
    [InlineData("return")]
    [InlineData("exit")]
    public void TheProcessMayEndWithLiveArraysAndThreadsInsideCalls(string how) =>
        Assert.Equal("leaving", Child.Probe($"leave-busy {how}", ("NDFORGE_NUM_THREADS", "3")));

    private static Task OnThreads(int count, Action<int> work) => Task.WhenAll(
        Enumerable.Range(0, count).Select(i => Task.Factory.StartNew(
            () => work(i), default, TaskCreationOptions.LongRunning, TaskScheduler.Default)));

    private static void UnlessDisposed(Action use)
    {
        try
        {
            use();
        }
        catch (ObjectDisposedException)
        {
            // The other thread came first.
        }
    }

    private sealed class Pooled(ConcurrentBag<Pooled> pool)
    {
        ~Pooled()
        {
            using NDArray doubled = Double.Run([Array]);
            SeenByFinalizer = doubled.ToArray<float>();
            pool.Add(this);
        }

        public NDArray Array { get; } = Counting([2]);

        public PreparedOp Double { get; } = Prepare.Multiply(x2: 2);

        public float[]? SeenByFinalizer { get; private set; }
    }
}
