// Parses, checks types and emits LLVM IR, in one pass. Nothing here knows of polls.
#include "compiler.h"

#include <map>
#include <vector>

#include "runtime_calls.h"

namespace weft {
namespace {

struct Type;

struct Member {
  std::string name;
  const Type* type;
};

struct Type {
  std::string name;
  const Type* element = nullptr;      // Of a channel.
  std::vector<Member> fields = {};    // Of a record.
  llvm::Value* descriptor = nullptr;  // Of a record.
};

struct Typed {
  llvm::Value* value;
  const Type* type;
};

struct Signature {
  llvm::Function* function;
  Type parameters;  // As a record, which is how a new thread receives them.
  const Type* result;
  llvm::Function* thread_entry;
};

class Compiler {
 public:
  Compiler(Lexer& lexer, llvm::Module& module)
      : lexer_(lexer), module_(module), builder_(module.getContext()), runtime_(module, builder_) {}

  void program() {
    while (!lexer_.peek().empty()) {
      if (lexer_.accept("record")) {
        record();
      } else {
        lexer_.expect("func");
        function();
      }
    }
    const Signature& main = find(functions_, "main", "function");
    if (!main.parameters.fields.empty()) lexer_.fail("main takes no parameters");
    start("main", builder_.getInt32Ty(), {})->setLinkage(llvm::GlobalValue::ExternalLinkage);
    runtime_.run(main.thread_entry);
    builder_.CreateRet(builder_.getInt32(0));
  }

 private:
  template <typename T>
  T& find(std::map<std::string, T>& table, const std::string& name, const std::string& what) {
    if (!table.contains(name)) lexer_.fail("there is no " + what + " called " + name);
    return table.at(name);
  }

  template <typename T>
  T& define(std::map<std::string, T>& table, const std::string& name, T value) {
    if (table.contains(name)) lexer_.fail(name + " is defined already");
    return table[name] = std::move(value);
  }

  llvm::Type* lower(const Type* type) {
    return type == int_ ? static_cast<llvm::Type*>(builder_.getInt64Ty()) : builder_.getPtrTy();
  }

  const Type* type() {
    if (!lexer_.accept("chan")) return &find(types_, lexer_.name(), "type");
    const Type* element = type();
    const std::string name = "chan " + element->name;
    return &types_.try_emplace(name, Type{name, element}).first->second;
  }

  void members(Type& record, const std::string& open, const std::string& close) {
    uint64_t pointer_map = 0;
    for (lexer_.expect(open); !lexer_.accept(close);) {
      if (!record.fields.empty()) lexer_.expect(",");
      if (record.fields.size() == 64) lexer_.fail("too many members");
      const std::string name = lexer_.name();
      lexer_.expect(":");
      record.fields.push_back({name, type()});
      if (record.fields.back().type != int_) pointer_map |= 1ULL << (record.fields.size() - 1);
    }
    record.descriptor = runtime_.describe(pointer_map);
  }

  void record() {
    const std::string name = lexer_.name();
    members(define(types_, name, Type{name}), "{", "}");
  }

  llvm::Function* start(const std::string& name, llvm::Type* result,
                        llvm::ArrayRef<llvm::Type*> parameters) {
    function_ = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                       llvm::GlobalValue::InternalLinkage, name, module_);
    function_->addFnAttr("frame-pointer", "all");
    builder_.SetInsertPoint(new_block());
    return function_;
  }

  llvm::BasicBlock* new_block() {
    return llvm::BasicBlock::Create(module_.getContext(), "", function_);
  }

  llvm::Value* new_slot(const Type* type) {
    llvm::BasicBlock& entry = function_->getEntryBlock();
    return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(lower(type));
  }

  void declare_variable(const std::string& name, Typed initial) {
    builder_.CreateStore(initial.value,
                         define(variables_, name, {new_slot(initial.type), initial.type}).value);
  }

  void function() {
    const std::string name = lexer_.name();
    Signature& signature = define(functions_, name, {});
    members(signature.parameters, "(", ")");
    const std::vector<Member>& parameters = signature.parameters.fields;
    result_ = signature.result = lexer_.accept(":") ? type() : int_;
    std::vector<llvm::Type*> lowered;
    lowered.reserve(parameters.size());
    for (const Member& parameter : parameters) lowered.push_back(lower(parameter.type));
    signature.function = start("weft." + name, lower(result_), lowered);
    signature.thread_entry = thread_entry(signature);

    function_ = signature.function;
    builder_.SetInsertPoint(&function_->getEntryBlock());
    variables_.clear();
    for (const auto [index, parameter] : llvm::enumerate(parameters)) {
      declare_variable(parameter.name, {function_->getArg(index), parameter.type});
    }
    block();
    builder_.CreateRet(llvm::Constant::getNullValue(lower(result_)));
  }

  // An hd_entry that unpacks a record of arguments.
  llvm::Function* thread_entry(const Signature& signature) {
    start(signature.function->getName().str() + ".entry", builder_.getPtrTy(), builder_.getPtrTy());
    std::vector<llvm::Value*> arguments;
    for (const auto [index, parameter] : llvm::enumerate(signature.parameters.fields)) {
      arguments.push_back(runtime_.load(lower(parameter.type), function_->getArg(0), index));
    }
    builder_.CreateCall(signature.function, arguments);
    builder_.CreateRet(llvm::Constant::getNullValue(builder_.getPtrTy()));
    return function_;
  }

  void block() {
    const std::map<std::string, Typed> outer = variables_;
    for (lexer_.expect("{"); !lexer_.accept("}");) {
      if (lexer_.peek() == "if" || lexer_.peek() == "while") {
        conditional(lexer_.take() == "while");
      } else {
        simple_statement();
        lexer_.expect(";");
      }
    }
    variables_ = outer;
  }

  void conditional(bool repeats) {
    llvm::BasicBlock* test = new_block();
    llvm::BasicBlock* body = new_block();
    llvm::BasicBlock* after = new_block();
    builder_.CreateBr(test);
    builder_.SetInsertPoint(test);
    builder_.CreateCondBr(builder_.CreateIsNotNull(as(int_, expression())), body, after);
    builder_.SetInsertPoint(body);
    block();
    builder_.CreateBr(repeats ? test : after);
    builder_.SetInsertPoint(after);
  }

  void simple_statement() {
    if (lexer_.accept("var")) {
      const std::string name = lexer_.name();
      lexer_.expect("=");
      declare_variable(name, expression());
    } else if (lexer_.accept("send")) {
      const Typed channel = as_channel(expression());
      lexer_.expect(",");
      runtime_.send(channel.value, as(channel.type->element, expression()));
    } else if (lexer_.accept("spawn")) {
      const Signature& callee = find(functions_, lexer_.name(), "function");
      runtime_.spawn(callee.thread_entry, construct(callee.parameters));
    } else if (lexer_.accept("print")) {
      runtime_.print("%ld\n", as(int_, expression()));
    } else if (lexer_.accept("return")) {
      builder_.CreateRet(as(result_, expression()));
      builder_.SetInsertPoint(new_block());
    } else {
      expression();
    }
  }

  llvm::Value* as(const Type* wanted, Typed given) {
    if (given.type != wanted && (given.type != nil_ || wanted == int_)) {
      lexer_.fail("expected " + wanted->name + ", not " + given.type->name);
    }
    return given.value;
  }

  Typed as_channel(Typed given) {
    if (given.type->element == nullptr) lexer_.fail("expected a channel, not " + given.type->name);
    runtime_.require(builder_.CreateIsNotNull(given.value), "the channel is nil");
    return given;
  }

  Typed expression() {
    static const std::map<std::string, llvm::CmpInst::Predicate> kComparisons = {
        {"<", llvm::CmpInst::ICMP_SLT},
        {"==", llvm::CmpInst::ICMP_EQ},
        {"!=", llvm::CmpInst::ICMP_NE}};
    const Typed left = sum();
    if (!kComparisons.contains(lexer_.peek())) return left;
    if (lexer_.peek() == "<") as(int_, left);
    const llvm::CmpInst::Predicate predicate = kComparisons.at(lexer_.take());
    llvm::Value* truth = builder_.CreateICmp(predicate, left.value, as(left.type, sum()));
    return {builder_.CreateZExt(truth, lower(int_)), int_};
  }

  Typed sum() {
    Typed total = operand();
    while (lexer_.peek() == "+" || lexer_.peek() == "-") {
      const auto operation = lexer_.take() == "+" ? llvm::Instruction::Add : llvm::Instruction::Sub;
      total.value = builder_.CreateBinOp(operation, as(int_, total), as(int_, operand()));
    }
    return total;
  }

  Typed operand() {
    Typed result = primary();
    while (lexer_.accept(".")) {
      const std::string name = lexer_.name();
      const std::vector<Member>& fields = result.type->fields;
      const auto field = llvm::find_if(fields, [&](const Member& m) { return m.name == name; });
      if (field == fields.end()) lexer_.fail(result.type->name + " has no field " + name);
      const size_t index = field - fields.begin();
      runtime_.require(builder_.CreateIsNotNull(result.value), "the record is nil");
      if (lexer_.accept("=")) runtime_.store(result.value, index, as(field->type, expression()));
      result = {runtime_.load(lower(field->type), result.value, index), field->type};
    }
    return result;
  }

  Typed primary() {
    if (int64_t number = 0; !llvm::StringRef(lexer_.peek()).getAsInteger(10, number)) {
      lexer_.take();
      return {builder_.getInt64(number), int_};
    }
    if (lexer_.accept("nil")) return {llvm::Constant::getNullValue(lower(nil_)), nil_};
    if (lexer_.accept("(")) {
      const Typed inner = expression();
      lexer_.expect(")");
      return inner;
    }
    if (lexer_.accept("new")) {
      const Type* made = type();
      if (made == int_) lexer_.fail("new makes only records and channels");
      return {made->element ? runtime_.make_channel() : construct(*made), made};
    }
    if (lexer_.accept("receive")) {
      const Typed channel = as_channel(operand());
      llvm::Value* slot = new_slot(channel.type->element);
      runtime_.receive(channel.value, slot);
      return {builder_.CreateLoad(lower(channel.type->element), slot), channel.type->element};
    }
    const std::string name = lexer_.name();
    if (lexer_.peek() == "(") {
      const Signature& callee = find(functions_, name, "function");
      return {builder_.CreateCall(callee.function, arguments(callee.parameters)), callee.result};
    }
    const Typed variable = find(variables_, name, "variable");
    if (lexer_.accept("=")) builder_.CreateStore(as(variable.type, expression()), variable.value);
    return {builder_.CreateLoad(lower(variable.type), variable.value), variable.type};
  }

  std::vector<llvm::Value*> arguments(const Type& record) {
    std::vector<llvm::Value*> values;
    lexer_.expect("(");
    for (const Member& field : record.fields) {
      if (!values.empty()) lexer_.expect(",");
      values.push_back(as(field.type, expression()));
    }
    lexer_.expect(")");
    return values;
  }

  // The values come first, so that no safepoint lies between the allocation and its stores.
  llvm::Value* construct(const Type& record) {
    const std::vector<llvm::Value*> values = arguments(record);
    llvm::Value* object =
        runtime_.allocate(record.descriptor, 8 * std::max<size_t>(values.size(), 1));
    for (const auto [index, value] : llvm::enumerate(values)) runtime_.store(object, index, value);
    return object;
  }

  Lexer& lexer_;
  llvm::Module& module_;
  llvm::IRBuilder<> builder_;
  RuntimeCalls runtime_;
  std::map<std::string, Type> types_{{"int", {"int"}}, {"", {"nil"}}};
  const Type* int_ = &types_.at("int");
  const Type* nil_ = &types_.at("");
  std::map<std::string, Signature> functions_;
  std::map<std::string, Typed> variables_;
  llvm::Function* function_ = nullptr;
  const Type* result_ = nullptr;
};

}  // namespace

void compile(Lexer& lexer, llvm::Module& module) { Compiler(lexer, module).program(); }

}  // namespace weft
