#include <lanewise/interop/eigen.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <unsupported/Eigen/CXX11/Tensor>

#include <utility>

namespace {

using Catch::Matchers::ContainsSubstring;

template <class T>
concept CanView = requires(T&& x) { lw::view(static_cast<T&&>(x)); };

static_assert(CanView<Eigen::MatrixXf&> && !CanView<Eigen::MatrixXf> && !CanView<Eigen::VectorXf>);
static_assert(CanView<Eigen::Tensor<float, 2>&> && !CanView<Eigen::Tensor<float, 2>>);
static_assert(!CanView<decltype(Eigen::MatrixXf() * 2)>);
static_assert(lw::Half<Eigen::half> && lw::half_format<Eigen::bfloat16> == lw::HalfFormat::bfloat16);

template <class M>
void check_matrix(M&& matrix) {
  const auto x = lw::view(static_cast<M&&>(matrix));
  REQUIRE(x.shape() == lw::Dims{matrix.rows(), matrix.cols()});
  for (lw::Index i = 0; i < matrix.rows(); ++i) {
    for (lw::Index j = 0; j < matrix.cols(); ++j) CHECK(x(i, j) == matrix(i, j));
  }
}

template <class V>
void check_vector(V&& vector) {
  const auto x = lw::view(static_cast<V&&>(vector));
  REQUIRE(x.shape() == lw::Dims{vector.size()});
  for (lw::Index i = 0; i < vector.size(); ++i) CHECK(x(i) == vector(i));
}

}  // namespace

TEST_CASE("a view of an Eigen object has its elements in its own index order") {
  Eigen::MatrixXf m(4, 5);
  for (int i = 0; i < 20; ++i) m.data()[i] = static_cast<float>(i);
  Eigen::Array<float, 4, 5, Eigen::RowMajor> by_rows = m;
  Eigen::VectorXf vector = m.col(1);
  check_matrix(m);
  check_matrix(by_rows);
  check_matrix(m.transpose());
  check_matrix(m.block(1, 2, 2, 3));
  check_matrix(by_rows.rightCols(2));
  check_matrix(Eigen::Ref<const Eigen::MatrixXf>(m.topRows(2)));
  check_matrix(Eigen::Map<Eigen::MatrixXf, 0, Eigen::Stride<7, 2>>(m.data(), 3, 2));
  auto row = m.row(2);
  check_vector(row);
  check_vector(vector);
  check_vector(vector.segment(1, 2));
  check_vector(m.diagonal());
  check_vector(by_rows.col(3));

  lw::view(m.block(1, 2, 2, 3))(1, 2) = -1;
  CHECK(m(2, 4) == -1);
  static_assert(std::is_same_v<decltype(lw::view(std::as_const(m))), lw::View<const float>>);
}

TEST_CASE("a view of an Eigen tensor has its elements in its own index order") {
  Eigen::Tensor<float, 3> by_columns(2, 3, 4);
  Eigen::TensorFixedSize<double, Eigen::Sizes<2, 3>> fixed;
  using RowMap = Eigen::TensorMap<Eigen::Tensor<float, 3, Eigen::RowMajor>>;
  RowMap by_rows(by_columns.data(), 2, 3, 4);
  CHECK(lw::view(by_columns).shape() == lw::Dims{2, 3, 4});
  CHECK(&lw::view(by_columns)(1, 0, 2) == &by_columns(1, 0, 2));
  CHECK(&lw::view(RowMap(by_rows))(1, 0, 2) == &by_rows(1, 0, 2));
  CHECK(&lw::view(fixed)(1, 1) == &fixed(1, 1));

  CHECK(&lw::to_eigen<RowMap>(lw::view(by_rows))(1, 0, 2) == &by_rows(1, 0, 2));
  CHECK_THROWS_WITH(lw::to_eigen<RowMap>(lw::view(by_columns)),
                    ContainsSubstring("the tensor map needs (12, 4, 1)"));
  CHECK_THROWS_WITH(lw::to_eigen<RowMap>(lw::view(by_rows).select(0, 0)), ContainsSubstring("not of rank 3"));
}

TEST_CASE("to_eigen maps the elements of a view") {
  lw::Tensor<float> x({3, 4}, lw::padded_rows);
  lw::to_eigen(x.select(1, 2)).setConstant(2);
  CHECK(x(1, 2) == 2);
  CHECK(lw::to_eigen(std::as_const(x)).sum() == 6);
  CHECK(&lw::to_eigen(x.transpose(0, 1).flip(0))(0, 2) == &x(2, 3));
  CHECK(lw::view(lw::to_eigen(x)).strides() == x.strides());
  CHECK_THROWS_WITH(lw::to_eigen(x.unsqueeze(0)), "to_eigen: shape (1, 3, 4) is not of rank 1 or 2");
}
