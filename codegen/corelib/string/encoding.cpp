// The class Encoding, and String's methods that deal with encodings. There are three: UTF-8,
// binary, and US-ASCII, which is what numbers and symbols turn into.
#include <optional>

#include "corelib/array/array.h"
#include "corelib/string/internal.h"

namespace rb {

Class* eCompatibilityError;

namespace {

struct EncodingObject : HeapObject {
  Encoding encoding;
};

struct EncodingName {
  std::string_view name;
  const char* constant;
  Encoding encoding;
};

constexpr EncodingName kNames[] = {
    {"UTF-8", "UTF_8", Encoding::kUtf8},
    {"CP65001", "CP65001", Encoding::kUtf8},
    {"locale", nullptr, Encoding::kUtf8},
    {"external", nullptr, Encoding::kUtf8},
    {"filesystem", nullptr, Encoding::kUtf8},
    {"ASCII-8BIT", "ASCII_8BIT", Encoding::kBinary},
    {"BINARY", "BINARY", Encoding::kBinary},
    {"US-ASCII", "US_ASCII", Encoding::kUsAscii},
    {"ASCII", "ASCII", Encoding::kUsAscii},
    {"ANSI_X3.4-1968", "ANSI_X3_4_1968", Encoding::kUsAscii},
    {"646", nullptr, Encoding::kUsAscii},
};

Value encoding_objects[3];  // By Encoding. A root.
Class* eUndefinedConversionError;
Class* eInvalidByteSequenceError;
Class* eConverterNotFoundError;

std::optional<Encoding> find_encoding(Value encoding_or_name) {
  if (const auto* object = try_as<EncodingObject>(encoding_or_name)) return object->encoding;
  const std::string_view name = string_argument(encoding_or_name)->view();
  for (const EncodingName& known : kNames) {
    if (ascii::equal_ignoring_case(known.name, name)) return known.encoding;
  }
  return std::nullopt;
}

std::optional<Encoding> find_common_encoding(const Text& left, const Text& right) {
  if (left.encoding == right.encoding || right.is_ascii()) return left.encoding;
  if (left.is_ascii()) return right.encoding;
  return std::nullopt;
}

std::string_view default_replacement(Encoding encoding) {
  return encoding == Encoding::kUtf8 ? "\uFFFD" : "?";
}

// The bytes that one replacement character stands for.
size_t invalid_length(const Text& text, size_t offset) {
  return text.encoding == Encoding::kUtf8 ? utf8::truncated_length(text.bytes, offset) : 1;
}

String* scrub(String* self, Optional replacement, Block block) {
  const Text text = stable_text(self);
  if (text.is_valid()) return string_dup(self);
  StringBuilder out(text.encoding);
  for (size_t offset = 0; offset < text.size();) {
    const utf8::Char next = text.char_at(offset);
    const size_t length = next.valid ? next.length : invalid_length(text, offset);
    if (next.valid) {
      out.append(text.bytes.substr(offset, length));
    } else if (replacement.present()) {
      out.append(string_argument(*replacement));
    } else if (block) {
      out.append(string_argument(block(string_from_slice(text, offset, length))));
    } else {
      out.append(default_replacement(text.encoding));
    }
    offset += length;
  }
  return out.finish();
}

// String#encode. Only ASCII is common to any two of the encodings, so all else is an error or is
// replaced.
class Transcoder {
 public:
  Transcoder(const Text& source, Encoding target, Keywords options)
      : source_(source), options_(options), out_(target) {}

  String* run() {
    for (size_t offset = 0; offset < source_.size();) {
      const utf8::Char next = source_.char_at(offset);
      const size_t length = next.valid ? next.length : invalid_length(source_, offset);
      const std::string_view bytes = source_.bytes.substr(offset, length);
      if (next.codepoint < 0x80 || (next.valid && source_.encoding == out_.encoding())) {
        out_.append(bytes);
      } else if (next.valid) {
        replace_undefined(bytes, next.codepoint);
      } else {
        replace_invalid(bytes);
      }
      offset += length;
    }
    return out_.finish();
  }

 private:
  void append_replacement() {
    const Value replacement = options_.get("replace"_sym);
    out_.append(replacement.is_nil() ? default_replacement(out_.encoding())
                                     : string_argument(replacement)->view());
  }

  void replace_invalid(std::string_view bytes) {
    if (options_.get("invalid"_sym) == "replace"_sym) return append_replacement();
    if (source_.encoding == out_.encoding()) return out_.append(bytes);
    raise(eInvalidByteSequenceError, "%s on %s", inspect_cstr(string_new_binary(bytes)),
          encoding_description(source_.encoding));
  }

  void replace_undefined(std::string_view bytes, uint32_t codepoint) {
    if (options_.get("undef"_sym) == "replace"_sym) return append_replacement();
    if (const Value fallback = options_.get("fallback"_sym); !fallback.is_nil()) {
      const Value substitute = send(fallback, "[]"_sym, string_new(bytes, source_.encoding));
      if (!substitute.is_nil()) return out_.append(string_argument(substitute)->view());
    }
    if (source_.encoding == Encoding::kUtf8) {
      raise(eUndefinedConversionError, "U+%04X from UTF-8 to %s", codepoint,
            encoding_name(out_.encoding()));
    }
    raise(eUndefinedConversionError,
          out_.encoding() == Encoding::kUtf8
              ? R"("\x%02X" from ASCII-8BIT to UTF-8)"
              : R"("\x%02X" to UTF-8 in conversion from ASCII-8BIT to UTF-8 to US-ASCII)",
          codepoint);
  }

  Text source_;
  Keywords options_;
  StringBuilder out_;
};

String* encode(String* self, Optional target_name, Optional source_name, Keywords options) {
  options.permit({"invalid"_sym, "undef"_sym, "replace"_sym, "fallback"_sym});
  const std::string_view bytes = stable_text(self).bytes;
  const Value own = encoding_object(self->encoding());
  const std::optional<Encoding> source = find_encoding(source_name.value_or(own));
  const std::optional<Encoding> target = find_encoding(target_name.value_or(own));
  if (!source || !target) {
    raise(eConverterNotFoundError, "code converter not found (%s to %s)",
          to_s_cstr(source_name.value_or(own)), to_s_cstr(target_name.value_or(own)));
  }
  return Transcoder({bytes, *source, classify(bytes, *source)}, *target, options).run();
}

Array* names_of(EncodingObject* self) {
  Array* names = new_array();
  for (const EncodingName& known : kNames) {
    if (known.encoding == self->encoding) array_push(names, freeze(string_new(known.name)));
  }
  return names;
}

Value compatible(Value, Value left, Value right) {
  if (!is<String>(left) || !is<String>(right)) return left == right ? left : kNil;
  const auto common = find_common_encoding(as<String>(left)->text(), as<String>(right)->text());
  return common ? encoding_object(*common) : kNil;
}

// The defaults are fixed; asking for what they are already is harmless.
void require_utf8_default(Value, Value encoding) {
  if (!encoding.is_nil() && to_encoding(encoding) != Encoding::kUtf8) {
    raise(eNotImplementedError, "the default encoding is always UTF-8");
  }
}

void define_encoding_class() {
  Class* klass = define_class<EncodingObject>("Encoding", cObject, nullptr, nullptr);
  eCompatibilityError = define_class("CompatibilityError", eEncodingError, klass);
  eUndefinedConversionError = define_class("UndefinedConversionError", eEncodingError, klass);
  eInvalidByteSequenceError = define_class("InvalidByteSequenceError", eEncodingError, klass);
  eConverterNotFoundError = define_class("ConverterNotFoundError", eEncodingError, klass);
  add_root(encoding_objects);
  for (size_t index = 0; index < std::size(encoding_objects); ++index) {
    auto* object = allocate<EncodingObject>(klass);
    object->encoding = static_cast<Encoding>(index);
    encoding_objects[index] = freeze(object);
  }
  for (const EncodingName& known : kNames) {
    if (known.constant != nullptr)
      define_const(klass, known.constant, encoding_object(known.encoding));
  }

  def_singleton(klass, "find",
                [](Value, Value name) { return encoding_object(to_encoding(name)); });
  def_singleton(klass, "list", [](Value) {
    return array_of(encoding_object(Encoding::kBinary), encoding_object(Encoding::kUtf8),
                    encoding_object(Encoding::kUsAscii));
  });
  def_singleton(klass, "compatible?", compatible);
  def_singleton(klass, "default_external", [](Value) { return encoding_object(Encoding::kUtf8); });
  def_singleton(klass, "default_internal", [](Value) { return kNil; });
  def_singleton(klass, {"default_external=", "default_internal="}, require_utf8_default);
  def(klass, {"name", "to_s"}, [](EncodingObject* self) {
    return string_new(encoding_name(self->encoding), Encoding::kUsAscii);
  });
  def(klass, "names", names_of);
  def(klass, "inspect", [](EncodingObject* self) {
    StringBuilder out(Encoding::kUsAscii);
    out.append("#<Encoding:");
    out.append(encoding_description(self->encoding));
    out.append('>');
    return out.finish();
  });
  def(klass, "ascii_compatible?", [](Value) { return true; });
  def(klass, "dummy?", [](Value) { return false; });
}

}  // namespace

Value encoding_object(Encoding encoding) { return encoding_objects[static_cast<size_t>(encoding)]; }

Encoding to_encoding(Value encoding_or_name) {
  const std::optional<Encoding> encoding = find_encoding(encoding_or_name);
  if (!encoding) raise(eArgumentError, "unknown encoding name - %s", to_s_cstr(encoding_or_name));
  return *encoding;
}

Encoding common_encoding(const Text& left, const Text& right) {
  const std::optional<Encoding> common = find_common_encoding(left, right);
  if (!common) {
    raise(eCompatibilityError, "incompatible character encodings: %s and %s",
          encoding_description(left.encoding), encoding_description(right.encoding));
  }
  return *common;
}

void require_valid(const Text& text) {
  if (text.is_valid()) return;
  raise(eArgumentError, "invalid byte sequence in %s", encoding_description(text.encoding));
}

void define_encodings() {
  define_encoding_class();
  def(cString, "encoding", [](String* self) { return encoding_object(self->encoding()); });
  def(cString, "force_encoding", [](String* self, Value encoding) {
    string_set_encoding(self, to_encoding(encoding));
    return self;
  });
  def(cString, "b", [](String* self) { return string_new_binary(self->view()); });
  def(cString, "ascii_only?", [](String* self) { return self->text().is_ascii(); });
  def(cString, "valid_encoding?", [](String* self) { return self->text().is_valid(); });
  def(cString, "scrub", scrub);
  def(cString, "scrub!", [](String* self, Optional replacement, Block block) {
    if (!self->text().is_valid()) string_replace(self, scrub(self, replacement, block));
    return self;
  });
  def(cString, "encode", encode);
  def(cString, "encode!", [](String* self, Optional target, Optional source, Keywords options) {
    string_replace(self, encode(self, target, source, options));
    return self;
  });
}

}  // namespace rb
