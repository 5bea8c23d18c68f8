namespace NDForge;

public sealed partial class NDArray
{
    /// <summary>Gives <c>x1</c> where this mask is true, and <c>x2</c> elsewhere.</summary>
    /// <remarks>
    /// TorchSharp's method takes the condition as its first argument instead. So that such a call
    /// is not misread, this one refuses it.
    /// </remarks>
    /// <param name="x1">A number, or an array that does not hold bools.</param>
    /// <param name="x2">An array or a number.</param>
    /// <param name="destination">The array to write.</param>
    /// <returns><c>destination</c>, or else a new array to dispose.</returns>
    /// <exception cref="ArgumentException">A value, dtype or shape does not fit.</exception>
    public NDArray Where(Operand x1, Operand x2, NDArray? destination = null) =>
        DType == DType.Bool && x1.Array?.DType != DType.Bool
            ? Where(this, x1, x2, destination)
            : throw new ArgumentTypeException(
                "In c.Where(x1, x2), c is the condition, so it must hold bools and x1 must not. "
                + "For TorchSharp's x.where(condition, y), write NDArray.Where(condition, x, y).");
}
