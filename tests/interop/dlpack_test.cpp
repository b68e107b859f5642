#include <lanewise/interop/dlpack.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using Catch::Matchers::ContainsSubstring;

TEST_CASE("a view of a DLPack tensor follows its offset and strides, and checks the rest") {
  float data[16] = {};
  std::int64_t shape[] = {2, 3}, strides[] = {1, 4};
  DLTensor tensor{data, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 8};
  CHECK(&lw::view<float>(tensor)(1, 1) == data + 6);
  tensor.strides = strides;
  CHECK(&lw::view<const float>(tensor)(1, 1) == data + 7);

  const auto refuses = [&](const char* reason) {
    CHECK_THROWS_WITH(lw::view<float>(tensor), ContainsSubstring(reason));
  };
  SECTION("type") { tensor.dtype.code = kDLInt, refuses("is (0, 32, 1), not (2, 32, 1)"); }
  SECTION("lanes") { tensor.dtype.lanes = 4, refuses("is (2, 32, 4)"); }
  SECTION("device") { tensor.device.device_type = kDLCUDA, refuses("device type 2 is not host memory"); }
  SECTION("offset") { tensor.byte_offset = 6, refuses("byte offset 6"); }
  SECTION("rank") { tensor.ndim = 9, refuses("rank 9"); }
  SECTION("no shape") { tensor.shape = nullptr, refuses("no shape"); }
  SECTION("no data") { tensor.data = nullptr, refuses("null pointer"); }
  SECTION("extent") { shape[0] = -2, refuses("negative extent"); }
}

TEST_CASE("to_dlpack refers to a view and takes over a tensor") {
  lw::Tensor<lw::bfloat16> x({2, 3}, 1.5);
  const lw::bfloat16* data = x.data();
  DLManagedTensor* borrowed = lw::to_dlpack(x.transpose(0, 1));
  CHECK(borrowed->dl_tensor.dtype.code == kDLBfloat);
  CHECK(&lw::view<lw::bfloat16>(*borrowed)(2, 1) == &x(1, 2));
  CHECK_THROWS_AS(lw::view<lw::float16>(*borrowed), lw::Error);
  borrowed->deleter(borrowed);

  auto* read_only = lw::to_dlpack<DLManagedTensorVersioned>(std::as_const(x));
  CHECK(lw::view<const lw::bfloat16>(*read_only).data() == data);
  CHECK_THROWS_WITH(lw::view<lw::bfloat16>(*read_only), ContainsSubstring("read-only"));
  ++read_only->version.major;
  CHECK_THROWS_WITH(lw::view<const lw::bfloat16>(*read_only), ContainsSubstring("major version"));
  read_only->deleter(read_only);

  DLManagedTensor* owning = lw::to_dlpack(std::move(x));
  x = lw::Tensor<lw::bfloat16>();
  CHECK(owning->dl_tensor.data == data);
  CHECK(lw::view<lw::bfloat16>(*owning)(1, 2) == 1.5f);
  owning->deleter(owning);
}
