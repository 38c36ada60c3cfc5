// String#unpack and String#unpack1.
#include <bit>

#include "corelib/array/array.h"
#include "corelib/numeric/arithmetic.h"
#include "corelib/string/internal.h"
#include "corelib/string/pack_template.h"

namespace rb {
namespace {

// Turns six-bit digits into bytes.
class SextetDecoder {
 public:
  explicit SextetDecoder(StringBuilder& out) : out_(out) {}

  void add(size_t sextet) {
    bits_ = bits_ << 6 | (sextet & 0x3F);
    pending_ += 6;
    if (pending_ < 8) return;
    pending_ -= 8;
    out_.append(static_cast<char>(bits_ >> pending_));
  }
  // Whether the digits so far could be followed by padding, and whether they waste no set bit.
  bool may_end() const { return pending_ == 2 || pending_ == 4; }
  bool is_canonical() const { return (bits_ & ((1U << pending_) - 1)) == 0; }

 private:
  StringBuilder& out_;
  uint32_t bits_ = 0;
  int pending_ = 0;
};

String* decode_base64(std::string_view text, bool strict) {
  StringBuilder out(Encoding::kBinary);
  SextetDecoder decoder(out);
  size_t digits = 0;
  for (const char c : text) {
    if (c == '=' && decoder.may_end()) break;
    const size_t sextet = kBase64Digits.find(c);
    if (sextet == std::string_view::npos) continue;
    decoder.add(sextet);
    ++digits;
  }
  if (strict && (digits % 4 == 1 || !decoder.is_canonical() ||
                 text.substr(digits) != std::string_view("==", (4 - digits % 4) % 4))) {
    raise(eArgumentError, "invalid base64");
  }
  return out.finish();
}

String* decode_uuencoded(std::string_view text) {
  StringBuilder out(Encoding::kBinary);
  while (!text.empty() && text[0] > ' ' && text[0] < 'a') {
    const std::string_view line = text.substr(0, text.find('\n'));
    const size_t end = out.size() + ((line[0] - ' ') & 0x3F);
    SextetDecoder decoder(out);
    for (size_t i = 1; out.size() < end; ++i) decoder.add(i < line.size() ? line[i] - ' ' : 0);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return out.finish();
}

// From a malformed escape on, the text is kept as it is.
String* decode_quoted_printable(std::string_view text) {
  StringBuilder out(Encoding::kBinary);
  while (!text.empty()) {
    size_t used = 1;
    if (text[0] != '=') {
      out.append(text[0]);
    } else if (text.starts_with("=\n") || text.starts_with("=\r\n")) {
      used = text.find('\n') + 1;
    } else if (text.size() > 2 && ascii::digit_value(text[1]) < 16 &&
               ascii::digit_value(text[2]) < 16) {
      out.append(static_cast<char>(ascii::digit_value(text[1]) * 16 + ascii::digit_value(text[2])));
      used = 3;
    } else {
      break;
    }
    text.remove_prefix(used);
  }
  out.append(text);

  return out.finish();
}

Value decode_fixed(const PackDirective& directive, std::string_view bytes) {
  uint64_t bits = 0;
  for (size_t i = 0; i < directive.size; ++i)
    bits |= uint64_t{static_cast<uint8_t>(bytes[directive.position_of(i)])} << (8 * i);
  if (directive.kind == PackDirective::Kind::kReal) {
    return float_new(directive.size == sizeof(float)
                         ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                         : std::bit_cast<double>(bits));
  }
  if (directive.kind == PackDirective::Kind::kUnsigned) return integer_from_unsigned(bits);
  const int unused = 64 - 8 * directive.size;
  return integer_new(static_cast<int64_t>(bits << unused) >> unused);
}

class Unpacker {
 public:
  Unpacker(String* source, Value format, Keywords options, Block block)
      : template_(string_argument(format)->view(), "unpack"), values_(block) {
    options.permit({"offset"_sym});
    const int64_t offset = to_int64(options.get("offset"_sym, fixnum(0)));
    bytes_ = source->view();
    if (offset < 0) raise(eArgumentError, "offset can't be negative");
    if (static_cast<size_t>(offset) > bytes_.size())
      raise(eArgumentError, "offset outside of string");
    position_ = offset;
  }

  // It stops once there are `most` values.
  Value run(size_t most) {
    most_ = most;
    for (PackDirective directive{}; added_ < most_ && template_.next(&directive);)
      unpack(directive);
    return values_.result(kNil);
  }

 private:
  size_t remaining() const { return bytes_.size() - position_; }

  std::string_view take(size_t count = SIZE_MAX) {
    const std::string_view taken = bytes_.substr(position_, count);
    position_ += taken.size();
    return taken;
  }

  void add(Value value) {
    values_.add(value);
    ++added_;
  }

  void move_to(size_t position, char letter) {
    if (position > bytes_.size()) raise(eArgumentError, "%c outside of string", letter);
    position_ = position;
  }

  void unpack(const PackDirective& directive) {
    const char letter = directive.letter;
    const size_t count = directive.star ? remaining() : directive.count;
    switch (letter) {
      case 'a':
      case 'A':
      case 'Z': return add(unpack_string(directive, count));
      case 'b':
      case 'B': return add(unpack_digits(directive, 1));
      case 'h':
      case 'H': return add(unpack_digits(directive, 4));
      case 'm': return add(decode_base64(take(), directive.count == 0));
      case 'u': return add(decode_uuencoded(take()));
      case 'M': return add(decode_quoted_printable(take()));
      case 'x': return move_to(position_ + count, letter);
      case 'X': return move_to(position_ - count, letter);
      case '@': return move_to(directive.has_count || directive.star ? count : 0, letter);
      case 'U':
      case 'w':
        for (size_t i = 0; i < count && remaining() > 0 && added_ < most_; ++i) {
          add(letter == 'U' ? unpack_codepoint() : unpack_compressed());
        }
        return;
      default: return unpack_fixed(directive);
    }
  }

  void unpack_fixed(const PackDirective& directive) {
    if (directive.size == 0) template_.raise_unknown(directive.letter);
    const size_t count = directive.star ? remaining() / directive.size : directive.count;
    for (size_t i = 0; i < count && added_ < most_; ++i) {
      add(remaining() < directive.size ? kNil : decode_fixed(directive, take(directive.size)));
    }
  }

  String* unpack_string(const PackDirective& directive, size_t count) {
    std::string_view field = take(count);
    if (directive.letter == 'A') {
      field = field.substr(0, field.find_last_not_of(std::string_view(" \0", 2)) + 1);
    } else if (const size_t end = field.find('\0');
               directive.letter == 'Z' && end != std::string_view::npos) {
      if (directive.star) position_ -= field.size() - end - 1;
      field = field.substr(0, end);
    }
    return string_new_binary(field);
  }

  String* unpack_digits(const PackDirective& directive, size_t bits) {
    const size_t per_byte = 8 / bits;
    const size_t count =
        std::min(directive.star ? SIZE_MAX : directive.count, remaining() * per_byte);
    const std::string_view bytes = take((count + per_byte - 1) / per_byte);
    StringBuilder out(Encoding::kUsAscii);
    for (size_t i = 0; i < count; ++i) {
      const size_t position = i % per_byte * bits;
      const size_t shift = ascii::is_upper(directive.letter) ? 8 - bits - position : position;
      out.append("0123456789abcdef"[bytes[i / per_byte] >> shift & ((1U << bits) - 1)]);
    }
    return out.finish();
  }

  Value unpack_codepoint() {
    const utf8::Char next = utf8::decode(bytes_, position_);
    const size_t expected = std::countl_one(static_cast<uint8_t>(bytes_[position_]));
    if (!next.valid && expected > remaining() && expected <= utf8::kMaxLength) {
      raise(eArgumentError, "malformed UTF-8 character (expected %zu bytes, given %zu bytes)",
            expected, remaining());
    }
    if (!next.valid) raise(eArgumentError, "malformed UTF-8 character");
    position_ += next.length;
    return fixnum(next.codepoint);
  }

  Value unpack_compressed() {
    size_t count = 1;
    while (count < remaining() && static_cast<uint8_t>(bytes_[position_ + count - 1]) > 0x7F)
      ++count;
    const std::string_view bytes = take(count);
    auto* groups = static_cast<uint32_t*>(allocate_untraced(count * sizeof(uint32_t)));
    std::transform(bytes.rbegin(), bytes.rend(), groups, [](char byte) { return byte & 0x7F; });
    return integer_from_groups({groups, count}, 7);
  }

  PackTemplate template_;
  Pieces values_;
  std::string_view bytes_;
  size_t position_ = 0;
  size_t added_ = 0;
  size_t most_ = 0;
};

}  // namespace

void define_unpack() {
  def(cString, "unpack", [](String* self, Value format, Keywords options, Block block) {
    return Unpacker(self, format, options, block).run(SIZE_MAX);
  });
  def(cString, "unpack1", [](String* self, Value format, Keywords options) {
    return array_at(as<Array>(Unpacker(self, format, options, {}).run(1)), 0);
  });
}

}  // namespace rb
