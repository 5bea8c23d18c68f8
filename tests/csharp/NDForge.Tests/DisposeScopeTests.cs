namespace NDForge.Tests;

public class DisposeScopeTests
{
    [Fact]
    public void DisposesOnlyWhatWasCreatedInsideIt()
    {
        using NDArray outside = Counting([2, 2]);
        long before = SettledLiveArrays();

        using (new DisposeScope())
        {
            Rand.Normal(destination: outside);
            for (int i = 0; i < 100; i++)
            {
                outside[1.., 1..].Transpose().Dispose();
            }

            Assert.Equal(before + 100, Engine.GetMemoryStats().LiveArrays);
        }

        Assert.False(outside.IsDisposed);
        Assert.Equal(before, Engine.GetMemoryStats().LiveArrays);
    }

    [Fact]
    public void KeepMovesOutOneScopeAndDetachOutOfAll()
    {
        using NDArray outside = Counting([1]);
        NDArray kept, detached;
        using (new DisposeScope())
        {
            using (var inner = new DisposeScope())
            {
                kept = inner.Keep(Counting([1]));
                detached = inner.Detach(inner.Keep(Counting([1])));
                inner.Keep(outside);
            }

            Assert.False(kept.IsDisposed);
        }

        Assert.True(kept.IsDisposed);
        Assert.False(detached.IsDisposed);
        Assert.False(outside.IsDisposed);
        detached.Dispose();
    }

    [Fact]
    public void EndingAScopeEndsThoseInsideItAndNoOther()
    {
        var outer = new DisposeScope();
        var inner = new DisposeScope();
        NDArray inInner = Counting([1]);
        outer.Dispose();
        using var later = new DisposeScope();
        NDArray inLater = Counting([1]);

        inner.Dispose();
        outer.Dispose();

        Assert.Equal((true, false), (inInner.IsDisposed, inLater.IsDisposed));
    }

    [Fact]
    public void LeavesOtherThreadsArraysAlone()
    {
        NDArray? other = null;
        using (new DisposeScope())
        {
            var thread = new Thread(() => other = Counting([1]));
            thread.Start();
            thread.Join();
        }

        Assert.False(other!.IsDisposed);
        other.Dispose();
    }

    [Fact]
    public void AnArrayThatAScopeDisposedSaysSoAndNamesTheWayOut()
    {
        var table = new Lazy<NDArray>(() => Counting([2]));
        NDArray byHand;
        using (new DisposeScope())
        {
            _ = table.Value;
            (byHand = Counting([2])).Dispose();
        }

        AssertFails<ObjectDisposedException>("DisposeScope.Suspend()", () => table.Value.Exp());
        AssertFails<ObjectDisposedException>("inside a DisposeScope", () => _ = table.Value.Rank);
        AssertFails<ObjectDisposedException>("a disposed object", () => byHand.Exp());
    }

    [Fact]
    public void NoScopeOwnsWhatIsCreatedWhileItIsSuspended()
    {
        NDArray lasting, kept, temporary, later;
        using (new DisposeScope())
        {
            using (DisposeScope.Suspend())
            {
                lasting = Counting([1]);
                using var inner = new DisposeScope();
                kept = inner.Keep((temporary = Counting([1])) + 1);
            }

            later = Counting([1]);
        }

        Assert.Equal((false, false), (lasting.IsDisposed, kept.IsDisposed));
        Assert.Equal((true, true), (temporary.IsDisposed, later.IsDisposed));
        lasting.Dispose();
        kept.Dispose();
    }
}
