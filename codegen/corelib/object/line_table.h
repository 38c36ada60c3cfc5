// Maps return addresses in generated code to source frames, for backtraces.
//
// The back end makes one table for each piece of machine code and registers it before that code
// runs. Tables are never removed, and looking one up takes no lock, allocates nothing and is not a
// safepoint.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rb {

/// The strings live as long as the process.
struct SourceFrame {
  const char* file;
  const char* label;
  uint32_t line;
};

/// Writes up to `capacity` frames of the call that returns to `return_address`, the innermost
/// inlined one first, and returns how many it wrote. An address outside generated code has none.
size_t source_frames_at(const void* return_address, SourceFrame* frames, size_t capacity);

/// The stored form: this header, its rows, its sites, then NUL-terminated strings.
struct LineTable {
  static constexpr uint32_t kVersion = 1;
  static constexpr uint32_t kNoSite = UINT32_MAX;

  /// The code from `code_offset` up to the next row's belongs to `site`. Rows are sorted.
  struct Row {
    uint32_t code_offset;
    uint32_t site;
  };

  /// `file` and `label` are offsets into the strings; `caller` is the site that this is inlined at.
  struct Site {
    uint32_t file;
    uint32_t label;
    uint32_t line;
    uint32_t caller;
  };

  uint32_t version;
  uint32_t code_size;
  uint32_t row_count;
  uint32_t site_count;
};

/// Registers the table of the machine code that starts at `code`. Any OS thread may call it.
extern "C" void rb_add_line_table(const void* code, const LineTable* table);

}  // namespace rb
