#pragma once

#include <lanewise/core/integer.hpp>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <string_view>

namespace lanewise {

class Dims;

/// What every failed check throws. The message names the operation, the rule and the values. Without
/// exceptions the message is printed and the program aborts.
class Error : public std::invalid_argument {
 public:
  LANEWISE_INLINE explicit Error(const char* message) : std::invalid_argument(message) {}
  LANEWISE_INLINE explicit Error(const std::string& message) : std::invalid_argument(message) {}
  LANEWISE_INLINE Error(const Error&) = default;
  LANEWISE_INLINE Error& operator=(const Error&) = default;
};

}  // namespace lanewise

namespace lanewise::inline LANEWISE_ISA::detail {

/// One piece of a message with its type erased, so that all checks share one formatter.
struct MessagePart {
  enum class Kind { text, integer, unsigned_integer, real, dims };

  template <class T>
  LANEWISE_INLINE explicit MessagePart(const T& value) {
    if constexpr (std::is_convertible_v<const T&, const char*>) {
      kind = Kind::text, length = -1, text = value;
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      kind = Kind::text, length = static_cast<int>(value.size()), text = value.data();
    } else if constexpr (std::is_same_v<T, Dims>) {
      kind = Kind::dims, length = value.size(), dims = value.begin();
    } else if constexpr (std::is_unsigned_v<T>) {
      kind = Kind::unsigned_integer, unsigned_integer = value;
    } else if constexpr (IntegerLike<T>) {
      kind = Kind::integer, integer = Integer(value);
    } else {
      kind = Kind::real, real = static_cast<double>(value);
    }
  }

  Kind kind;
  int length = 0;  // Negative for text that ends at its terminator.
  union {
    const char* text;
    long long integer;
    unsigned long long unsigned_integer;
    double real;
    const Index* dims;
  };
};

[[noreturn]] LANEWISE_COLD inline void raise_error(const char* operation,
                                                   std::initializer_list<MessagePart> parts) {
  constexpr int capacity = 1024;
  char message[capacity];
  int used = 0;
  // Once the buffer is full, each further piece writes only the terminator.
  const auto end = [&] { return message + lesser(used, capacity - 1); };
  const auto room = [&] { return static_cast<std::size_t>(message + capacity - end()); };

  used += std::snprintf(end(), room(), "%s: ", operation);
  for (const MessagePart& part : parts) {
    switch (part.kind) {
      case MessagePart::Kind::text:
        used += std::snprintf(end(), room(), "%.*s", part.length, part.text);
        break;
      case MessagePart::Kind::integer: used += std::snprintf(end(), room(), "%lld", part.integer); break;
      case MessagePart::Kind::unsigned_integer:
        used += std::snprintf(end(), room(), "%llu", part.unsigned_integer);
        break;
      case MessagePart::Kind::real: used += std::snprintf(end(), room(), "%g", part.real); break;
      case MessagePart::Kind::dims:
        used += std::snprintf(end(), room(), "(");
        for (int i = 0; i < part.length; ++i) {
          const long long extent = part.dims[i];
          used += std::snprintf(end(), room(), "%s%lld", i > 0 ? ", " : "", extent);
        }
        used += std::snprintf(end(), room(), ")");
        break;
    }
  }
#if LANEWISE_EXCEPTIONS
  throw Error(message);
#else
  std::fprintf(stderr, "%s\n", message);
  std::abort();
#endif
}

/// Throws `Error("operation: parts...")`. A part is a string, an integer, a real number or a `Dims`.
template <class... Parts>
[[noreturn]] LANEWISE_INLINE void fail(const char* operation, const Parts&... parts) {
  raise_error(operation, {MessagePart(parts)...});
}

/// Fails unless `condition` holds.
template <class... Parts>
LANEWISE_INLINE constexpr void require(bool condition, const char* operation, const Parts&... parts) {
  if (!condition) [[unlikely]]
    fail(operation, parts...);
}

}  // namespace lanewise::inline LANEWISE_ISA::detail
