#pragma once

// Opt-in: views of mdspans and mdspans of views, from the standard library or from the reference
// implementation. Nothing is copied.

#include <lanewise/core/tensor.hpp>

#include <array>
#include <utility>
#include <version>

#if defined(__cpp_lib_mdspan)
#include <mdspan>
#elif __has_include(<experimental/mdspan>)
#include <experimental/mdspan>
#else
#include <mdspan/mdspan.hpp>
#endif

namespace lanewise::inline LANEWISE_ISA {
namespace detail {

#if defined(__cpp_lib_mdspan)
namespace mdspan_library = std;
#elif defined(MDSPAN_IMPL_STANDARD_NAMESPACE)
namespace mdspan_library = MDSPAN_IMPL_STANDARD_NAMESPACE;
#else
namespace mdspan_library = std::experimental;
#endif

template <class M, std::size_t... Axis>
auto view_of_mdspan(const M& span, std::index_sequence<Axis...>) {
  if constexpr (M::rank() == 0) {
    return lanewise::view(span.data_handle() + span.mapping()(), {});
  } else {
    const auto first = span.empty() ? 0 : span.mapping()(static_cast<typename M::index_type>(0 * Axis)...);
    return lanewise::view(span.data_handle() + first, {span.extent(Axis)...}, {span.stride(Axis)...});
  }
}

}  // namespace detail

/// An mdspan of any implementation whose layout is strided and whose elements are plain memory.
template <class M>
concept StridedMdspan =
    M::is_always_strided() && std::is_same_v<typename M::data_handle_type, typename M::element_type*> &&
    std::is_same_v<typename M::reference, typename M::element_type&>;

/// `view(m)(i, j, ...)` is `m[i, j, ...]`, in any strided layout.
template <StridedMdspan M>
View<typename M::element_type> view(const M& span) {
  return detail::view_of_mdspan(span, std::make_index_sequence<M::rank()>{});
}

/// The mdspan that `to_mdspan` returns.
template <class T, std::size_t Rank>
using Mdspan = detail::mdspan_library::mdspan<T, detail::mdspan_library::dextents<Index, Rank>,
                                              detail::mdspan_library::layout_stride>;

/// An mdspan of `layout_stride` over the elements of a view.
///
/// Errors: the view has another rank; it is flipped or broadcast, which `layout_stride` cannot express.
template <std::size_t Rank, LastingView X>
auto to_mdspan(X&& x) {
  using Result = Mdspan<std::remove_pointer_t<decltype(x.data())>, Rank>;
  detail::require(x.rank() == Rank, "to_mdspan", "shape ", x.shape(), " is not of rank ", Rank);
  std::array<Index, Rank> extents{};
  std::array<Index, Rank> strides{};
  for (std::size_t axis = 0; axis != Rank; ++axis) {
    detail::require(x.strides()[axis] > 0 || x.shape()[axis] == 1 || x.empty(), "to_mdspan", "strides ",
                    x.strides(), " are not all positive");
    extents[axis] = x.shape()[axis];
    strides[axis] = detail::greater(x.strides()[axis], 1);
  }
  return Result(x.data(), typename Result::mapping_type(typename Result::extents_type(extents), strides));
}

}  // namespace lanewise::inline LANEWISE_ISA
