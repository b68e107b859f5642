#include "support/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace lanewise_test {

Mapping::Mapping(std::size_t least_bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t size = (least_bytes + page - 1) / page * page;
  void* start = mmap(nullptr, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  whole_ = {static_cast<std::byte*>(start), size + 2 * page};
  usable_ = whole_.subspan(page, size);
  if (mprotect(begin(), size, PROT_READ | PROT_WRITE) != 0) {
    throw std::system_error(errno, std::generic_category(), "mprotect");
  }
}

Mapping::~Mapping() { munmap(whole_.data(), whole_.size()); }

}  // namespace lanewise_test
