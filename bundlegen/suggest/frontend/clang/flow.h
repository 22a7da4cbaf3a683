// How addresses move through a function, as the steps that analysis/pointers/ follows.
//
// A step is its name and its operands. An operand is the number of a value, ["address", symbol,
// offset], ["constant", n], ["parameter", position] for an integer argument, "outside" for any
// other integer or for a pointer made of one, or null for what leads nowhere.
#pragma once

#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/Support/Regex.h"

#include "facts.h"

inline bool holdsPointer(const llvm::Type *type)
{
    return type->isPointerTy() || llvm::any_of(type->subtypes(), holdsPointer);
}

inline llvm::json::Value constantOperand(const llvm::Constant *constant,
                                         const llvm::DataLayout &layout)
{
    if (const auto *number = llvm::dyn_cast<llvm::ConstantInt>(constant))
        if (number->getBitWidth() <= 64)
            return llvm::json::Array{"constant", number->getSExtValue()};
    if (constant->isNullValue() || llvm::isa<llvm::UndefValue, llvm::ConstantFP>(constant))
        return nullptr;
    if (constant->getType()->isPointerTy()) {
        llvm::APInt offset(64, 0);
        const llvm::Value *base = constant->stripAndAccumulateConstantOffsets(layout, offset, true);
        if (llvm::isa<llvm::GlobalObject>(base))
            return llvm::json::Array{"address", utf8(base->getName()), offset.getSExtValue()};
    }
    return "outside";
}

// Calls `found` with each global in a constant for which constantOperand() gives "outside".
template <typename Found> void forEachGlobalIn(const llvm::Constant *constant, const Found &found)
{
    if (llvm::isa<llvm::GlobalObject>(constant))
        found(llvm::json::Array{"address", utf8(constant->getName()), 0});
    else
        for (const llvm::Value *part : constant->operands())
            if (const auto *inner = llvm::dyn_cast<llvm::Constant>(part))
                forEachGlobalIn(inner, found);
}

class FlowPrinter
{
  public:
    // The function's locals have been promoted to registers.
    FlowPrinter(const llvm::Function &function, llvm::json::OStream &out)
        : function(function), layout(function.getParent()->getDataLayout()), out(out)
    {
        for (const llvm::Argument &argument : function.args())
            numberOf(&argument);
    }

    void print()
    {
        out.object([&] {
            out.attributeArray("parameters", [&] {
                for (const llvm::Argument &argument : function.args())
                    out.value(argument.hasStructRetAttr()        ? "result"
                              : argument.hasByValAttr()          ? "copy"
                              : holdsPointer(argument.getType()) ? "value"
                                                                 : "number");
            });
            out.attributeArray("steps", [&] {
                for (const llvm::Instruction &instruction : llvm::instructions(function))
                    visit(instruction);
            });
        });
    }

  private:
    using Json = llvm::json::Value;

    void step(std::initializer_list<Json> parts)
    {
        out.array([&] {
            for (const Json &part : parts)
                out.value(part);
        });
    }

    unsigned numberOf(const llvm::Value *value)
    {
        auto [entry, isNew] = numbers.try_emplace(value, count);
        count += isNew;
        return entry->second;
    }

    Json operand(const llvm::Value *value)
    {
        while (llvm::isa<llvm::SExtInst, llvm::ZExtInst>(value))
            value = llvm::cast<llvm::Instruction>(value)->getOperand(0);
        if (const auto *constant = llvm::dyn_cast<llvm::Constant>(value)) {
            Json found = constantOperand(constant, layout);
            if (found.getAsString())
                forEachGlobalIn(constant, [&](const Json &global) { step({"expose", global}); });
            return found;
        }
        if (holdsPointer(value->getType()))
            return numberOf(value);
        if (const auto *argument = llvm::dyn_cast<llvm::Argument>(value))
            return llvm::json::Array{"parameter", argument->getArgNo()};
        return "outside";
    }

    // A negative constant stands for itself only if nothing has extended it with zeros.
    Json number(const llvm::Value *value)
    {
        const auto *extension = llvm::dyn_cast<llvm::ZExtInst>(value);
        if (extension && llvm::isa<llvm::Constant>(extension->getOperand(0)))
            return "outside";
        return operand(value);
    }

    void visit(const llvm::Instruction &instruction)
    {
        using namespace llvm;
        for (const Value *each : instruction.operands())
            if (isa<ConstantExpr>(each) && !holdsPointer(each->getType()))
                operand(each);
        if (const auto *local = dyn_cast<AllocaInst>(&instruction)) {
            auto size = local->getAllocationSize(layout);
            step({"local", numberOf(local), size ? size->getKnownMinValue() : 0});
        } else if (const auto *load = dyn_cast<LoadInst>(&instruction)) {
            access("load", load, load->getPointerOperand(), load->getType(), 0);
        } else if (const auto *store = dyn_cast<StoreInst>(&instruction)) {
            const Value *value = store->getValueOperand();
            access("store", value, store->getPointerOperand(), value->getType(), 0);
        } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
            const Value *value = instruction.getOperand(instruction.getNumOperands() - 1);
            access("load", &instruction, instruction.getOperand(0), value->getType(), 0);
            access("store", value, instruction.getOperand(0), value->getType(), 0);
        } else if (const auto *address = dyn_cast<GetElementPtrInst>(&instruction)) {
            visitAddress(*address);
        } else if (const auto *call = dyn_cast<CallBase>(&instruction)) {
            visitCall(*call);
        } else if (isa<ReturnInst>(instruction)) {
            if (instruction.getNumOperands() && holdsPointer(function.getReturnType()))
                step({"leave", operand(instruction.getOperand(0))});
        } else if (isa<PtrToIntInst>(instruction)) {
            if (!all_of(instruction.users(), isDistance))
                step({"expose", operand(instruction.getOperand(0))});
        } else if (isa<PHINode, SelectInst, FreezeInst, ExtractValueInst, InsertValueInst>(
                       instruction)) {
            for (const Value *each : instruction.operands())
                if (holdsPointer(instruction.getType()) && holdsPointer(each->getType()))
                    step({"move", numberOf(&instruction), operand(each)});
        } else if (!isa<CmpInst>(instruction)) {
            for (const Value *each : instruction.operands())
                if (holdsPointer(each->getType()))
                    step({"expose", operand(each)});
            if (holdsPointer(instruction.getType()))
                step({"move", numberOf(&instruction), "outside"});
            if (isa<VAArgInst>(instruction))
                step({"call", nullptr, "outside", json::Array{}});
        }
    }

    // `p - q` between pointers, which lie in one object. Only its name tells it from integers.
    static bool isDistance(const llvm::User *user)
    {
        const auto *difference = llvm::dyn_cast<llvm::BinaryOperator>(user);
        if (!difference || difference->getOpcode() != llvm::Instruction::Sub)
            return false;
        // `p - (char *)0` is an old way to make an integer of an address.
        bool isFromNull = llvm::isa<llvm::ConstantInt>(difference->getOperand(1));
        return !isFromNull && difference->getName().starts_with("sub.ptr.sub");
    }

    void access(const char *kind, const llvm::Value *value, const llvm::Value *pointer,
                llvm::Type *type, uint64_t offset)
    {
        if (auto *record = llvm::dyn_cast<llvm::StructType>(type)) {
            for (unsigned i = 0; i < record->getNumElements(); i++)
                access(kind, value, pointer, record->getElementType(i),
                       offset + layout.getStructLayout(record)->getElementOffset(i));
            return;
        }
        bool isNumber = !holdsPointer(type) && !llvm::isa<llvm::Constant>(value);
        step({kind, isNumber ? Json("outside") : operand(value), operand(pointer), offset,
              layout.getTypeStoreSize(type).getKnownMinValue()});
    }

    Json sizesOf(llvm::StructType *record, unsigned member)
    {
        return llvm::json::Array{
            layout.getTypeAllocSize(record->getElementType(member)).getKnownMinValue(),
            layout.getTypeAllocSize(record).getKnownMinValue()};
    }

    static bool isComparedWithAnAddress(const llvm::Value *pointer)
    {
        return llvm::any_of(pointer->users(), [](const llvm::User *user) {
            const auto *test = llvm::dyn_cast<llvm::ICmpInst>(user);
            return test && test->isEquality() &&
                   !llvm::isa<llvm::ConstantPointerNull>(test->getOperand(1));
        });
    }

    // `container_of` in a loop that goes on until `&entry->member` is the head of the list.
    bool visitListEntry(const llvm::GetElementPtrInst &address)
    {
        llvm::APInt distance(64, 0);
        if (!address.getSourceElementType()->isIntegerTy(8) ||
            !address.accumulateConstantOffset(layout, distance) || distance.isStrictlyPositive())
            return false;
        uint64_t offset = (-distance).getZExtValue();
        const llvm::Value *link = address.getPointerOperand();
        llvm::SmallSetVector<const llvm::Value *, 8> entries;
        entries.insert(&address);
        for (size_t i = 0; i < entries.size(); i++)
            for (const llvm::User *user : entries[i]->users()) {
                if (llvm::isa<llvm::PHINode>(user))
                    entries.insert(user);
                const auto *use = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
                auto *record =
                    use ? llvm::dyn_cast<llvm::StructType>(use->getSourceElementType()) : nullptr;
                if (!record || offset >= layout.getTypeAllocSize(record).getKnownMinValue() ||
                    !(isComparedWithAnAddress(use) || isComparedWithAnAddress(link)))
                    continue;
                const llvm::StructLayout *members = layout.getStructLayout(record);
                unsigned member = members->getElementContainingOffset(offset);
                if (members->getElementOffset(member).getFixedValue() == offset) {
                    step({"entry", numberOf(&address), operand(link), offset,
                          sizesOf(record, member)});
                    return true;
                }
            }
        return false;
    }

    void visitAddress(const llvm::GetElementPtrInst &address)
    {
        Json from = operand(address.getPointerOperand());
        auto then = [&](const char *kind, const Json &first, const Json &second) {
            step({kind, count, from, first, second});
            from = count++;
        };
        if (visitListEntry(address))
            return;
        llvm::Type *outer = nullptr;
        for (auto at = llvm::gep_type_begin(address); at != llvm::gep_type_end(address); ++at) {
            const auto *constant = llvm::dyn_cast<llvm::ConstantInt>(at.getOperand());
            if (llvm::StructType *record = at.getStructTypeOrNull()) {
                unsigned member = constant->getZExtValue();
                then("member",
                     layout.getStructLayout(record)->getElementOffset(member).getFixedValue(),
                     sizesOf(record, member));
            } else {
                uint64_t size = layout.getTypeAllocSize(at.getIndexedType()).getKnownMinValue();
                if (outer && outer->isArrayTy())
                    then("array", size, outer->getArrayNumElements());
                if (size == 1 && isNegatedVariable(at.getOperand())) {
                    step({"back", count, from});
                    from = count++;
                } else if (!constant || !constant->isZero())
                    then("index", size, index(at.getOperand()));
            }
            outer = at.getIndexedType();
        }
        step({isInlineStorage(address) ? "single" : "move", numberOf(&address), from});
    }

    // The `n` of `p - n`.
    static bool isNegatedVariable(const llvm::Value *index)
    {
        while (llvm::isa<llvm::SExtInst>(index))
            index = llvm::cast<llvm::Instruction>(index)->getOperand(0);
        const auto *difference = llvm::dyn_cast<llvm::BinaryOperator>(index);
        if (!difference || difference->getOpcode() != llvm::Instruction::Sub)
            return false;
        const auto *left = llvm::dyn_cast<llvm::ConstantInt>(difference->getOperand(0));
        return left && left->isZero() && !llvm::isa<llvm::Constant>(difference->getOperand(1));
    }

    // As in `table->buckets = &table->only_bucket`, where that member is itself a pointer.
    static bool isInlineStorage(const llvm::GetElementPtrInst &address)
    {
        if (address.getFunction()->getName().contains("_M_allocate_buckets"))
            return address.getResultElementType()->isPointerTy(); // libstdc++ returns it
        const auto *store =
            address.hasOneUse() ? llvm::dyn_cast<llvm::StoreInst>(address.user_back()) : nullptr;
        return store && store->getValueOperand() == &address &&
               address.getResultElementType()->isPointerTy() &&
               llvm::getUnderlyingObject(store->getPointerOperand()) ==
                   llvm::getUnderlyingObject(&address);
    }

    // `(char *)p - offsetof(...)` may arrive as an instruction on constants.
    Json index(const llvm::Value *value)
    {
        const auto *difference = llvm::dyn_cast<llvm::BinaryOperator>(value);
        if (difference && difference->getOpcode() == llvm::Instruction::Sub) {
            const auto *left = llvm::dyn_cast<llvm::ConstantInt>(difference->getOperand(0));
            const auto *right = llvm::dyn_cast<llvm::ConstantInt>(difference->getOperand(1));
            if (left && right && left->getBitWidth() == 64)
                return llvm::json::Array{"constant",
                                         (left->getValue() - right->getValue()).getSExtValue()};
        }
        return number(value);
    }

    // As an argument, "outside" is always a pointer.
    Json argumentOperand(const llvm::Value *value)
    {
        Json found = number(value);
        return found.getAsString() && !holdsPointer(value->getType()) ? Json(nullptr) : found;
    }

    void visitCall(const llvm::CallBase &call)
    {
        if (call.isLifetimeStartOrEnd() || call.isDebugOrPseudoInst())
            return;
        bool givesPointer = holdsPointer(call.getType());
        if (llvm::isa<llvm::IntrinsicInst>(call) && call.doesNotAccessMemory() && !givesPointer)
            return;
        llvm::json::Array arguments;
        for (unsigned i = 0; i < call.arg_size(); i++) {
            // A struct that is passed for `...` is read here, and its pointers are lost from sight.
            bool isCopied = i >= call.getFunctionType()->getNumParams() && call.isByValArgument(i);
            if (isCopied)
                step({"load", "outside", operand(call.getArgOperand(i)), 0,
                      layout.getTypeStoreSize(call.getParamByValType(i)).getKnownMinValue()});
            arguments.push_back(isCopied ? Json("outside")
                                         : argumentOperand(call.getArgOperand(i)));
        }
        step({"call", givesPointer ? Json(numberOf(&call)) : Json(nullptr),
              call.isInlineAsm() ? Json("outside") : operand(call.getCalledOperand()),
              std::move(arguments)});
    }

    const llvm::Function &function;
    const llvm::DataLayout &layout;
    llvm::json::OStream &out;
    llvm::DenseMap<const llvm::Value *, unsigned> numbers;
    unsigned count = 0;
};

// Pairs of an offset and the operand there. A null offset stands for an address that is exposed.
inline void printAddressesIn(const llvm::Constant *constant, uint64_t offset,
                             const llvm::DataLayout &layout, llvm::json::OStream &out)
{
    if (llvm::isa<llvm::ConstantAggregate>(constant)) {
        auto *record = llvm::dyn_cast<llvm::StructType>(constant->getType());
        for (unsigned i = 0; i < constant->getNumOperands(); i++) {
            const auto *part = llvm::cast<llvm::Constant>(constant->getOperand(i));
            uint64_t at = record ? layout.getStructLayout(record)->getElementOffset(i)
                                 : layout.getTypeAllocSize(part->getType()) * i;
            printAddressesIn(part, offset + at, layout, out);
        }
    } else if (!llvm::isa<llvm::ConstantData>(constant)) {
        llvm::json::Value found = constantOperand(constant, layout);
        if (found.getAsString())
            forEachGlobalIn(constant, [&](llvm::json::Value global) {
                out.value(llvm::json::Array{nullptr, std::move(global)});
            });
        out.value(llvm::json::Array{offset, std::move(found)});
    }
}

// Whether printf, given this as its format, writes through no argument.
inline bool isPlainFormat(const llvm::GlobalVariable &variable)
{
    static const llvm::Regex counts("%[^a-zA-Z%]*[hljztqL]*n");
    llvm::StringRef text;
    return llvm::getConstantStringInfo(&variable, text, false) && !counts.match(text);
}

// The fields of units.Storage, for each variable that the unit defines.
inline void printStorage(const llvm::Module &module, llvm::json::OStream &out)
{
    const llvm::DataLayout &layout = module.getDataLayout();
    for (const llvm::GlobalVariable &variable : module.globals())
        if (variable.hasInitializer() && variable.getSection() != "llvm.metadata")
            out.attributeArray(utf8(variable.getName()), [&] {
                out.value(layout.getTypeAllocSize(variable.getValueType()).getKnownMinValue());
                out.value(variable.hasLocalLinkage());
                out.value(variable.isConstant());
                out.value(isPlainFormat(variable));
                out.value(variable.hasSection());
                out.array([&] { printAddressesIn(variable.getInitializer(), 0, layout, out); });
            });
}
