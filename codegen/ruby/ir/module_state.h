// The LLVM objects behind a Module, which its Builders share.
#pragma once

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include "ruby/ir/builder.h"

namespace heddle::ruby::ir {

struct Module::State {
  State(llvm::LLVMContext& context, std::string_view name)
      : module(std::make_unique<llvm::Module>(name, context)),
        word(llvm::Type::getInt64Ty(context)),
        real(llvm::Type::getDoubleTy(context)),
        pointer(llvm::PointerType::getUnqual(context)),
        debug(*module) {
    module->addModuleFlag(llvm::Module::Warning, "Debug Info Version",
                          llvm::DEBUG_METADATA_VERSION);
    debug.createCompileUnit(llvm::dwarf::DW_LANG_C, debug.createFile(name, ""), "heddle", true, "",
                            0, "", llvm::DICompileUnit::LineTablesOnly);
  }

  llvm::Type* type_of(Type type) const {
    if (type == Type::Void) return llvm::Type::getVoidTy(module->getContext());
    return type == Type::Word ? word : real;
  }

  llvm::Constant* row(std::span<const Value> words) const {
    std::vector<llvm::Constant*> constants;
    constants.reserve(words.size());
    for (const Value value : words) {
      auto* constant = llvm::cast<llvm::Constant>(value);
      const bool is_address = constant->getType()->isPointerTy();
      constants.push_back(is_address ? llvm::ConstantExpr::getPtrToInt(constant, word) : constant);
    }
    return llvm::ConstantArray::get(llvm::ArrayType::get(word, words.size()), constants);
  }

  // Gives a declared variable its contents, and so its real type.
  void define(Value declared, llvm::Constant* contents) {
    auto* defined = new llvm::GlobalVariable(*module, contents->getType(), false,
                                             llvm::GlobalValue::InternalLinkage, contents);
    defined->setAlignment(llvm::Align(sizeof(uint64_t)));
    defined->takeName(declared);
    replacements.emplace_back(llvm::cast<llvm::GlobalVariable>(declared), defined);
  }

  llvm::MDNode* memory_tag(Access access) {
    llvm::MDNode*& tag = memory_tags[static_cast<int>(access)];
    if (tag == nullptr) {
      llvm::MDBuilder nodes(module->getContext());
      llvm::MDNode* type = nodes.createTBAAScalarTypeNode(std::to_string(static_cast<int>(access)),
                                                          nodes.createTBAARoot("ruby"));
      tag = nodes.createTBAAStructTagNode(type, type, 0);
    }
    return tag;
  }

  llvm::DISubprogram* describe(const FrameLabel& label) {
    llvm::DIFile* file = debug.createFile(label.file, "");
    return debug.createFunction(file, label.name, "", file, label.line,
                                debug.createSubroutineType(debug.getOrCreateTypeArray({})),
                                label.line, llvm::DINode::FlagZero,
                                llvm::DISubprogram::SPFlagDefinition);
  }

  std::unique_ptr<llvm::Module> module;
  llvm::Type* word;
  llvm::Type* real;
  llvm::PointerType* pointer;
  llvm::DIBuilder debug;
  Value byte_pool = nullptr;
  Value word_pool = nullptr;
  std::string bytes;
  std::vector<Value> words;
  llvm::DenseMap<int, llvm::MDNode*> memory_tags;
  std::vector<std::pair<llvm::GlobalVariable*, Value>> replacements;
};

}  // namespace heddle::ruby::ir
