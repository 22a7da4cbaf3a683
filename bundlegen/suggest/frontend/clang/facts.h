// What one function does by itself, read from LLVM IR, where nothing is implicit.
#pragma once

#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/JSON.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

#include "declarations.h"

inline std::string utf8(llvm::StringRef text)
{
    return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

inline const llvm::Function *calleeOf(const llvm::CallBase &call)
{
    return llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCasts());
}

// Null if the address may be kept anywhere. Otherwise it is only read and written through, and
// passed to the listed functions: pairs of a symbol and the position of the argument.
inline llvm::json::Value usesOfAddress(const llvm::Value *address)
{
    llvm::json::Array passes;
    llvm::SmallSetVector<const llvm::Value *, 8> derived;
    derived.insert(address);
    for (size_t i = 0; i < derived.size(); i++) {
        for (const llvm::Use &use : derived[i]->uses()) {
            const llvm::User *user = use.getUser();
            const auto *call = llvm::dyn_cast<llvm::CallBase>(user);
            const llvm::Function *callee = call ? calleeOf(*call) : nullptr;
            if (llvm::isa<llvm::GEPOperator, llvm::PHINode, llvm::SelectInst>(user)) {
                derived.insert(user);
            } else if (callee && call->isArgOperand(&use)) {
                unsigned position = call->getArgOperandNo(&use);
                if (!callee->isIntrinsic())
                    passes.push_back(llvm::json::Array{utf8(callee->getName()), position});
                else if (!call->doesNotCapture(position))
                    return nullptr;
            } else if (llvm::isa<llvm::StoreInst>(user)) {
                if (use.getOperandNo() != llvm::StoreInst::getPointerOperandIndex())
                    return nullptr;
            } else if (!llvm::isa<llvm::LoadInst, llvm::ICmpInst>(user)) {
                return nullptr;
            }
        }
    }
    return passes;
}

class FactPrinter
{
  public:
    FactPrinter(llvm::Function &function, llvm::json::OStream &out) : function(function), out(out)
    {
    }

    void print()
    {
        out.objectBegin();
        printLocals();
        promoteLocals();
        out.attributeArray("parameters", [&] {
            for (const llvm::Argument &argument : function.args())
                out.value(usesOfAddress(&argument));
        });
        printBlocks();
        out.attributeArray("reads", [&] { printRegions(reads); });
        out.attributeArray("writes", [&] { printRegions(writes); });
        out.attribute("thread_local", threadLocal ? utf8(threadLocal->getName()) : "");
        out.attribute("synchronises", synchronises);
        out.attribute("loops", hasLoop());
        out.attribute("has_large_frame", hasLargeFrame());
        out.objectEnd();
    }

  private:
    // A global, an argument, or null for whatever another pointer leads to.
    using Regions = llvm::SmallSetVector<const llvm::Value *, 8>;

    // Before promotion, so that `p = &x` lets the address of x escape.
    void printLocals()
    {
        std::vector<std::pair<llvm::StringRef, const llvm::Value *>> locals;
        for (llvm::BasicBlock &block : function)
            for (llvm::Instruction &instruction : llvm::make_early_inc_range(block)) {
                auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
                if (!call || call->getIntrinsicID() != llvm::Intrinsic::var_annotation)
                    continue;
                llvm::StringRef text;
                llvm::getConstantStringInfo(call->getArgOperand(1), text);
                if (text.consume_front(localPrefix))
                    locals.emplace_back(text, call->getArgOperand(0));
                call->eraseFromParent();
            }
        out.attributeObject("locals", [&] {
            for (auto [number, address] : locals)
                if (llvm::isa<llvm::AllocaInst>(address))
                    out.attribute(number, usesOfAddress(address));
        });
    }

    void promoteLocals()
    {
        std::vector<llvm::AllocaInst *> promotable;
        for (llvm::Instruction &instruction : function.getEntryBlock())
            if (auto *local = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
                if (llvm::isAllocaPromotable(local))
                    promotable.push_back(local);
        llvm::DominatorTree dominators(function);
        llvm::PromoteMemToReg(promotable, dominators);
    }

    bool hasLoop() const
    {
        for (auto component = llvm::scc_begin(&function); !component.isAtEnd(); ++component)
            if (component.hasCycle())
                return true;
        return false;
    }

    bool hasLargeFrame() const
    {
        constexpr uint64_t large = 16384;
        uint64_t bytes = 0;
        for (const llvm::Instruction &instruction : llvm::instructions(function))
            if (const auto *local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
                auto size = local->getAllocationSize(function.getParent()->getDataLayout());
                bytes += size ? size->getKnownMinValue() : large;
            }
        return bytes >= large;
    }

    // Each block is its calls, its successors, and whether it leaves the function.
    void printBlocks()
    {
        llvm::DenseMap<const llvm::BasicBlock *, unsigned> numbers;
        for (const llvm::BasicBlock &block : function)
            numbers.insert({&block, numbers.size()});
        out.attributeArray("blocks", [&] {
            for (const llvm::BasicBlock &block : function)
                out.array([&] {
                    out.array([&] {
                        for (const llvm::Instruction &instruction : block)
                            visit(instruction);
                    });
                    out.array([&] {
                        for (const llvm::BasicBlock *next : llvm::successors(&block))
                            out.value(numbers.lookup(next));
                    });
                    out.value(llvm::isa<llvm::ReturnInst, llvm::ResumeInst>(block.getTerminator()));
                });
        });
    }

    void visit(const llvm::Instruction &instruction)
    {
        synchronises |= instruction.isAtomic() || instruction.isVolatile();
        for (const llvm::Value *operand : instruction.operands())
            noteThreadLocal(operand);
        if (const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
            if (!visitIntrinsic(*call))
                printCall(*call);
        } else if (const auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
            addRegions(reads, load->getPointerOperand());
        } else if (const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
            addRegions(writes, store->getPointerOperand());
        } else if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
            addRegions(reads, instruction.getOperand(0));
            addRegions(writes, instruction.getOperand(0));
        } else if (instruction.mayReadOrWriteMemory()) {
            reads.insert(nullptr);
            writes.insert(nullptr);
        }
    }

    void noteThreadLocal(const llvm::Value *operand)
    {
        const auto *global = llvm::dyn_cast<llvm::GlobalValue>(operand);
        if (global && global->isThreadLocal())
            threadLocal = global;
        else if (const auto *expression = llvm::dyn_cast<llvm::ConstantExpr>(operand))
            for (const llvm::Value *part : expression->operands())
                noteThreadLocal(part);
    }

    // Whether LLVM's own description of the callee says all that it does.
    bool visitIntrinsic(const llvm::CallBase &call)
    {
        if (!llvm::isa<llvm::IntrinsicInst>(call) || !call.onlyAccessesArgMemory() ||
            !call.willReturn())
            return false;
        for (unsigned i = 0; i < call.arg_size() && !call.doesNotAccessMemory(); i++) {
            if (!call.onlyWritesMemory(i))
                addRegions(reads, call.getArgOperand(i));
            if (!call.onlyReadsMemory(i))
                addRegions(writes, call.getArgOperand(i));
        }
        return true;
    }

    // The callee, which is null for a pointer or assembly, and where each argument may point.
    void printCall(const llvm::CallBase &call)
    {
        const llvm::Function *callee = calleeOf(call);
        out.array([&] {
            out.value(callee ? llvm::json::Value(utf8(callee->getName())) : nullptr);
            for (const llvm::Value *argument : call.args()) {
                Regions regions;
                addRegions(regions, argument);
                out.array([&] { printRegions(regions); });
            }
        });
    }

    // Leaves out what no caller can notice: the function's own locals, and constants.
    static void addRegions(Regions &regions, const llvm::Value *pointer)
    {
        // Promotion leaves poison for a local in code that cannot be reached.
        if (!pointer->getType()->isPtrOrPtrVectorTy() ||
            llvm::isa<llvm::ConstantPointerNull, llvm::PoisonValue>(pointer))
            return;
        llvm::SmallVector<const llvm::Value *> objects;
        llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
        for (const llvm::Value *object : objects) {
            const auto *global = llvm::dyn_cast<llvm::GlobalVariable>(object);
            if (llvm::isa<llvm::AllocaInst>(object) || (global && global->isConstant()))
                continue;
            regions.insert(global || llvm::isa<llvm::Argument>(object) ? object : nullptr);
        }
    }

    void printRegions(const Regions &regions)
    {
        for (const llvm::Value *region : regions) {
            if (!region)
                out.value(nullptr);
            else if (const auto *argument = llvm::dyn_cast<llvm::Argument>(region))
                out.value(argument->getArgNo());
            else
                out.value(utf8(region->getName()));
        }
    }

    llvm::Function &function;
    llvm::json::OStream &out;
    Regions reads, writes;
    const llvm::GlobalValue *threadLocal = nullptr;
    bool synchronises = false;
};
