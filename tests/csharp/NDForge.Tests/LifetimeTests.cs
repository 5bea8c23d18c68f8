using System.Globalization;
using System.Runtime.CompilerServices;

namespace NDForge.Tests;

public class LifetimeTests
{
    [Fact]
    public void DisposingTwiceIsHarmlessAndUseAfterwardsThrows()
    {
        NDArray x = Counting([2]);
        var generator = new Generator(1);
        var rules = new InitRules();
        foreach (IDisposable owner in (IDisposable[])[x, x, generator, generator, rules, rules])
        {
            owner.Dispose();
        }

        Assert.Throws<ObjectDisposedException>(() => x.Shape.Length);
        Assert.Throws<ObjectDisposedException>(x.ToArray<float>);
        Assert.Throws<ObjectDisposedException>(() => Rand.Normal(destination: x));
        Assert.Throws<ObjectDisposedException>(() => Rand.Normal(generator: generator));
        Assert.Throws<ObjectDisposedException>(() => generator.State);
        Assert.Throws<ObjectDisposedException>(() => rules.Choose("bias", 1));
        Assert.Equal("NDArray(disposed)", x.ToString());
    }

    [Theory]
    [ClassData<EachDevice>]
    public void AViewOutlivesItsParent(DeviceType device)
    {
        NDArray parent = Counting([4], device);
        using NDArray view = parent[2..];
        parent.Dispose();
        using NDArray wouldReuseTheMemory = NDArray.Zeros([4], device: Devices.Of(device));

        Assert.Equal([2, 3], view.ToArray<float>());
    }

    [Fact]
    public void APinOutlivesItsArrayAndIsReleasedOnceAcrossCopies()
    {
        long before = SettledLiveArrays();
        NDArray x = Counting([2]);
        Pinned<float> first = x.Pin<float>();
        Pinned<float> copy = first;
        first.Dispose();
        Pinned<float> second = x.Pin<float>();
        x.Dispose();

        copy.Dispose();

        Assert.Throws<ObjectDisposedException>(() => copy.Span.Length);
        Assert.Throws<ObjectDisposedException>(() => NDArray.Copy(x));
        Assert.Equal([0, 1], second.ReadOnlySpan);
        Assert.Equal(before + 1, Engine.GetMemoryStats().LiveArrays);
        second.Dispose();
        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
    }

    [Theory]
    [ClassData<EachDevice>]
    public async Task DisposingWhileAnotherThreadWritesNeverFreesItsMemory(DeviceType device)
    {
        const int Size = 1 << 16;
        for (int round = 0; round < 30; round++)
        {
            NDArray target = NDArray.Empty([Size], device: Devices.Of(device));
            TaskCompletionSource started = new(TaskCreationOptions.RunContinuationsAsynchronously);
            Task writer = Task.Run(
                () => WriteUntilDisposed(target, started), TestContext.Current.CancellationToken);
            await Task.WhenAny(started.Task, writer);

            target.Dispose();
            using NDArray wouldReuseTheMemory = NDArray.Zeros([Size], device: Devices.Of(device));

            await Assert.ThrowsAsync<ObjectDisposedException>(() => writer);
            Assert.False(wouldReuseTheMemory.ToArray<float>().ContainsAnyExcept(0f));
        }

        static void WriteUntilDisposed(NDArray target, TaskCompletionSource started)
        {
            while (true)
            {
                Rand.Normal(destination: target);
                started.TrySetResult();
            }
        }
    }

    [Fact]
    public Task TemporariesSurviveCollectionsDuringTheirCalls() => WhileCollecting(() =>
    {
        for (int i = 0; i < 100_000; i++)
        {
            long last = NDArray.Wrap([0, i], [1, 2]).Transpose().To(DType.Int64)
                .GetValue<long>(1, 0);
            Assert.Equal(i, last);
        }

        return Task.CompletedTask;
    });

    [Fact]
    public void AWrappedBufferLivesExactlyAsLongAsTheEngineHoldsIt()
    {
        (DLPackTensor export, WeakReference buffer) = ExportWrappedBuffer();
        GC.Collect(GC.MaxGeneration, GCCollectionMode.Forced, blocking: true, compacting: true);

        using (NDArray x = NDArray.FromDLPack(export))
        {
            Assert.True(buffer.IsAlive);
            Assert.Equal([1, 2, 3], x.ToArray<int>());
        }

        CollectGarbage();
        Assert.False(buffer.IsAlive);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static (DLPackTensor, WeakReference) ExportWrappedBuffer()
        {
            int[] values = [1, 2, 3];
            using NDArray x = NDArray.Wrap(values, [3]);
            return (x.ToDLPack(), new WeakReference(values));
        }
    }

    [Fact]
    public void DroppedArraysAreFreedAmongDisposedOnesAndKeptOnesAreNot()
    {
        long before = SettledLiveArrays();

        NDArray[] kept = [.. Enumerable.Range(0, 300).Select(DisposeOneDropOneKeepOne)];

        Assert.Equal(before + kept.Length, SettledLiveArrays());
        Assert.Equal(Enumerable.Range(0, 300), kept.Select(array => array.GetValue<int>(0)));
        Array.ForEach(kept, array => array.Dispose());

        static NDArray DisposeOneDropOneKeepOne(int value)
        {
            NDArray.Empty([1]).Dispose();
            _ = NDArray.Empty([1]);
            NDArray.Empty([1]).Dispose();
            return NDArray.FromSpan([value]);
        }
    }

    [Fact]
    public void AFinalizerThatDisposesOneArrayKeepsTheNextThatItMakes()
    {
        List<NDArray> made = [];
        Abandon(made);

        CollectGarbage();

        using NDArray replacement = Assert.Single(made);
        Assert.Equal([0, 1], replacement.ToArray<float>());

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Abandon(List<NDArray> made) => GC.KeepAlive(new Replacer(Counting([2]), made));
    }

    [Fact]
    public void ThreadsThatDisposeTheSameArraysFreeEachOnce()
    {
        long before = SettledLiveArrays();
        NDArray[] arrays = [.. Enumerable.Range(0, 20_000).Select(_ => NDArray.Empty([1]))];

        Parallel.For(0, 4, _ => Array.ForEach(arrays, array => array.Dispose()));

        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
    }

    [Fact]
    public void DroppedArraysOf64MiBStayUnder2GiB()
    {
        string mostAlive = Child.Probe("drop-large-arrays");

        Assert.InRange(long.Parse(mostAlive, CultureInfo.InvariantCulture), 1, 31);
    }

    [Theory]
    [InlineData(DeviceType.Cpu, 1_000_000)]
    [InlineData(DeviceType.Cuda, 1_000)]
    public void ReadingElementsLeavesNoArraysBehind(DeviceType device, int reads)
    {
        using NDArray x = Counting([2, 2], device);
        long before = SettledLiveArrays();

        long sum = 0;
        for (int i = 0; i < reads; i++)
        {
            sum += (long)x.GetValue<float>(1, i % 2);
        }

        Assert.Equal(reads / 2 * (2 + 3), sum);
        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
    }

    [Fact]
    public void CallsOnExistingArraysAllocateNoManagedMemory()
    {
        using var generator = new Generator(1);
        using NDArray x = Counting([4, 4]), y = Counting([4, 4]), state = Counting([4, 4]);
        (Xavier xavier, Sgd sgd) = (new(), new(momentum: 0.9));
        UseArrays(); // Looks up the ops.

        long before = GC.GetAllocatedBytesForCurrentThread();
        UseArrays();

        Assert.Equal(0, GC.GetAllocatedBytesForCurrentThread() - before);

        void UseArrays()
        {
            Rand.Normal(0, 1, x.Shape, x.DType, x.Device, generator, destination: x);
            NDArray.Full(x.Shape, x.GetValue<float>(x.Rank, x.Strides[1]), destination: y);
            NDArray.Copy(x, destination: y);
            NDArray.Add(x, 2, alpha: 0.5, destination: y).Exp(destination: y);
            NDArray alias = y;
            alias *= x;
            NDArray.Concat([x], destination: y);
            x.Sum([], destination: y);
            y.Assign([1.., Subscript.Ellipsis], 3);
            y.Fill(1);
            xavier.Initialize(x, generator);
            sgd.Update(x, y, state);
            generator.State = generator.State with { Draw = 0 };
            using Pinned<float> pinned = y.Pin<float>();
            x.CopyTo(pinned.Span);
            x.CopyFrom(pinned.ReadOnlySpan);
        }
    }

    private sealed class Replacer(NDArray old, List<NDArray> made)
    {
        ~Replacer()
        {
            old.Dispose();
            made.Add(Counting([2]));
        }
    }

    [Theory]
    [InlineData(20, "^0 0$")]
    [InlineData(100, " 0$")]
    public void ALoopThatDisposesLargeArraysCausesNoFullCollections(int count, string expected) =>
        Assert.Matches(expected, Child.Probe($"dispose-temporaries {count}"));
}
