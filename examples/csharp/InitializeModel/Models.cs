/// <summary>The names and shapes of two models' parameters.</summary>
internal static class Models
{
    public const int Gpt2Layers = 12;

    public static IEnumerable<(string Name, long[] Shape)> Gpt2Small()
    {
        const long Width = 768;
        yield return ("gpt2.wte.weight", [50257, Width]);
        yield return ("gpt2.wpe.weight", [1024, Width]);

        (string Name, long[] Shape)[] block =
        [
            ("ln_1", [Width]),
            ("attn.c_attn", [Width, 3 * Width]),
            ("attn.c_proj", [Width, Width]),
            ("ln_2", [Width]),
            ("mlp.c_fc", [Width, 4 * Width]),
            ("mlp.c_proj", [4 * Width, Width]),
        ];
        for (int layer = 0; layer < Gpt2Layers; layer++)
        {
            foreach ((string name, long[] shape) in block)
            {
                yield return ($"gpt2.h.{layer}.{name}.weight", shape);
                yield return ($"gpt2.h.{layer}.{name}.bias", [shape[^1]]);
            }
        }

        yield return ("gpt2.ln_f.weight", [Width]);
        yield return ("gpt2.ln_f.bias", [Width]);
    }

    /// <summary>
    /// A spatial transformer, a convolution and an upsampling, named as in MXNet.
    /// </summary>
    public static IEnumerable<(string Name, long[] Shape)> Segmenter() =>
    [
        ("stn_loc_weight", [6, 32]),
        ("stn_loc_bias", [6]),
        ("conv_weight", [64, 32, 3, 3]),
        ("conv_bias", [64]),
        ("norm_gamma", [64]),
        ("norm_beta", [64]),
        ("upsampling_weight", [64, 1, 4, 4]),
    ];
}
