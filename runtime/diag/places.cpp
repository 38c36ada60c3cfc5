#include "diag/places.h"

#include <cxxabi.h>
#include <link.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string_view>
#include <tuple>

#include "diag/backtrace.h"

namespace heddle::diag {
namespace {

constexpr size_t kMostInlined = 64;

// Sets the module and the offset of a frame, if a loaded file has its address.
void find_module(hd_frame& frame) {
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t /*size*/, void* erased) {
        auto& frame = *static_cast<hd_frame*>(erased);
        const uintptr_t call = reinterpret_cast<uintptr_t>(frame.address) - 1 - file->dlpi_addr;
        for (const auto& segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || call - segment.p_vaddr >= segment.p_memsz) continue;
          frame.module = *file->dlpi_name != '\0' ? file->dlpi_name : program_invocation_name;
          frame.offset = call;
          return 1;
        }
        return 0;
      },
      &frame);
}

// The runtime's way of waiting says nothing about the program. The hd_ function above it does.
bool is_internal(const hd_frame& frame) {
  if (frame.function == nullptr || frame.module == nullptr) return false;
  constexpr std::string_view kLayers[] = {
      "heddle::sched::", "heddle::sync::", "heddle::context::",   "heddle::diag::",
      "heddle::io::",    "heddle::gc::",   "heddle::FunctionRef<"};
  return std::ranges::any_of(kLayers, [&](std::string_view layer) {
    return std::string_view(frame.function).starts_with(layer);
  });
}

}  // namespace

bool Places::FramesOrder::operator()(const Frames& left, const Frames& right) const {
  const auto key = [](const hd_frame& frame) {
    const auto word = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
    return std::tuple(word(frame.function), word(frame.file), frame.line,
                      frame.line == 0 ? word(frame.address) : 0);
  };
  return std::ranges::lexicographical_compare(left, right, {}, key, key);
}

const char* Places::keep(const char* text) {
  if (text == nullptr) return nullptr;
  const auto known = strings_.find(text);
  return (known != strings_.end() ? known : strings_.emplace(text).first)->c_str();
}

const Places::Addresses& Places::keep(std::span<void* const> addresses) {
  return *addresses_.emplace(addresses.begin(), addresses.end()).first;
}

const Places::Frames& Places::keep(const hd_frame& frame) {
  return *backtraces_.insert({with_kept_strings(frame)}).first;
}

const Places::Frames& Places::symbolize(const Addresses& addresses) {
  const Frames*& known = symbolized_[&addresses];
  if (known != nullptr) return *known;
  Frames frames;
  for (const void* address : addresses) {
    std::ranges::remove_copy_if(frames_at(address), std::back_inserter(frames), is_internal);
  }
  known = &*backtraces_.insert(std::move(frames)).first;
  return *known;
}

hd_frame Places::with_kept_strings(hd_frame frame) {
  for (const char** text : {&frame.function, &frame.file, &frame.module}) *text = keep(*text);
  return frame;
}

const Places::Frames& Places::frames_at(const void* address) {
  const auto [entry, is_new] = by_address_.try_emplace(address);
  Frames& frames = entry->second;
  if (!is_new) return frames;
  if (hooks_.symbolize != nullptr) {
    frames.resize(kMostInlined);
    const size_t count = hooks_.symbolize(hooks_.data, address, frames.data(), frames.size());
    frames.resize(std::min(count, kMostInlined));
  }
  if (frames.empty() && (hooks_.flags & HD_REPORT_OWN_FRAMES_ONLY) == 0) {
    frames.push_back(native_frame(address));
  }
  for (hd_frame& frame : frames) {
    frame = with_kept_strings(frame);
    frame.address = address;
  }
  return frames;
}

hd_frame Places::native_frame(const void* address) {
  hd_frame frame{.address = address};
  find_module(frame);
  char symbol[1024];
  if (frame.module != nullptr && find_symbol(address, symbol)) {
    // A C name such as `f` would be taken for a type.
    char* readable = std::string_view(symbol).starts_with("_Z")
                         ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
                         : nullptr;
    frame.function = keep(readable != nullptr ? readable : symbol);
    std::free(readable);
  }
  return frame;
}

}  // namespace heddle::diag
