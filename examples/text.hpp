#pragma once

// Reads a text file as one number for each character.

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <vector>

struct Text {
  std::vector<std::string> alphabet;  ///< The commonest character first.
  std::vector<int> tokens;            ///< Positions in `alphabet`.
};

inline std::string read_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  std::string bytes;
  for (int byte = std::getc(file); byte > 0; byte = std::getc(file)) bytes += static_cast<char>(byte);
  const int error = std::ferror(file) != 0 ? errno : 0;
  const bool stopped_at_zero = std::feof(file) == 0;
  std::fclose(file);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot read " + path);
  if (stopped_at_zero) throw std::runtime_error(path + " is binary or UTF-16; give a text in UTF-8");
  return bytes;
}

/// Calls `visit` with the bytes of each UTF-8 character. A byte that is part of none counts as a character.
inline void for_each_character(std::string_view bytes, const auto& visit) {
  while (!bytes.empty()) {
    std::size_t length = 1;
    const bool is_lead = (bytes[0] & 0xC0) == 0xC0;
    while (is_lead && length < bytes.size() && (bytes[length] & 0xC0) == 0x80) ++length;
    visit(bytes.substr(0, length));
    bytes.remove_prefix(length);
  }
}

/// Drops a byte order mark and carriage returns. Where there are more than `alphabet_limit` different
/// characters, the rarest become one, which prints as `?`.
inline Text read_text(const std::string& path, std::size_t alphabet_limit) {
  std::string bytes = read_file(path);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  std::erase(bytes, '\r');
  if (bytes.empty()) throw std::runtime_error(path + " is empty");

  Text text;
  std::unordered_map<std::string_view, std::size_t> counts, token_of;
  for_each_character(bytes, [&](std::string_view character) {
    if (counts[character]++ == 0) text.alphabet.emplace_back(character);
  });
  std::stable_sort(text.alphabet.begin(), text.alphabet.end(),
                   [&](const std::string& a, const std::string& b) { return counts[a] > counts[b]; });
  for (std::size_t i = 0; i < text.alphabet.size(); ++i) {
    token_of[text.alphabet[i]] = std::min(i, alphabet_limit - 1);
  }
  for_each_character(bytes, [&](std::string_view character) {
    text.tokens.push_back(static_cast<int>(token_of[character]));
  });
  if (text.alphabet.size() > alphabet_limit) {
    text.alphabet.resize(alphabet_limit);
    text.alphabet.back() = "?";
  }
  return text;
}
