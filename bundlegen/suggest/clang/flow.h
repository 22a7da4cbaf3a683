// What only the control-flow graph knows: dead code, cycles, and who reads a loop's counter.
#pragma once

#include "clang/AST/Expr.h"
#include "clang/Analysis/CFG.h"

namespace bundlegen
{
using namespace clang;

class Flow
{
  public:
    explicit Flow(const FunctionDecl &function) : function(function)
    {
    }

    bool isReachable(const CallExpr *call)
    {
        return !build() || reachable.contains(call);
    }

    // True in any loop that can come round again, one made of `goto` included.
    bool repeats(const CallExpr *call)
    {
        return build() && repeated.contains(call);
    }

    // Whether the value that `loop` leaves in the variable that it starts by assigning is read.
    bool counterOutlives(const ForStmt *loop)
    {
        const VarDecl *counter = assignedBy(loop->getInit());
        if (!counter)
            return false;
        if (!build() || !counter->hasLocalStorage() || !exits.lookup(loop))
            return true;
        llvm::SmallVector<const CFGBlock *> pending{exits.lookup(loop)};
        llvm::DenseSet<const CFGBlock *> seen;
        while (!pending.empty()) {
            const CFGBlock *block = pending.pop_back_val();
            if (!block || !seen.insert(block).second)
                continue;
            Use use = firstUse(*block, counter);
            if (use == Use::Read)
                return true;
            if (use == Use::None)
                pending.append(block->succ_begin(), block->succ_end());
        }
        return false;
    }

  private:
    enum class Use : uint8_t { None, Read, Overwritten };

    static const VarDecl *assignedBy(const Stmt *statement)
    {
        const auto *assignment = dyn_cast_or_null<BinaryOperator>(statement);
        if (!assignment || assignment->getOpcode() != BO_Assign)
            return nullptr;
        const auto *target = dyn_cast<DeclRefExpr>(assignment->getLHS()->IgnoreParens());
        return target ? dyn_cast<VarDecl>(target->getDecl()) : nullptr;
    }

    // Operands stand before their operator, so an assignment's own target is counted off.
    static Use firstUse(const CFGBlock &block, const VarDecl *variable)
    {
        int mentions = 0;
        for (const CFGElement &element : block) {
            auto step = element.getAs<CFGStmt>();
            if (!step)
                continue;
            if (const auto *name = dyn_cast<DeclRefExpr>(step->getStmt()))
                mentions += name->getDecl() == variable;
            else if (assignedBy(step->getStmt()) == variable)
                return mentions > 1 ? Use::Read : Use::Overwritten;
        }
        return mentions ? Use::Read : Use::None;
    }

    bool build()
    {
        if (std::exchange(tried, true))
            return graph != nullptr;
        CFG::BuildOptions options;
        options.setAlwaysAdd(Stmt::DeclRefExprClass).setAlwaysAdd(Stmt::BinaryOperatorClass);
        graph = CFG::buildCFG(&function, function.getBody(), &function.getASTContext(), options);
        if (!graph)
            return false;

        llvm::SmallVector<const CFGBlock *> pending{&graph->getEntry()};
        pending.append(graph->try_blocks_begin(), graph->try_blocks_end());
        llvm::DenseSet<const CFGBlock *> seen;
        while (!pending.empty()) {
            const CFGBlock *block = pending.pop_back_val();
            if (!block || !seen.insert(block).second) // A pruned edge leads to null.
                continue;
            collectCalls(*block, reachable);
            pending.append(block->succ_begin(), block->succ_end());
            if (isa_and_nonnull<ForStmt>(block->getTerminatorStmt()) && block->succ_size() == 2)
                exits[block->getTerminatorStmt()] = *block->succ_rbegin();
        }
        findCycles(seen);
        return true;
    }

    // Peels off blocks with no way in or no way out; what is left lies on or between cycles.
    void findCycles(llvm::DenseSet<const CFGBlock *> blocks)
    {
        auto remains = [&](const CFGBlock *block) { return block && blocks.contains(block); };
        llvm::SmallVector<const CFGBlock *> pending(blocks.begin(), blocks.end());
        while (!pending.empty()) {
            const CFGBlock *block = pending.pop_back_val();
            if (!remains(block) ||
                (llvm::any_of(block->preds(), remains) && llvm::any_of(block->succs(), remains)))
                continue;
            blocks.erase(block);
            pending.append(block->pred_begin(), block->pred_end());
            pending.append(block->succ_begin(), block->succ_end());
        }
        for (const CFGBlock *block : blocks)
            if (llvm::any_of(*block, asCall) && leadsBack(block, blocks))
                collectCalls(*block, repeated);
    }

    static bool leadsBack(const CFGBlock *start, const llvm::DenseSet<const CFGBlock *> &within)
    {
        llvm::SmallVector<const CFGBlock *> pending(start->succ_begin(), start->succ_end());
        llvm::DenseSet<const CFGBlock *> seen;
        for (size_t next = 0; next < pending.size(); next++) {
            const CFGBlock *block = pending[next];
            if (block == start)
                return true;
            if (block && within.contains(block) && seen.insert(block).second)
                pending.append(block->succ_begin(), block->succ_end());
        }
        return false;
    }

    static const CallExpr *asCall(const CFGElement &element)
    {
        auto step = element.getAs<CFGStmt>();
        return step ? dyn_cast<CallExpr>(step->getStmt()) : nullptr;
    }

    static void collectCalls(const CFGBlock &block, llvm::DenseSet<const Stmt *> &calls)
    {
        for (const CFGElement &element : block)
            if (const CallExpr *call = asCall(element))
                calls.insert(call);
    }

    const FunctionDecl &function;
    bool tried = false;
    std::unique_ptr<CFG> graph;
    llvm::DenseSet<const Stmt *> reachable, repeated;
    llvm::DenseMap<const Stmt *, const CFGBlock *> exits;
};
} // namespace bundlegen
