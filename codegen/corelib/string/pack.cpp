// Array#pack.
#include <bit>

#include "corelib/array/array.h"
#include "corelib/numeric/arithmetic.h"
#include "corelib/string/escape.h"
#include "corelib/string/internal.h"
#include "corelib/string/pack_template.h"

namespace rb {
namespace {

class Packer {
 public:
  Packer(Array* items, std::string_view format, std::string_view prefix)
      : items_(items), template_(format, "pack") {
    out_.append(prefix);
  }

  String* run() {
    Encoding encoding = Encoding::kUsAscii;
    for (PackDirective directive{}; template_.next(&directive);) {
      const char letter = directive.letter;
      if (letter == 'U' && encoding == Encoding::kUsAscii) encoding = Encoding::kUtf8;
      const bool keeps_ascii = letter == 'm' || letter == 'M' || letter == 'u';
      if (letter != 'U' && !keeps_ascii) encoding = Encoding::kBinary;
      pack(directive);
    }
    out_.set_encoding(encoding);
    return out_.finish();
  }

 private:
  Value next_item() {
    if (used_ >= items_->size()) raise(eArgumentError, "too few arguments");
    return array_at(items_, static_cast<int64_t>(used_++));
  }

  std::string_view next_bytes() {
    const Value item = next_item();
    return item.is_nil() ? std::string_view() : string_argument(item)->view();
  }

  void pack(const PackDirective& directive) {
    const size_t distance = directive.star ? 0 : directive.count;
    switch (directive.letter) {
      case 'a':
      case 'A':
      case 'Z': return pack_string(directive, next_bytes());
      case 'b':
      case 'B': return pack_digits(directive, next_bytes(), 1);
      case 'h':
      case 'H': return pack_digits(directive, next_bytes(), 4);
      case 'm':
      case 'u': return pack_lines(directive, string_argument(next_item())->view());
      case 'M': return pack_quoted_printable(directive, to_s(next_item())->view());
      case 'x': return resize(out_.size() + distance);
      case '@': return resize(distance);
      case 'X':
        if (distance > out_.size()) raise(eArgumentError, "X outside of string");
        return resize(out_.size() - distance);
      default: return pack_numbers(directive);
    }
  }

  void resize(size_t size) {
    if (size > out_.size()) out_.append_repeated('\0', size - out_.size());
    out_.truncate(size);
  }

  void pack_numbers(const PackDirective& directive) {
    if (directive.size == 0 && directive.letter != 'U' && directive.letter != 'w') {
      template_.raise_unknown(directive.letter);
    }
    for (size_t i = 0; directive.star ? used_ < items_->size() : i < directive.count; ++i) {
      const Value item = next_item();
      if (directive.letter == 'U') {
        pack_codepoint(to_int64(item));
      } else if (directive.letter == 'w') {
        pack_compressed(to_int(item));
      } else {
        pack_fixed(directive, item);
      }
      poll();
    }
  }

  void pack_fixed(const PackDirective& directive, Value item) {
    uint64_t bits;
    if (directive.kind != PackDirective::Kind::kReal) {
      bits = integer_low_bits(item.is_fixnum() ? item : to_int(item));
    } else if (directive.size == sizeof(float)) {
      bits = std::bit_cast<uint32_t>(static_cast<float>(to_double(item)));
    } else {
      bits = std::bit_cast<uint64_t>(to_double(item));
    }
    char* bytes = out_.extend(directive.size);
    for (size_t i = 0; i < directive.size; ++i)
      bytes[directive.position_of(i)] = static_cast<char>(bits >> (8 * i));
  }

  void pack_codepoint(int64_t code) {
    constexpr int64_t kLargestInFourBytes = 0x1FFFFF;
    if (code < 0 || code > kLargestInFourBytes) raise(eRangeError, "pack(U): value out of range");
    out_.append_codepoint(static_cast<uint32_t>(code));
  }

  // Seven bits a byte, most significant first; all bytes but the last have the top bit set.
  void pack_compressed(Value integer) {
    if (integer_sign(integer) < 0) raise(eArgumentError, "can't compress negative numbers");
    const std::span<uint32_t> groups = integer_to_groups(integer, 7);
    for (size_t index = groups.size(); index-- > 0;) {
      out_.append(static_cast<char>(index > 0 ? groups[index] | 0x80 : groups[index]));
    }
  }

  void pack_string(const PackDirective& directive, std::string_view bytes) {
    const size_t width =
        directive.star ? bytes.size() + (directive.letter == 'Z' ? 1 : 0) : directive.count;
    bytes = bytes.substr(0, width);
    out_.append(bytes);
    out_.append_repeated(directive.letter == 'A' ? ' ' : '\0', width - bytes.size());
  }

  // Binary or hexadecimal digits; a capital letter puts the first in a byte's high bits.
  void pack_digits(const PackDirective& directive, std::string_view digits, size_t bits) {
    const size_t wanted = directive.star ? digits.size() : directive.count;
    digits = digits.substr(0, wanted);
    const size_t per_byte = 8 / bits;
    const size_t start = out_.size();
    for (size_t offset = 0; offset < digits.size(); offset += per_byte) {
      unsigned byte = 0;
      size_t position = 0;
      for (const char digit : digits.substr(offset, per_byte)) {
        const unsigned value =
            (bits == 4 && ascii::is_alpha(digit) ? digit + 9 : digit) & ((1U << bits) - 1);
        byte |= value << (ascii::is_upper(directive.letter) ? 8 - bits - position : position);
        position += bits;
      }
      out_.append(static_cast<char>(byte));
    }
    // Missing digits count half a byte each, even binary ones.
    resize(bits == 4 ? start + (wanted + 1) / 2 : out_.size() + (wanted - digits.size() + 1) / 2);
  }

  // Base 64 and uuencode, which both write three bytes as four digits.
  void pack_lines(const PackDirective& directive, std::string_view bytes) {
    const bool is_uu = directive.letter == 'u';
    if (!is_uu && directive.count == 0) return append_sextets(bytes, false);
    const size_t per_line =
        directive.count <= 2
            ? 45
            : (is_uu ? std::min<size_t>(directive.count, 63) : directive.count) / 3 * 3;
    for (size_t offset = 0; offset < bytes.size(); offset += per_line) {
      const std::string_view line = bytes.substr(offset, per_line);
      if (is_uu) out_.append(static_cast<char>(' ' + line.size()));
      append_sextets(line, is_uu);
      out_.append('\n');
    }
  }

  void append_sextets(std::string_view bytes, bool is_uu) {
    for (size_t offset = 0; offset < bytes.size(); offset += 3) {
      const std::string_view group = bytes.substr(offset, 3);
      uint32_t bits = 0;
      for (size_t i = 0; i < group.size(); ++i)
        bits |= static_cast<uint8_t>(group[i]) << (16 - 8 * i);
      for (size_t i = 0; i < 4; ++i) {
        const uint32_t sextet = bits >> (18 - 6 * i) & 0x3F;
        if (is_uu) {
          out_.append(sextet == 0 ? '`' : static_cast<char>(' ' + sextet));
        } else {
          out_.append(i <= group.size() ? kBase64Digits[sextet] : '=');
        }
      }
    }
  }

  void pack_quoted_printable(const PackDirective& directive, std::string_view bytes) {
    const size_t longest_line = directive.count <= 1 ? 72 : directive.count;
    size_t line_start = out_.size();
    const auto end_line = [&](std::string_view ending) {
      out_.append(ending);
      line_start = out_.size();
    };
    for (const char byte : bytes) {
      if (byte == '\n') {
        const bool after_blank =
            out_.size() > line_start && (out_.view().ends_with(' ') || out_.view().ends_with('\t'));
        end_line(after_blank ? "=\n\n" : "\n");
      } else if (byte == '\t' || (ascii::is_print(byte) && byte != '=')) {
        out_.append(byte);
      } else {
        append_hex(out_, "=", static_cast<uint8_t>(byte), 2);
      }
      if (out_.size() - line_start > longest_line) end_line("=\n");
    }
    if (out_.size() > line_start) end_line("=\n");
  }

  Array* items_;
  size_t used_ = 0;
  PackTemplate template_;
  StringBuilder out_;
};

String* pack(Array* self, Value format, Keywords options) {
  options.permit({"buffer"_sym});
  const std::string_view text = string_argument(format)->view();
  const Value buffer = options.get("buffer"_sym);
  if (buffer.is_nil()) return Packer(self, text, {}).run();
  if (!is<String>(buffer))
    raise(eTypeError, "buffer must be String, not %s", class_name_of(buffer));
  String* target = as<String>(buffer);
  string_assign(target, Packer(self, text, target->view()).run()->view(), target->encoding());
  return target;
}

}  // namespace

void define_pack() { def(cArray, "pack", pack); }

}  // namespace rb
