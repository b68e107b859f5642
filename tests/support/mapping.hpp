#pragma once

#include <cstddef>
#include <span>

namespace lanewise_test {

/// Zeroed pages between two that fault on any access. Pages cost no memory until they are written.
class Mapping {
 public:
  explicit Mapping(std::size_t least_bytes);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* begin() const { return usable_.data(); }
  std::byte* end() const { return usable_.data() + usable_.size(); }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(begin());
  }

 private:
  std::span<std::byte> whole_;
  std::span<std::byte> usable_;
};

}  // namespace lanewise_test
