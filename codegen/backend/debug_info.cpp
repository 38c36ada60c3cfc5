#include "backend/debug_info.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/FileSystem.h>

#include <cstring>

#include "backend/errors.h"

namespace heddle::backend {

using namespace llvm;
using rb::LineTable;

namespace {

// Site n has the discriminator n + 1, because 0 is that of every other instruction. A call with no
// site is on line 0, which can have none.
constexpr uint32_t kFirstSiteDiscriminator = 1;

template <typename T>
void append(std::vector<uint32_t>& words, ArrayRef<T> items) {
  if (items.empty()) return;
  const size_t start = words.size();
  const size_t bytes = items.size() * sizeof(T);
  words.resize(start + divideCeil(bytes, sizeof(uint32_t)));
  std::memcpy(&words[start], items.data(), bytes);
}

bool is_real_call(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  return call != nullptr && !isa<IntrinsicInst>(call) && !call->isInlineAsm();
}

// Builds one compilation unit afresh. What the optimiser leaves is not fit to emit: the JIT's
// modules share descriptions with the one that they were copied from.
class Describer {
 public:
  explicit Describer(Module& module)
      : module_(module),
        builder_(module),
        signature_(builder_.createSubroutineType(builder_.getOrCreateTypeArray({}))) {
    SmallString<256> directory;  // Where a debugger looks for files with relative names.
    if (sys::fs::current_path(directory)) directory.clear();
    // A language that no debugger knows: gdb would tidy the spaces out of a name in C.
    builder_.createCompileUnit(dwarf::DW_LANG_lo_user, builder_.createFile("<program>", directory),
                               "heddle", /*isOptimized=*/false, "", 0, "", DICompileUnit::FullDebug,
                               0, true, false, DICompileUnit::DebugNameTableKind::None);
  }

  void describe(Function& function, SiteTable& sites) {
    const DISubprogram* original = function.getSubprogram();
    subprogram_ = original != nullptr ? make_subprogram(*original)
                                      : make_subprogram(function.getName(), "<generated>", 0);
    function.setSubprogram(subprogram_);
    copies_.clear();
    for (Instruction& instruction : instructions(function)) {
      const DILocation* location = instruction.getDebugLoc().get();
      if (is_real_call(instruction)) {
        instruction.setDebugLoc(place_call(location, sites.site_of(location)));
      } else if (location != nullptr) {
        instruction.setDebugLoc(copy(location));
      }
    }
  }

  void finish() { builder_.finalize(); }

 private:
  DISubprogram* make_subprogram(StringRef name, StringRef path, unsigned line) {
    DIFile* file = builder_.createFile(path, "");
    return builder_.createFunction(file, name, "", file, line, signature_, line, DINode::FlagZero,
                                   DISubprogram::SPFlagDefinition);
  }
  DISubprogram* make_subprogram(const DISubprogram& original) {
    return make_subprogram(original.getName(), original.getFilename(), original.getLine());
  }

  DISubprogram* inlined_subprogram(const DISubprogram& original) {
    DISubprogram*& made = inlined_[{original.getRawName(), original.getFile(), original.getLine()}];
    if (made == nullptr) made = make_subprogram(original);
    return made;
  }

  // Inlined frames on line 0 are left out, as they are from backtraces.
  DILocation* copy(const DILocation* location) {
    if (DILocation* known = copies_.lookup(location)) return known;
    LLVMContext& context = module_.getContext();
    DILocation* made = nullptr;
    if (location->getInlinedAt() == nullptr) {
      made = DILocation::get(context, location->getLine(), 0, subprogram_);
    } else if (location->getLine() == 0) {
      made = copy(location->getInlinedAt());
    } else {
      made = DILocation::get(context, location->getLine(), 0,
                             inlined_subprogram(*location->getScope()->getSubprogram()),
                             copy(location->getInlinedAt()));
    }
    return copies_[location] = made;
  }

  const DILocation* place_call(const DILocation* location, uint32_t site) {
    if (site == LineTable::kNoSite) return DILocation::get(module_.getContext(), 0, 0, subprogram_);
    return copy(location)->cloneWithDiscriminator(site + kFirstSiteDiscriminator);
  }

  Module& module_;
  DIBuilder builder_;
  DISubroutineType* signature_;
  DenseMap<std::tuple<const MDString*, const DIFile*, unsigned>, DISubprogram*> inlined_;
  DISubprogram* subprogram_ = nullptr;  // Of the function in hand, as `copies_` is.
  DenseMap<const DILocation*, DILocation*> copies_;
};

}  // namespace

uint32_t SiteTable::site_of(const DILocation* location) {
  if (location == nullptr) return LineTable::kNoSite;
  const uint32_t caller = site_of(location->getInlinedAt());
  if (location->getLine() == 0) return caller;
  const DISubprogram* subprogram = location->getScope()->getSubprogram();
  const auto [entry, is_new] =
      numbers_.try_emplace({subprogram, location->getLine(), caller}, sites_.size());
  if (is_new) {
    sites_.push_back({intern(subprogram->getFilename()), intern(subprogram->getName()),
                      location->getLine(), caller});
  }
  return entry->second;
}

uint32_t SiteTable::intern(StringRef text) {
  const auto [entry, is_new] = offsets_.try_emplace(text, strings_.size());
  if (is_new) strings_.append(text).push_back('\0');
  return entry->second;
}

std::vector<uint32_t> SiteTable::encode(const MemoryBuffer& object) const {
  const auto file = check(object::ObjectFile::createObjectFile(object.getMemBufferRef()));
  const auto dwarf = DWARFContext::create(*file);
  std::vector<LineTable::Row> rows;
  uint32_t code_size = 0;
  for (const auto& unit : dwarf->compile_units()) {
    const DWARFDebugLine::LineTable* program = dwarf->getLineTableForUnit(unit.get());
    if (program == nullptr) continue;
    for (const DWARFDebugLine::Row& row : program->Rows) {
      const auto offset = static_cast<uint32_t>(row.Address.Address);
      code_size = std::max(code_size, offset);
      if (row.EndSequence || (row.Line != 0 && row.Discriminator == 0)) continue;
      const uint32_t site =
          row.Line == 0 ? LineTable::kNoSite : row.Discriminator - kFirstSiteDiscriminator;
      if (rows.empty() || rows.back().site != site) rows.push_back({offset, site});
    }
  }

  const LineTable header{LineTable::kVersion, code_size, static_cast<uint32_t>(rows.size()),
                         static_cast<uint32_t>(sites_.size())};
  std::vector<uint32_t> words;
  append(words, ArrayRef(header));
  append(words, ArrayRef(rows));
  append(words, ArrayRef(sites_));
  append(words, ArrayRef(strings_.data(), strings_.size()));
  return words;
}

SiteTable describe_code(Module& module) {
  if (NamedMDNode* units = module.getNamedMetadata("llvm.dbg.cu")) units->eraseFromParent();
  SiteTable sites;
  Describer describer(module);
  for (Function& function : module) {
    if (!function.isDeclaration()) describer.describe(function, sites);
  }
  describer.finish();
  return sites;
}

}  // namespace heddle::backend
