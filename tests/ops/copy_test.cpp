#include <catch2/catch_test_macros.hpp>

#include "ops/copy_bindings.hpp"

namespace lanewise_test {
namespace {

using lw::bfloat16, lw::float16;
using std::int8_t, std::uint8_t, std::int16_t, std::int32_t, std::int64_t;

const Registration kernels{
    compile<Float, Double, Half, Converting<float, bfloat16>, Converting<double, float16>,
            Converting<bfloat16, double>, With<int64_t>, With<uint8_t>, Converting<int32_t, int64_t>,
            Converting<int32_t, double>>(bindings::copy),
    compile<Float, Double, Brain>(bindings::add_to),
    compile<Float, Double, Mixed, With<float, double, float16>>(bindings::arithmetic),
    compile<Float, Double, Mixed>(bindings::where),
    compile<Converting<float, int8_t>, Converting<float16, uint8_t>, Converting<double, int16_t>>(
        bindings::quantize),
    compile<Converting<int8_t, float>, Converting<uint8_t, bfloat16>, Converting<int16_t, float>>(
        bindings::dequantize),
};

TEST_CASE("compound assignment works on views, temporary views and tensors") {
  const Buffer<float> y(count_up({2, 19})), row(count_up({19}) + 1);
  lw::View<float> named = y.out;
  named += row.in;
  named *= row.in;
  named -= 3;
  y.out.select(0, 1) /= row.in;
  const Values before = (count_up({2, 19}) + row.values()) * row.values() - 3;
  CHECK(holds(y, where(Values({2, 1}, {0, 1}), before / row.values(), before)));

  lw::Tensor<float> tensor({19}, 1.0f);
  tensor += row.in;
  CHECK(tensor(18) == 20);
}

TEST_CASE("a target does not grow to fit its source") {
  const Buffer<float> row({3}, 1), matrix({2, 3}, 2);
  lw::View<float> target = row.out;
  CHECK_THROWS_AS(target += matrix.in, lw::Error);
  CHECK_THROWS_AS(lw::copy(matrix.in, target), lw::Error);
  CHECK(holds(row, 1));
}

TEST_CASE("a matrix can be added to its own transpose") {
  const Values rows = count_up({128, 1});
  const Buffer<float> matrix(broadcast_to(rows, {128, 128}));
  lw::View<float> a = matrix.out;
  a += matrix.in.transpose(0, 1);
  CHECK(holds(matrix, rows + count_up({128})));
}

TEST_CASE("a row of the target can be broadcast over it") {
  const Buffer<float> matrix(count_up({40, 33}) + 1);
  lw::View<float> a = matrix.out;
  a /= matrix.in.select(0, 0);
  CHECK(holds(matrix, (count_up({40, 33}) + 1) / (count_up({33}) + 1)));
}

TEST_CASE("quantize rounds ties to even, saturates, and sends NaN to the zero point") {
  const Shape shape = {5, 10};
  const Buffer<float> x(repeat({1, 3, 5, -1, -3, 1e30, -1e30, infinity, -infinity, not_a_number}, shape));
  const Buffer<int8_t> q(shape, 9);
  lw::copy(x.in, lw::quantize(q.out, 2.0, Index{3}));
  CHECK(holds(q, repeat({3, 5, 5, 3, 1, 127, -128, 127, -128, 3}, shape)));
}

template <class T>
void check_narrow_sources(Index columns) {
  const Values values = count_up({70, columns});
  for (Index row_stride = -3; row_stride <= 3; ++row_stride) {
    for (const Index column_stride : {-211, -1, 1, 211}) {
      INFO(columns << " columns, strides " << row_stride << " and " << column_stride);
      const Array x(type_of<T>(), values.shape, {row_stride, column_stride});
      x.assign(values);
      const Buffer<T> y(values.shape, -1);
      lw::copy(view_of<const T>(x), y.out);
      CHECK(holds(y, x.values()));
    }
  }
}

TEST_CASE("a few columns are gathered from any small strides") {
  for (Index columns = 1; columns <= 9; ++columns) {
    check_narrow_sources<float>(columns);
    check_narrow_sources<double>(columns);
  }
}

}  // namespace
}  // namespace lanewise_test
