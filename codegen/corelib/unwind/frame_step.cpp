// Reads as much of .eh_frame and .gcc_except_table as ordinary frames use. Whatever else it meets
// makes the step a kStop, which is always safe.
#include "corelib/unwind/frame_step.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

#include "corelib/object/line_table.h"
#include "corelib/unwind/throw.h"

namespace rb {

struct FdeBases {
  uintptr_t text;
  uintptr_t data;
  uintptr_t function;
};
// The unwinder exports this, but installs no header for it.
const uint8_t* find_fde(uintptr_t address, FdeBases* bases) asm("_Unwind_Find_FDE");

namespace {

constexpr int64_t kWordBytes = 8;
constexpr uint64_t kFramePointer = kPreservedRegisters[0];
constexpr uint64_t kReturnAddress = 16;

// DW_EH_PE_*
enum Encoding : uint8_t {
  kAbsolute = 0x00,
  kUleb128 = 0x01,
  kUnsigned4 = 0x03,
  kUnsigned8 = 0x04,
  kSigned4 = 0x0b,
  kSigned8 = 0x0c,
  kFormatMask = 0x0f,
  kPcRelative = 0x10,
  kOmitted = 0xff,
};

// DW_CFA_*. The last three carry an operand in their low bits.
enum Instruction : uint8_t {
  kNop = 0x00,
  kAdvance1 = 0x02,
  kAdvance2 = 0x03,
  kAdvance4 = 0x04,
  kRememberState = 0x0a,
  kRestoreState = 0x0b,
  kDefineCfa = 0x0c,
  kDefineCfaRegister = 0x0d,
  kDefineCfaOffset = 0x0e,
  kArgumentsSize = 0x2e,
  kOperandMask = 0x3f,
  kAdvance = 0x40,
  kSave = 0x80,
  kRestore = 0xc0,
};

// Once it has given up, what it returns means nothing, and callers must follow no address.
class TableReader {
 public:
  void move_to(const uint8_t* position) { position_ = position; }
  const uint8_t* position() const { return position_; }
  bool is_before(const uint8_t* end) const { return understands_ && position_ < end; }
  bool understands() const { return understands_; }
  void require(bool condition) { understands_ &= condition; }

  template <class Number>
  Number fixed() {
    Number number;
    std::memcpy(&number, position_, sizeof number);
    position_ += sizeof number;
    return number;
  }
  uint8_t byte() { return fixed<uint8_t>(); }

  uint64_t uleb128() {
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      const uint8_t part = byte();
      number |= uint64_t{part & 0x7fU} << shift;
      if (part < 0x80) return number;
    }
  }

  uint64_t number(uint8_t format) {
    switch (format) {
      case kUleb128: return uleb128();
      case kUnsigned4: return fixed<uint32_t>();
      case kSigned4: return fixed<int32_t>();
      case kAbsolute:
      case kUnsigned8:
      case kSigned8: return fixed<uint64_t>();
      default: require(false); return 0;
    }
  }

  const uint8_t* pointer(uint8_t encoding) {
    const uint8_t* field = position_;
    const uint64_t value = number(encoding & ~kPcRelative);
    const bool is_relative = (encoding & kPcRelative) != 0 && value != 0;
    return reinterpret_cast<const uint8_t*>(value +
                                            (is_relative ? reinterpret_cast<uintptr_t>(field) : 0));
  }

  // Reads a record's length, and returns its end.
  const uint8_t* begin_record() {
    const auto length = fixed<uint32_t>();
    require(length != UINT32_MAX);
    return position_ + length;
  }

 private:
  const uint8_t* position_ = nullptr;
  bool understands_ = true;
};

// Offsets into the code are from the start of the function.
class FrameDescription {
 public:
  FrameDescription(const uint8_t* fde, uint64_t return_offset) : return_offset_(return_offset) {
    in_.move_to(fde);
    const uint8_t* end = in_.begin_record();
    if (!in_.understands()) return;
    const uint8_t* link = in_.position();
    read_cie(link - in_.fixed<uint32_t>());
    in_.move_to(link + sizeof(uint32_t));
    read_fde(end);
    if (call_sites_ != nullptr && in_.understands()) find_landing_pad();
  }

  bool is_understood() const { return in_.understands(); }
  // 0 if the call has none.
  uint64_t landing_pad() const { return landing_pad_; }
  bool has_pushed_arguments() const { return arguments_size_ != 0; }
  bool has_frame_pointer() const {
    return row_.cfa_register == kFramePointer && row_.cfa_offset == 2 * kWordBytes;
  }
  uint32_t slots() const { return row_.slots; }

 private:
  struct Row {
    uint64_t cfa_register;
    uint64_t cfa_offset;
    uint32_t slots;  // As in FrameStep.
  };

  void read_cie(const uint8_t* cie) {
    constexpr uint8_t kMinusOneWord = 0x78;  // In signed LEB128.
    in_.move_to(cie);
    const uint8_t* end = in_.begin_record();
    in_.fixed<uint32_t>();
    in_.require(in_.byte() == 1);  // The version.
    const std::string_view augmentation = reinterpret_cast<const char*>(in_.position());
    const bool has_handlers = augmentation == "zPLR";
    in_.require(has_handlers || augmentation == "zR");
    in_.move_to(in_.position() + augmentation.size() + 1);
    // The units of code and of data, and the column of the return address.
    in_.require(in_.byte() == 1 && in_.byte() == kMinusOneWord && in_.byte() == kReturnAddress);
    if (!in_.understands()) return;
    in_.uleb128();  // The size of the augmentation's data.
    if (has_handlers) {
      in_.number(in_.byte() & kFormatMask);  // The personality routine.
      call_sites_encoding_ = in_.byte();
    }
    address_encoding_ = in_.byte();
    execute_until(end);
  }

  void read_fde(const uint8_t* end) {
    in_.number(address_encoding_ & kFormatMask);  // The start of the code, and its size.
    in_.number(address_encoding_ & kFormatMask);
    if (!in_.understands()) return;
    in_.uleb128();
    if (call_sites_encoding_ != kOmitted) call_sites_ = in_.pointer(call_sites_encoding_);
    execute_until(end);
  }

  void execute_until(const uint8_t* end) {
    while (in_.is_before(end) && code_offset_ < return_offset_) execute(in_.byte());
  }

  void execute(uint8_t instruction) {
    const uint8_t operand = instruction & kOperandMask;
    switch (instruction > kOperandMask ? instruction - operand : instruction) {
      case kNop: break;
      case kAdvance: code_offset_ += operand; break;
      case kAdvance1: code_offset_ += in_.byte(); break;
      case kAdvance2: code_offset_ += in_.fixed<uint16_t>(); break;
      case kAdvance4: code_offset_ += in_.fixed<uint32_t>(); break;
      case kSave: set_slot(operand, in_.uleb128()); break;
      case kRestore: set_slot(operand, 0); break;
      case kDefineCfa: row_.cfa_register = in_.uleb128(); [[fallthrough]];
      case kDefineCfaOffset: row_.cfa_offset = in_.uleb128(); break;
      case kDefineCfaRegister: row_.cfa_register = in_.uleb128(); break;
      case kArgumentsSize: arguments_size_ = in_.uleb128(); break;
      case kRememberState:
        in_.require(!remembered_);
        remembered_ = row_;
        break;
      case kRestoreState:
        in_.require(remembered_.has_value());
        row_ = remembered_.value_or(row_);
        remembered_.reset();
        break;
      default: in_.require(false);
    }
  }

  void set_slot(uint64_t number, uint64_t slot) {
    if (number == kReturnAddress) return in_.require(slot == 1);
    const size_t index =
        std::ranges::find(kPreservedRegisters, number) - kPreservedRegisters.begin();
    in_.require(index < kPreservedRegisters.size() && slot <= FrameStep::kLastSlot);
    const size_t shift = index * FrameStep::kSlotBits;
    row_.slots = (row_.slots & ~(FrameStep::kLastSlot << shift)) | (slot << shift);
  }

  void find_landing_pad() {
    in_.move_to(call_sites_);
    in_.require(in_.byte() == kOmitted);  // Pads are counted from the start of the function.
    if (!in_.understands()) return;
    if (in_.byte() != kOmitted) in_.uleb128();  // Where the types of the catch clauses are.
    const uint8_t format = in_.byte();
    const uint64_t size = in_.uleb128();
    for (const uint8_t* end = in_.position() + size; in_.is_before(end); in_.uleb128()) {
      const uint64_t start = in_.number(format);
      const uint64_t length = in_.number(format);
      landing_pad_ = in_.number(format);
      if (start < return_offset_ && return_offset_ <= start + length) return;
    }
    in_.require(false);  // A call that is not listed must not throw.
  }

  const uint64_t return_offset_;
  TableReader in_;
  uint8_t address_encoding_ = kOmitted;
  uint8_t call_sites_encoding_ = kOmitted;
  const uint8_t* call_sites_ = nullptr;
  uint64_t code_offset_ = 0;
  Row row_ = {};
  std::optional<Row> remembered_;
  uint64_t arguments_size_ = 0;
  uint64_t landing_pad_ = 0;
};

bool is_generated_code(uintptr_t return_address) {
  SourceFrame frame;
  return source_frames_at(reinterpret_cast<const void*>(return_address), &frame, 1) != 0;
}

}  // namespace

FrameStep read_frame_step(uintptr_t return_address) {
  constexpr FrameStep kStopHere = {.kind = FrameStep::Kind::kStop};
  FdeBases bases;
  const uint8_t* fde = find_fde(return_address - 1, &bases);
  if (fde == nullptr) return kStopHere;
  const uint64_t return_offset = return_address - bases.function;
  const FrameDescription frame(fde, return_offset);
  if (!frame.is_understood() || !frame.has_frame_pointer()) return kStopHere;
  FrameStep step = {.kind = FrameStep::Kind::kNative, .slots = frame.slots()};
  if (frame.landing_pad() == 0) {
    step.kind = FrameStep::Kind::kPass;
  } else if (bases.function == reinterpret_cast<uintptr_t>(catch_unwind)) {
    step.kind = FrameStep::Kind::kCatch;
  } else if (is_generated_code(return_address)) {
    if (frame.has_pushed_arguments()) return kStopHere;
    step.kind = FrameStep::Kind::kLand;
    step.pad_offset = static_cast<int32_t>(frame.landing_pad() - return_offset);
  }
  return step;
}

}  // namespace rb
