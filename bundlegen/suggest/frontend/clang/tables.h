// Finds the function behind a call through a table of function pointers, in the IR and in the
// syntax.
#pragma once

#include "clang/AST/GlobalDecl.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/ValueHandle.h" // LLVM 18's Local.h needs it, and does not include it
#include "llvm/Transforms/Utils/Local.h"

#include "declarations.h"

inline bool isOnlyRead(const llvm::Value *address)
{
    return llvm::all_of(address->users(), [](const llvm::User *user) {
        const auto *load = llvm::dyn_cast<llvm::LoadInst>(user);
        return load ? load->isSimple() : llvm::isa<llvm::GEPOperator>(user) && isOnlyRead(user);
    });
}

inline bool holdsAddress(const llvm::Constant *value)
{
    return llvm::isa<llvm::GlobalValue>(value) ||
           llvm::any_of(value->operands(), [](const llvm::Value *part) {
               const auto *constant = llvm::dyn_cast<llvm::Constant>(part);
               return constant && holdsAddress(constant);
           });
}

// Null unless it comes from constant memory alone.
inline llvm::Constant *constantOf(llvm::Value *value, const llvm::DataLayout &layout)
{
    auto *instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (!instruction)
        return llvm::dyn_cast<llvm::Constant>(value);
    if (!llvm::isa<llvm::LoadInst, llvm::GetElementPtrInst>(instruction) ||
        instruction->isVolatile())
        return nullptr;
    llvm::SmallVector<llvm::Constant *> operands;
    for (llvm::Value *operand : instruction->operands())
        if (!operands.emplace_back(constantOf(operand, layout)))
            return nullptr;
    return llvm::ConstantFoldInstOperands(instruction, operands, layout);
}

// Makes each static table that nothing writes constant, and each call through a constant direct.
inline void resolveTables(llvm::Module &module)
{
    for (llvm::GlobalVariable &variable : module.globals())
        if (variable.hasLocalLinkage() && !variable.isThreadLocal() &&
            holdsAddress(variable.getInitializer()) && isOnlyRead(&variable))
            variable.setConstant(true);
    llvm::SmallVector<llvm::WeakTrackingVH> pointers;
    for (llvm::Function &function : module)
        for (llvm::Instruction &instruction : llvm::instructions(function)) {
            auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
            if (!call || !call->isIndirectCall())
                continue;
            auto *target = llvm::dyn_cast_or_null<llvm::Function>(
                constantOf(call->getCalledOperand(), module.getDataLayout()));
            if (target && target->getFunctionType() == call->getFunctionType()) {
                pointers.emplace_back(call->getCalledOperand());
                call->setCalledOperand(target);
            }
        }
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(pointers);
    for (llvm::GlobalVariable &variable : module.globals())
        variable.removeDeadConstantUsers();
}

// Whether the parts of its initialiser are its fields, one for one.
inline bool hasPlainFields(const clang::RecordDecl *record)
{
    const auto *derived = llvm::dyn_cast<clang::CXXRecordDecl>(record);
    return !record->isUnion() && !(derived && derived->getNumBases()) &&
           llvm::none_of(record->fields(),
                         [](const clang::FieldDecl *field) { return field->isBitField(); });
}

// Follows the pointer of one call through the initialisers of variables.
class TableLookup
{
  public:
    const clang::FunctionDecl *target = nullptr; // where it leads when the program starts
    bool mayChange = false;

    // After resolveTables.
    TableLookup(const clang::CallExpr *call, clang::ASTContext &ast,
                clang::CodeGenerator &generator)
        : ast(ast), generator(generator)
    {
        const auto *name = llvm::dyn_cast_or_null<clang::DeclRefExpr>(pointee(call->getCallee()));
        const auto *found =
            llvm::dyn_cast_or_null<clang::FunctionDecl>(name ? name->getDecl() : nullptr);
        clang::QualType called = call->getCallee()->getType()->getPointeeType();
        if (found && !called.isNull() &&
            ast.hasSameFunctionTypeIgnoringExceptionSpec(found->getType(), called))
            target = found;
    }

  private:
    static constexpr int maxVariables = 8; // initialisers may name each other in a circle

    // The place or the function that a pointer leads to.
    const clang::Expr *pointee(const clang::Expr *pointer)
    {
        if (!pointer)
            return nullptr;
        pointer = pointer->IgnoreParens();
        if (const auto *unary = llvm::dyn_cast<clang::UnaryOperator>(pointer))
            return unary->getOpcode() == clang::UO_AddrOf ? place(unary->getSubExpr()) : nullptr;
        const auto *cast = llvm::dyn_cast<clang::CastExpr>(pointer);
        if (!cast)
            return nullptr;
        const clang::Expr *operand = cast->getSubExpr();
        switch (cast->getCastKind()) {
        case clang::CK_FunctionToPointerDecay:
            return place(operand);
        case clang::CK_LValueToRValue:
            return pointee(initialValue(operand));
        case clang::CK_NoOp:
            return pointee(operand);
        case clang::CK_BitCast:
            return operand->getType()->isFunctionPointerType() ? pointee(operand) : nullptr;
        default:
            return nullptr;
        }
    }

    const clang::Expr *place(const clang::Expr *origin)
    {
        const auto *unary = llvm::dyn_cast<clang::UnaryOperator>(origin->IgnoreParens());
        return unary && unary->getOpcode() == clang::UO_Deref ? pointee(unary->getSubExpr())
                                                              : origin->IgnoreParens();
    }

    const clang::Expr *initialValue(const clang::Expr *origin)
    {
        origin = origin ? place(origin) : nullptr;
        if (!origin || origin->getType().isVolatileQualified())
            return nullptr;
        if (const auto *name = llvm::dyn_cast<clang::DeclRefExpr>(origin))
            return ofVariable(llvm::dyn_cast<clang::VarDecl>(name->getDecl()));
        if (const auto *access = llvm::dyn_cast<clang::MemberExpr>(origin)) {
            const auto *field = llvm::dyn_cast<clang::FieldDecl>(access->getMemberDecl());
            if (!field || field->isMutable() || !hasPlainFields(field->getParent()))
                return nullptr;
            const clang::Expr *base = access->getBase();
            return part(access->isArrow() ? pointee(base) : base, field->getFieldIndex());
        }
        const auto *element = llvm::dyn_cast<clang::ArraySubscriptExpr>(origin);
        if (!element)
            return nullptr;
        const clang::Expr *array = element->getBase()->IgnoreParenImpCasts();
        std::optional<llvm::APSInt> index = element->getIdx()->getIntegerConstantExpr(ast);
        return index && array->getType()->isArrayType() ? part(array, index->getLimitedValue())
                                                        : nullptr;
    }

    const clang::Expr *part(const clang::Expr *holder, uint64_t position)
    {
        const auto *list = llvm::dyn_cast_or_null<clang::InitListExpr>(initialValue(holder));
        if (!list || list->isTransparent() || position >= list->getNumInits())
            return nullptr;
        return list->getInit(static_cast<unsigned>(position));
    }

    const clang::Expr *ofVariable(const clang::VarDecl *variable)
    {
        if (!variable || llvm::isa<clang::ParmVarDecl>(variable) || variable->isWeak() ||
            variable->getType()->isReferenceType() || ++variablesSeen > maxVariables)
            return nullptr;
        const clang::Expr *value = variable->getAnyInitializer();
        // One that is worked out at run time may be used before that.
        if (!value || (variable->hasGlobalStorage() && !value->isConstantInitializer(ast, false)))
            return nullptr;
        if (!variable->getType().isConstant(ast)) {
            if (!variable->isFileVarDecl())
                return nullptr;
            const llvm::GlobalVariable *emitted =
                generator.GetModule()->getNamedGlobal(generator.GetMangledName(variable));
            mayChange |= !emitted || !emitted->isConstant();
        }
        return value;
    }

    clang::ASTContext &ast;
    clang::CodeGenerator &generator;
    int variablesSeen = 0;
};
