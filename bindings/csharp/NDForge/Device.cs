using System.Runtime.InteropServices;

namespace NDForge;

/// <summary>A kind of device.</summary>
public enum DeviceType
{
    /// <summary>The host's processors and memory.</summary>
    Cpu = 1,

    /// <summary>An NVIDIA GPU.</summary>
    Cuda = 2,

    /// <summary>None: arrays have a shape and a dtype, but no memory.</summary>
    Meta = 12,
}

/// <summary>Where an array's memory is, and where ops on it run.</summary>
/// <param name="Type">The kind of device.</param>
/// <param name="Id">The CUDA ordinal; otherwise 0.</param>
[StructLayout(LayoutKind.Sequential)]
public readonly record struct Device(DeviceType Type, int Id)
{
    /// <summary>The host.</summary>
    public static Device Cpu => new(DeviceType.Cpu, 0);

    /// <summary>Where ops check their arguments, and give only shapes and dtypes.</summary>
    public static Device Meta => new(DeviceType.Meta, 0);

    /// <summary>The GPU with the given ordinal.</summary>
    public static Device Cuda(int id = 0) => new(DeviceType.Cuda, id);

    /// <summary>Returns a name such as <c>cpu</c> or <c>cuda:1</c>.</summary>
    public override string ToString() =>
        (Type is DeviceType.Cpu or DeviceType.Meta ? $"{Type}" : $"{Type}:{Id}").ToLowerInvariant();
}
