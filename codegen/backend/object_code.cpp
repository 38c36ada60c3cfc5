// Numbers call sites, and encodes line tables.
#include "backend/object_code.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <cstring>

#include "backend/errors.h"
#include "corelib/object/line_table.h"

namespace heddle::backend {

using namespace llvm;
using rb::LineTable;

namespace {

// Site n has line n + 2, so kNoSite wraps round to line 1. Line 0 means nothing to DWARF.
constexpr uint32_t kFirstSiteLine = 2;

class SiteTable {
 public:
  uint32_t site_of(const DILocation* location) {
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

  std::vector<uint32_t> encode(ArrayRef<LineTable::Row> rows, uint32_t code_size) const {
    const LineTable header{LineTable::kVersion, code_size, static_cast<uint32_t>(rows.size()),
                           static_cast<uint32_t>(sites_.size())};
    std::vector<uint32_t> words;
    append(words, ArrayRef(header));
    append(words, rows);
    append(words, ArrayRef(sites_));
    append(words, ArrayRef(strings_.data(), strings_.size()));
    return words;
  }

 private:
  template <typename T>
  static void append(std::vector<uint32_t>& words, ArrayRef<T> items) {
    if (items.empty()) return;
    const size_t start = words.size();
    const size_t bytes = items.size() * sizeof(T);
    words.resize(start + divideCeil(bytes, sizeof(uint32_t)));
    std::memcpy(&words[start], items.data(), bytes);
  }

  uint32_t intern(StringRef text) {
    const auto [entry, is_new] = offsets_.try_emplace(text, strings_.size());
    if (is_new) strings_.append(text).push_back('\0');
    return entry->second;
  }

  DenseMap<std::tuple<const DISubprogram*, uint32_t, uint32_t>, uint32_t> numbers_;
  std::vector<LineTable::Site> sites_;
  StringMap<uint32_t> offsets_;
  std::string strings_;
};

SiteTable number_call_sites(Module& module) {
  SiteTable sites;
  std::vector<std::pair<Instruction*, uint32_t>> calls;
  for (Function& function : module) {
    for (Instruction& instruction : instructions(function)) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      if (call == nullptr || isa<IntrinsicInst>(call) || call->isInlineAsm()) continue;
      calls.emplace_back(&instruction, sites.site_of(call->getDebugLoc().get()));
    }
  }
  StripDebugInfo(module);

  DIBuilder builder(module);
  DIFile* file = builder.createFile("sites", "");
  builder.createCompileUnit(dwarf::DW_LANG_C, file, "heddle", /*isOptimized=*/false, "", 0, "",
                            DICompileUnit::LineTablesOnly);
  DISubroutineType* type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
  for (const auto& [call, site] : calls) {
    Function* function = call->getFunction();
    if (function->getSubprogram() == nullptr) {
      function->setSubprogram(builder.createFunction(
          file, "", "", file, 1, type, 1, DINode::FlagZero, DISubprogram::SPFlagDefinition));
    }
    call->setDebugLoc(
        DILocation::get(module.getContext(), site + kFirstSiteLine, 0, function->getSubprogram()));
  }
  builder.finalize();
  return sites;
}

std::vector<uint32_t> encode_line_table(const SiteTable& sites, const MemoryBuffer& buffer) {
  const auto object = check(object::ObjectFile::createObjectFile(buffer.getMemBufferRef()));
  const auto dwarf = DWARFContext::create(*object);
  std::vector<LineTable::Row> rows;
  uint32_t code_size = 0;
  for (const auto& unit : dwarf->compile_units()) {
    const DWARFDebugLine::LineTable* program = dwarf->getLineTableForUnit(unit.get());
    if (program == nullptr) continue;
    for (const DWARFDebugLine::Row& row : program->Rows) {
      const auto offset = static_cast<uint32_t>(row.Address.Address);
      const uint32_t site = row.Line - kFirstSiteLine;
      code_size = std::max(code_size, offset);
      if (row.EndSequence || row.Line == 0) continue;
      if (rows.empty() || rows.back().site != site) rows.push_back({offset, site});
    }
  }
  return sites.encode(rows, code_size);
}

}  // namespace

ObjectCode generate_code(Module& module, const Pipeline& pipeline) {
  ObjectCode code;
  code.code_symbol = ("heddle.code." + module.getName()).str();
  module.setModuleInlineAsm(".text\n.globl " + code.code_symbol + "\n" + code.code_symbol + ":\n");
  for (Function& function : module) {
    if (!function.isDeclaration()) function.setSection(".text");
  }
  const SiteTable sites = number_call_sites(module);
  code.object = pipeline.emit_object(module);
  code.line_table = encode_line_table(sites, *code.object);
  return code;
}

std::unique_ptr<Module> make_line_table_module(const ObjectCode& code, LLVMContext& context) {
  auto module = std::make_unique<Module>("lines", context);
  IRBuilder<> builder(context);
  Constant* words = ConstantDataArray::get(context, code.line_table);
  auto* table = new GlobalVariable(*module, words->getType(), /*isConstant=*/true,
                                   GlobalValue::PrivateLinkage, words, "line_table");
  Function* constructor =
      Function::Create(FunctionType::get(builder.getVoidTy(), false), GlobalValue::InternalLinkage,
                       "register_line_table", *module);
  builder.SetInsertPoint(BasicBlock::Create(context, "", constructor));
  const FunctionCallee add = module->getOrInsertFunction("rb_add_line_table", builder.getVoidTy(),
                                                         builder.getPtrTy(), builder.getPtrTy());
  builder.CreateCall(add,
                     {module->getOrInsertGlobal(code.code_symbol, builder.getInt8Ty()), table});
  builder.CreateRetVoid();
  appendToGlobalCtors(*module, constructor, /*Priority=*/65535);
  return module;
}

}  // namespace heddle::backend
