#pragma once

// Opt-in: needs Eigen 3.4 or 5.

#include <lanewise/core/tensor.hpp>
#include <lanewise/gemm/batch.hpp>

namespace lanewise::inline LANEWISE_ISA {

struct GemmOptions {
  double alpha = 1;
  double beta = 0;
  Executor on = {};
};

namespace detail {

template <class A, Viewable X, class T = ValueOf<X>>
MatrixStack stack_of(const X& x) {
  return {footprint(x), std::is_same_v<T, A>, &convert_plane<A, T, A>, &copy_plane<Carrier<sizeof(T)>>};
}

}  // namespace detail

/// `c[i] = alpha * a[i] * b[i] + beta * c[i]` for `a` of shape `(..., M, K)`, `b` of `(..., K, N)` and `c` of
/// `(..., M, N)`. The leading axes of `a` and `b` broadcast to those of `c`; to transpose a factor, pass a
/// transposed view. Sums are in `double` if an operand is, else in `float`. With `beta = 0`, `c` is never
/// read. The last bits may depend on the thread count and on the size of the batch.
///
/// Errors: a rank is below 2; the shapes do not agree; `c` overlaps itself.
template <Viewable Left, Viewable Right, WritableView Result>
  requires Real<ValueOf<Left>> && Real<ValueOf<Right>> && Real<ValueOf<Result>>
void batch_gemm(const Left& a, const Right& b, Result&& c, const GemmOptions& options = {}) {
  constexpr bool is_double =
      sizeof(ValueOf<Left>) == 8 || sizeof(ValueOf<Right>) == 8 || sizeof(ValueOf<Result>) == 8;
  using A = std::conditional_t<is_double, double, float>;
  detail::run_gemm(detail::stack_of<A>(a), detail::stack_of<A>(b), detail::stack_of<A>(c),
                   &detail::convert_plane<ValueOf<Result>, A, A>,
                   detail::direct_products<A, ValueOf<Left>, ValueOf<Right>>(), static_cast<A>(options.alpha),
                   static_cast<A>(options.beta), options.on);
}

}  // namespace lanewise::inline LANEWISE_ISA
