#pragma once

// The promise that overlap is safe, for the operations that have loops of their own.

#include <lanewise/engine/overlap.hpp>
#include <lanewise/engine/plane.hpp>
#include <lanewise/engine/scratch.hpp>

namespace lanewise::inline LANEWISE_ISA::detail {

/// If an output would spoil an input, points its footprint at a row-major copy that lives as long as this
/// object.
class SavedInput {
 public:
  SavedInput(Footprint& x, PlaneCopy copy, bool is_spoiled)
      : buffer_(is_spoiled ? x.shape->product() * x.element_size + batch_bytes : 0) {
    if (!is_spoiled) return;
    strides_ = row_major_strides(*x.shape);
    Index from[max_rank], to[max_rank];
    for (int axis = 0; axis < strides_.size(); ++axis) {
      from[axis] = (*x.shape)[axis] > 1 ? (*x.strides)[axis] * x.element_size : 0;
      to[axis] = strides_[axis] * x.element_size;
    }
    copy_strided(copy, x.element_size, {reinterpret_cast<Address>(buffer_.data()), to},
                 {reinterpret_cast<Address>(x.data), from}, x.shape->data(), strides_.size());
    x.data = buffer_.data();
    x.strides = &strides_;
  }

 private:
  Scratch<std::byte> buffer_;
  Dims strides_;
};

}  // namespace lanewise::inline LANEWISE_ISA::detail
