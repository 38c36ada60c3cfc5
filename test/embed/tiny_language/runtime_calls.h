// All that Weft's generated code asks of Heddle. It has no support library of its own.
#pragma once

#include <heddle/heddle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace weft {

class RuntimeCalls {
 public:
  RuntimeCalls(llvm::Module& module, llvm::IRBuilder<>& builder)
      : module_(module), builder_(builder) {}

  /// A descriptor for objects in which word i is a pointer if bit i of `pointer_map` is set.
  llvm::Value* describe(uint64_t pointer_map) {
    const hd_type type{.layout = HD_LAYOUT_POINTER_MAP, .pointer_map = pointer_map};
    llvm::Constant* bytes = llvm::ConstantDataArray::get(
        module_.getContext(), llvm::ArrayRef(reinterpret_cast<const uint8_t*>(&type), sizeof type));
    auto* descriptor = new llvm::GlobalVariable(module_, bytes->getType(), /*isConstant=*/false,
                                                llvm::GlobalValue::InternalLinkage, bytes, "type");
    descriptor->setAlignment(llvm::Align(alignof(hd_type)));
    return descriptor;
  }

  llvm::Value* allocate(llvm::Value* descriptor, size_t size) {
    llvm::Value* object = call("hd_alloc", pointer(), {descriptor, builder_.getInt64(size)});
    require(builder_.CreateIsNotNull(object), "out of memory");
    return object;
  }

  /// Fields are atomic, so that threads may race on them.
  llvm::Value* load(llvm::Type* type, llvm::Value* object, size_t index) {
    llvm::LoadInst* value = builder_.CreateAlignedLoad(type, field(object, index), llvm::Align(8));
    value->setAtomic(llvm::AtomicOrdering::Acquire);
    return value;
  }

  /// The pass leaves out the barriers that are not needed.
  void store(llvm::Value* object, size_t index, llvm::Value* value) {
    if (value->getType()->isPointerTy()) {
      call("hd_store", builder_.getVoidTy(), {object, field(object, index), value});
    } else {
      builder_.CreateAlignedStore(value, field(object, index), llvm::Align(8))
          ->setAtomic(llvm::AtomicOrdering::Release);
    }
  }

  /// A zeroed hd_channel is open and unbounded.
  llvm::Value* make_channel() {
    if (channel_type_ == nullptr) channel_type_ = describe((1U << sizeof(hd_channel) / 8) - 1);
    return allocate(channel_type_, sizeof(hd_channel));
  }

  void send(llvm::Value* channel, llvm::Value* value) {
    checked("hd_channel_send", {channel, builder_.CreateBitOrPointerCast(value, pointer()),
                                builder_.getInt64(HD_FOREVER)});
  }

  /// `slot` is a word on the stack.
  void receive(llvm::Value* channel, llvm::Value* slot) {
    checked("hd_channel_receive", {channel, slot, builder_.getInt64(HD_FOREVER)});
  }

  void spawn(llvm::Function* entry, llvm::Value* argument) {
    checked("hd_spawn", {null(), entry, argument, null()});
  }

  void run(llvm::Function* entry) { checked("hd_run", {null(), entry, null(), null()}); }

  void print(const char* format, llvm::Value* value, int descriptor = 1) {
    auto* type =
        llvm::FunctionType::get(builder_.getInt32Ty(), {builder_.getInt32Ty(), pointer()}, true);
    builder_.CreateCall(
        module_.getOrInsertFunction("dprintf", type),
        {builder_.getInt32(descriptor), builder_.CreateGlobalString(format), value});
  }

  void require(llvm::Value* condition, const char* complaint) {
    exit_unless(condition, [&] { return builder_.CreateGlobalString(complaint); });
  }

 private:
  llvm::PointerType* pointer() { return builder_.getPtrTy(); }
  llvm::Value* null() { return llvm::ConstantPointerNull::get(pointer()); }

  llvm::Value* field(llvm::Value* object, size_t index) {
    return builder_.CreateConstInBoundsGEP1_64(pointer(), object, index);
  }

  llvm::Value* call(const char* name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
    llvm::SmallVector<llvm::Type*> parameters;
    for (const llvm::Value* argument : arguments) parameters.push_back(argument->getType());
    return builder_.CreateCall(
        module_.getOrInsertFunction(name, llvm::FunctionType::get(result, parameters, false)),
        arguments);
  }

  // The runtime raises nothing. Weft's answer to any status but HD_OK is to say it and stop.
  void checked(const char* name, llvm::ArrayRef<llvm::Value*> arguments) {
    llvm::Value* status = call(name, builder_.getInt32Ty(), arguments);
    exit_unless(builder_.CreateICmpEQ(status, builder_.getInt32(HD_OK)),
                [&] { return call("hd_status_text", pointer(), {status}); });
  }

  void exit_unless(llvm::Value* condition, llvm::function_ref<llvm::Value*()> complaint) {
    llvm::Function* function = builder_.GetInsertBlock()->getParent();
    auto* failed = llvm::BasicBlock::Create(module_.getContext(), "failed", function);
    auto* passed = llvm::BasicBlock::Create(module_.getContext(), "passed", function);
    builder_.CreateCondBr(condition, passed, failed);
    builder_.SetInsertPoint(failed);
    print("weft: %s\n", complaint(), 2);
    call("_exit", builder_.getVoidTy(), {builder_.getInt32(1)});
    builder_.CreateUnreachable();
    builder_.SetInsertPoint(passed);
  }

  llvm::Module& module_;
  llvm::IRBuilder<>& builder_;
  llvm::Value* channel_type_ = nullptr;
};

}  // namespace weft
