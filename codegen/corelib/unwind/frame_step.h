// What it takes to unwind one x86-64 frame, read from the tables that the C++ unwinder reads.
#pragma once

#include <array>
#include <cstdint>

namespace rb {

// The DWARF numbers of the registers that a call preserves: rbp, rbx and r12 to r15.
inline constexpr std::array<uint8_t, 6> kPreservedRegisters = {6, 3, 12, 13, 14, 15};

struct FrameStep {
  enum class Kind : uint8_t {
    kUnknown,  // Not read yet.
    kPass,     // The frame has no landing pad for this call.
    kLand,     // It has one, and is generated code.
    kCatch,    // It is catch_unwind's.
    kNative,   // It has a pad of other C++ code.
    kStop,     // It has no frame pointer, or unusual tables.
  };
  static constexpr unsigned kSlotBits = 4;
  static constexpr unsigned kLastSlot = (1 << kSlotBits) - 1;

  // How many words below the caller's stack pointer the frame has saved
  // kPreservedRegisters[index], or 0 if it has not.
  unsigned slot(unsigned index) const { return (slots >> (index * kSlotBits)) & kLastSlot; }

  Kind kind : 8;
 uint32_t slots : 24;
  int32_t pad_offset;  // For kLand: from the return address.
};

// The step for the frame that `return_address` returns into. It is not a safepoint.
FrameStep read_frame_step(uintptr_t return_address);

}  // namespace rb
