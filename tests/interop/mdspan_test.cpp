#include <lanewise/interop/mdspan.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace md = lw::detail::mdspan_library;

TEST_CASE("a view of an mdspan has its elements in its own index order") {
  float data[24] = {};
  const md::mdspan<float, md::extents<int, 2, 3, 4>> right(data);
  const md::mdspan<const float, md::dextents<std::size_t, 2>, md::layout_left> left(data, 4, 6);
  const md::mdspan<float, md::extents<int>> scalar(data + 5);
  CHECK(lw::view(right).shape() == lw::Dims{2, 3, 4});
  CHECK(&lw::view(right)(1, 0, 2) == data + 14);
  CHECK(&lw::view(left)(1, 2) == data + 9);
  CHECK(&lw::view(scalar)() == data + 5);
  static_assert(std::is_same_v<decltype(lw::view(left)), lw::View<const float>>);
}

TEST_CASE("to_mdspan keeps the elements of a view") {
  lw::Tensor<double> x({4, 6});
  const auto part = x.slice(1, 1, 6, 2).transpose(0, 1);
  const auto span = lw::to_mdspan<2>(part);
  CHECK(span.extent(0) == 3);
  CHECK(&span[std::array{2, 1}] == &x(1, 5));
  CHECK(lw::view(span).strides() == part.strides());
  CHECK(lw::to_mdspan<1>(x.select(0, 1).slice(0, 0, 1).flip(0)).stride(0) == 1);
  CHECK_THROWS_WITH(lw::to_mdspan<3>(x), "to_mdspan: shape (4, 6) is not of rank 3");
  CHECK_THROWS_WITH(lw::to_mdspan<2>(x.flip(0)), "to_mdspan: strides (-6, 1) are not all positive");
}
