// Initializes two models by parameter name, creates momentum state and takes one SGD step.
// The checksum is the same on every device, instruction set and thread count.
using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Security.Cryptography;
using NDForge;

Device device = Cuda.DeviceCount > 0 ? Device.Cuda() : Device.Cpu;
Console.WriteLine($"ndforge on {device} (threads: {Engine.ThreadCount}, SIMD: {Engine.SimdLevel})");

using var scope = new DisposeScope(); // Disposes every array created below.
using var generator = new Generator(42);
OrderedDictionary<string, NDArray> weights = [];
foreach ((string name, long[] shape) in Models.Gpt2Small().Concat(Models.Segmenter()))
{
    weights[name] = NDArray.Empty(shape, device: device);
}

// Patterns come first. Other names follow MXNet's conventions, with Xavier for weights.
using var rules = new InitRules(new Xavier());
rules.Add("gpt2.*ln_*.weight", new Ones());
rules.Add("gpt2.*.c_proj.weight", new Normal(scale: 0.02 / Math.Sqrt(2 * Models.Gpt2Layers)));
rules.Add("gpt2.*.weight", new Normal(scale: 0.02));

double initializing = Milliseconds(() => rules.Apply(weights, generator));

Console.WriteLine($"\n{"name",-30}{"shape",-15}{"rule",-15}{"mean",9}{"std",9}");
string[] examples =
[
    "gpt2.wpe.weight", "gpt2.h.0.ln_1.weight", "gpt2.h.0.mlp.c_proj.weight",
    "gpt2.h.0.mlp.c_proj.bias", "stn_loc_bias", "conv_weight", "upsampling_weight",
];
Array.ForEach(examples, name => PrintRow(name, weights[name]));

// Noise stands in for the gradients of a real loss.
var gradients = weights.ToDictionary(
    entry => entry.Key,
    entry => Rand.Normal(0, 0.01, entry.Value.Shape, device: device, generator: generator));

var sgd = new Sgd(learningRate: 0.1, momentum: 0.9);
double stepping = Milliseconds(() =>
{
    foreach ((string name, NDArray weight) in weights)
    {
        NDArray? momentum = sgd.CreateState(weight); // A training loop keeps this between steps.
        sgd.Update(weight, gradients[name], momentum);
    }
});

long count = weights.Values.Sum(weight => weight.Size);
Console.WriteLine($"\nInitialized {count:N0} values: {initializing:F0} ms");
Console.WriteLine($"Created momentum state and took one step: {stepping:F0} ms");
Console.WriteLine($"SHA-256 of the weights: {Checksum(weights.Values)}");

void PrintRow(string name, NDArray weight)
{
    float[] values = weight.ToArray<float>();
    double mean = values.Average(value => (double)value);
    double std = Math.Sqrt(values.Average(value => (value - mean) * (value - mean)));
    string shape = string.Join('x', weight.Shape.ToArray());
    string rule = rules.Choose(name, weight.Rank);
    Console.WriteLine($"{name,-30}{shape,-15}{rule,-15}{mean,9:F4}{std,9:F4}");
}

static double Milliseconds(Action work)
{
    var clock = Stopwatch.StartNew();
    work();
    Engine.Synchronize(); // A GPU may still be working.
    return clock.Elapsed.TotalMilliseconds;
}

static string Checksum(IEnumerable<NDArray> arrays)
{
    using var hash = IncrementalHash.CreateHash(HashAlgorithmName.SHA256);
    foreach (NDArray array in arrays)
    {
        using NDArray? hostCopy = array.Device == Device.Cpu ? null : array.To(Device.Cpu);
        using Pinned<float> pinned = (hostCopy ?? array).Pin<float>();
        hash.AppendData(MemoryMarshal.AsBytes(pinned.ReadOnlySpan));
    }

    return Convert.ToHexStringLower(hash.GetHashAndReset());
}
