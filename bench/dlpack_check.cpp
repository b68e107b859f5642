// Checks the DLPack header in both directions against libtorch's real tensors.

#include <ATen/ATen.h>
#include <ATen/DLConvertor.h>
#include <lanewise/interop/dlpack.hpp>
#include <lanewise/lanewise.hpp>

#include <cstdio>
#include <memory>
#include <string>

namespace lw = lanewise;

namespace {

int failures = 0;

void check(bool passed, const std::string& what) {
  std::printf("%-6s %s\n", passed ? "ok" : "FAILED", what.c_str());
  failures += passed ? 0 : 1;
}

using Exported = std::unique_ptr<DLManagedTensor, void (*)(DLManagedTensor*)>;

Exported exported(const at::Tensor& tensor) {
  DLManagedTensor* const managed = at::toDLPack(tensor);
  return {managed, managed->deleter};
}

/// Runs lanewise's softmax from one of libtorch's tensors into another.
template <class T>
void check_softmax(const at::Tensor& x, const std::string& what) {
  const at::Tensor y = at::zeros(x.sizes(), x.options());
  const Exported from = exported(x), to = exported(y);
  const auto input = lw::view<const T>(from->dl_tensor);
  check(input.data() == x.data_ptr(), what + ": the view shares the tensor's memory");

  lw::softmax(input, lw::view<T>(to->dl_tensor), {.axis = 1});
  const double tolerance = sizeof(T) == 2 ? 1e-2 : 1e-5;
  check(at::allclose(y.to(at::kDouble), at::softmax(x.to(at::kDouble), 1), tolerance, 1e-7),
        what + ": softmax agrees");
}

/// Hands libtorch a strided view, then the tensor itself.
template <class T>
void check_export(at::ScalarType type, const std::string& name) {
  lw::Tensor<T> x({4, 6});
  for (int i = 0; i < 24; ++i) x.data()[i] = static_cast<T>(static_cast<float>(i));
  const void* const data = x.data();
  const at::Tensor expected = at::arange(24).reshape({4, 6}).to(type);

  const at::Tensor part = at::fromDLPack(lw::to_dlpack(x.slice(1, 1, 6, 2).transpose(0, 1)));
  check(part.equal(expected.slice(1, 1, 6, 2).t()), name + ": libtorch reads a strided view");
  const at::Tensor whole = at::fromDLPackVersioned(lw::to_dlpack<DLManagedTensorVersioned>(std::move(x)));
  check(whole.data_ptr() == data && whole.equal(expected), name + ": libtorch takes over a tensor");
}

template <class T>
void check_type(at::ScalarType type) {
  const std::string name = c10::toString(type);
  const at::Tensor x = at::randn({3, 10, 5, 7}).to(type);
  check_softmax<T>(x, name + ", contiguous");
  check_softmax<T>(x.contiguous(at::MemoryFormat::ChannelsLast), name + ", channels-last");
  check_softmax<T>(x.slice(1, 1, 9, 2).transpose(2, 3), name + ", sliced and transposed");
  check_softmax<T>(x.narrow(0, 1, 1).expand({4, 10, 5, 7}), name + ", expanded");
  check_export<T>(type, name);
}

template <class T>
bool refuses(const at::Tensor& tensor) {
  try {
    (void)lw::view<T>(exported(tensor)->dl_tensor);
    return false;
  } catch (const lw::Error&) {
    return true;
  }
}

}  // namespace

int main() {
  at::manual_seed(1);
  check_type<float>(at::kFloat);
  check_type<double>(at::kDouble);
  check_type<lw::float16>(at::kHalf);
  check_type<lw::bfloat16>(at::kBFloat16);
  check(lw::sum(lw::view<const lw::Index>(exported(at::arange(100))->dl_tensor)) == 4950, "Long: sum agrees");
  check(refuses<float>(at::zeros({2}, at::kInt)), "Int is refused as float");
  check(refuses<lw::float16>(at::zeros({2}, at::kBFloat16)), "BFloat16 is refused as float16");
  return failures == 0 ? 0 : 1;
}
