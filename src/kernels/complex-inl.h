// The arithmetic primitives for complex lanes.

template <class V>
NDF_INLINE Complex<V> Add(Complex<V> a, Complex<V> b) {
  return {a.real + b.real, a.imag + b.imag};
}

template <class V>
NDF_INLINE Complex<V> Sub(Complex<V> a, Complex<V> b) {
  return {a.real - b.real, a.imag - b.imag};
}

template <class V>
NDF_INLINE Complex<V> Mul(Complex<V> a, Complex<V> b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

// Smith's method, which divides through by the larger part of b so that nothing is squared.
template <class V>
NDF_INLINE Complex<V> Div(Complex<V> a, Complex<V> b) {
  const auto is_wide = Abs(b.real) >= Abs(b.imag);
  const V larger = IfThenElse(is_wide, b.real, b.imag);
  const V smaller = IfThenElse(is_wide, b.imag, b.real);
  const auto is_zero = larger == Like(larger, 0);
  const V ratio = IfThenElse(is_zero, Like(larger, 0), smaller / larger);
  const V scale = IfThenElse(is_zero, Abs(smaller), larger + smaller * ratio);
  return {IfThenElse(is_wide, a.real + a.imag * ratio, a.real * ratio + a.imag) / scale,
          IfThenElse(is_wide, a.imag - a.real * ratio, a.imag * ratio - a.real) / scale};
}

template <class V>
NDF_INLINE Complex<V> Negate(Complex<V> x) {
  return {Negate(x.real), Negate(x.imag)};
}

template <class V>
NDF_INLINE V Abs(Complex<V> x) {
  return math::Hypot(x.real, x.imag);
}
