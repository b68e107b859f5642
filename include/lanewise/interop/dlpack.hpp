#pragma once

// Opt-in: views of DLPack tensors, and DLPack tensors of views and tensors. Nothing is copied.

#include <lanewise/core/tensor.hpp>

#include <dlpack/dlpack.h>

#include <utility>

namespace lanewise::inline LANEWISE_ISA {
namespace detail {

template <Element T>
constexpr DLDataType dlpack_type() {
  DLDataTypeCode code = std::is_signed_v<T> ? kDLInt : kDLUInt;
  if (Real<T>) code = half_format<T> == HalfFormat::bfloat16 ? kDLBfloat : kDLFloat;
  if (std::is_same_v<T, bool>) code = kDLBool;
  return {static_cast<std::uint8_t>(code), 8 * sizeof(T), 1};
}

/// Checks a tensor against the element type, and returns its first element.
inline void* read_dlpack(const DLTensor& tensor, DLDataType type, Layout& layout) {
  const DLDeviceType device = tensor.device.device_type;
  require(device == kDLCPU || device == kDLCUDAHost || device == kDLROCMHost, "view", "DLPack device type ",
          static_cast<int>(device), " is not host memory");
  const DLDataType found = tensor.dtype;
  require(found.code == type.code && found.bits == type.bits && found.lanes == type.lanes, "view",
          "DLPack type (code, bits, lanes) is ", Dims{found.code, found.bits, found.lanes}, ", not ",
          Dims{type.code, type.bits, type.lanes});
  require(tensor.ndim >= 0 && tensor.ndim <= max_rank, "view", "DLPack rank ", tensor.ndim,
          " is outside 0 to ", max_rank);
  require(tensor.ndim == 0 || tensor.shape != nullptr, "view", "the DLPack tensor has no shape");

  const Index element_size = type.bits / 8;
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  set_row_major("view", layout, std::span(tensor.shape, rank), element_size);
  if (tensor.strides != nullptr) layout.strides = std::span(tensor.strides, rank);
  if (tensor.data == nullptr) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(tensor.data);
  require(
      tensor.byte_offset <= UINTPTR_MAX - address && (address + tensor.byte_offset) % (type.bits / 8) == 0,
      "view", "DLPack byte offset ", tensor.byte_offset, " does not lead to an aligned element of ",
      element_size, " bytes");
  return static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
}

/// A managed tensor with all that it points to.
template <class Managed, class Source>
struct DlpackExport {
  Source source;
  Layout layout = source.layout();
  Managed managed = {};
};

}  // namespace detail

/// A view of a DLPack tensor whose elements are `T`. The tensor stays its owner's.
///
/// Errors: the memory is not the host's; the type is not `T`; the first element is misaligned; the errors of
/// `View`.
template <Element T>
View<T> view(const DLTensor& tensor) {
  Layout layout;
  void* data = detail::read_dlpack(tensor, detail::dlpack_type<std::remove_const_t<T>>(), layout);
  return View<T>(static_cast<T*>(data), layout.shape, layout.strides);
}

template <Element T>
View<T> view(const DLManagedTensor& tensor) {
  return lanewise::view<T>(tensor.dl_tensor);
}

#ifdef DLPACK_MAJOR_VERSION
/// Further errors: another major version; a read-only tensor where `T` is not const.
template <Element T>
View<T> view(const DLManagedTensorVersioned& tensor) {
  detail::require(tensor.version.major == DLPACK_MAJOR_VERSION, "view", "DLPack major version ",
                  tensor.version.major, " is not ", DLPACK_MAJOR_VERSION);
  detail::require(std::is_const_v<T> || (tensor.flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0, "view",
                  "the DLPack tensor is read-only, so its view needs const elements");
  return lanewise::view<T>(tensor.dl_tensor);
}
#endif

/// A `DLManagedTensor` or `DLManagedTensorVersioned`, whose receiver must call its `deleter` once. It takes
/// over a `Tensor` that is moved in, and only refers to the elements of anything else. Only the versioned
/// kind can tell the receiver that they are const.
template <class Managed = DLManagedTensor, Viewable X>
[[nodiscard]] Managed* to_dlpack(X&& x) {
  using Source = std::conditional_t<LastingView<X>, decltype(detail::as_view(x)), std::remove_cvref_t<X>>;
  using Export = detail::DlpackExport<Managed, Source>;
  auto* exported = new Export{std::forward<X>(x)};
  Managed& managed = exported->managed;
  managed.manager_ctx = exported;
  managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  managed.dl_tensor = {const_cast<ValueOf<X>*>(exported->source.data()),
                       {kDLCPU, 0},
                       exported->source.rank(),
                       detail::dlpack_type<ValueOf<X>>(),
                       exported->layout.shape.data(),
                       exported->layout.strides.data(),
                       0};
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.flags = WritableView<Source> ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY;
  }
#endif
  return &managed;
}

}  // namespace lanewise::inline LANEWISE_ISA
