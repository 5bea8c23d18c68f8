namespace NDForge.Tests;

/// <summary>Scopes and streams follow the logical flow of control, and not the thread.</summary>
public class FlowTests
{
    private const nint PerThreadStream = 2; // cudaStreamPerThread

    [Fact]
    public Task AnInlineContinuationIsOutsideTheScopesOfItsThread() => OnThePool(async () =>
    {
        using NDArray leaf = NDArray.Ones([2], requiresGrad: true);
        var signal = new TaskCompletionSource();
        Task<NDArray> waiting = DoubleAfter(signal.Task, leaf);
        NDArray own;
        using (new DisposeScope())
        using (Autograd.NoGrad())
        {
            signal.SetResult();
            Assert.True(waiting.IsCompleted);
            own = leaf * 2;
            Assert.False(own.RequiresGrad);
        }

        using NDArray result = await waiting;
        Assert.Equal((true, false), (own.IsDisposed, result.IsDisposed));
        Assert.True(result.RequiresGrad);
    });

    [Fact]
    public Task AContinuationKeepsItsEarlierSettingAndItsArrays() => OnThePool(async () =>
    {
        using NDArray leaf = NDArray.Ones([2], requiresGrad: true);
        var signal = new TaskCompletionSource();
        Task<NDArray> waiting;
        using (new DisposeScope())
        using (Autograd.NoGrad())
        {
            waiting = DoubleAfter(signal.Task, leaf);
        }

        using (new DisposeScope())
        {
            signal.SetResult();
            Assert.True(waiting.IsCompleted && Autograd.IsEnabled);
        }

        using NDArray result = await waiting;
        Assert.False(result.RequiresGrad);
    });

    [Theory]
    [InlineData("loop")]
    [InlineData("query")]
    [InlineData("task")]
    [InlineData("inline task")]
    [InlineData("thread")]
    public void WorkStartedInScopesRecordsNothingAndKeepsItsArrays(string way)
    {
        using NDArray leaf = NDArray.Ones([2], requiresGrad: true);
        var results = new NDArray[16];
        using (new DisposeScope())
        using (Autograd.NoGrad())
        {
            RunEach(way, results.Length, i => results[i] = leaf * 2);
        }

        Assert.All(results, result => Assert.False(result.IsDisposed || result.RequiresGrad));
        Array.ForEach(results, result => result.Dispose());
        RunEach(way, results.Length, i => results[i] = leaf * 2);
        Assert.All(results, result => Assert.True(result.RequiresGrad));
        Array.ForEach(results, result => result.Dispose());
    }

    [Fact]
    public void AScopeInsideAParallelLoopIsItsOwn()
    {
        var kept = new NDArray[16];
        using (new DisposeScope())
        {
            RunEach("loop", kept.Length, i =>
            {
                NDArray temporary;
                using (var scope = new DisposeScope())
                {
                    kept[i] = scope.Keep((temporary = Counting([1])) + 1);
                }

                Assert.True(temporary.IsDisposed);
            });
        }

        Assert.All(kept, array => Assert.False(array.IsDisposed));
        Array.ForEach(kept, array => array.Dispose());
    }

    [Fact]
    public void EndingNoGradKeepsOtherAmbientValues()
    {
        var other = new AsyncLocal<int>();
        for (int i = 1; i < 4; i++)
        {
            using (Autograd.NoGrad())
            {
                other.Value = i;
            }

            Assert.Equal((i, true), (other.Value, Autograd.IsEnabled));
        }
    }

    [Fact]
    public async Task AStreamHoldsAcrossAnAwaitAndDoesNotStayWithTheThread()
    {
        var signal = new TaskCompletionSource();
        Task<nint> seen = StreamAfterSignal();
        Assert.Equal(0, Cuda.GetStream(0));

        await Task.Run(signal.SetResult, TestContext.Current.CancellationToken);

        Assert.Equal(PerThreadStream, await seen);

        async Task<nint> StreamAfterSignal()
        {
            Cuda.SetStream(0, PerThreadStream);
            await signal.Task;
            return Cuda.GetStream(0);
        }
    }

    // A test runner's synchronization context would keep continuations from running inline.
    private static Task OnThePool(Func<Task> test) => Task.Run(test);

    private static async Task<NDArray> DoubleAfter(Task signal, NDArray x)
    {
        await signal;
        return x * 2;
    }

    private static void RunEach(string way, int count, Action<int> work)
    {
        switch (way)
        {
            case "loop":
                Parallel.For(0, count, Slowly);
                break;
            case "query":
                ParallelEnumerable.Range(0, count).ForAll(Slowly);
                break;
            case "task":
                Task.Run(All).Wait();
                break;
            case "inline task":
                new Task(All).RunSynchronously();
                break;
            default:
                var thread = new Thread(All);
                thread.Start();
                thread.Join();
                break;
        }

        void All() => Enumerable.Range(0, count).ToList().ForEach(work);

        // So that the calling thread does not get through all of them alone.
        void Slowly(int i)
        {
            Thread.Sleep(5);
            work(i);
        }
    }
}
