// Every value that each function pointer is given.
#pragma once

#include "lowering.h"

#include "clang/ASTMatchers/ASTMatchFinder.h"

namespace bundlegen
{
class PointerTargets : public ast_matchers::MatchFinder::MatchCallback
{
  public:
    std::map<std::string, std::set<std::string>> targets; // "?" stands for an unknown function

    void watch(ast_matchers::MatchFinder &finder)
    {
        using namespace ast_matchers;
        auto pointer = hasType(hasCanonicalType(pointerType(pointee(functionType()))));
        auto target = expr(pointer).bind("target");
        finder.addMatcher(varDecl(pointer).bind("variable"), this);
        finder.addMatcher(
            binaryOperator(hasOperatorName("="), hasLHS(target), hasRHS(expr().bind("value"))),
            this);
        finder.addMatcher(unaryOperator(hasOperatorName("&"), hasUnaryOperand(target)), this);
        finder.addMatcher(initListExpr().bind("list"), this);
    }

    void run(const ast_matchers::MatchFinder::MatchResult &match) override
    {
        if (const auto *variable = match.Nodes.getNodeAs<VarDecl>("variable")) {
            if (variable->hasInit() || isa<ParmVarDecl>(variable))
                give(variable, isa<ParmVarDecl>(variable) ? nullptr : variable->getInit());
        } else if (const auto *target = match.Nodes.getNodeAs<Expr>("target")) {
            give(pointerNamedBy(target), match.Nodes.getNodeAs<Expr>("value"));
        } else {
            giveFields(match.Nodes.getNodeAs<InitListExpr>("list"));
        }
    }

  private:
    void giveFields(const InitListExpr *list)
    {
        if (!list->isSemanticForm())
            list = list->getSemanticForm();
        const RecordDecl *record = list->getType()->getAsRecordDecl();
        if (!record)
            return;
        for (auto [field, value] : llvm::zip(record->fields(), list->inits()))
            if (field->getType()->isFunctionPointerType())
                give(field, value);
    }

    void give(const ValueDecl *pointer, const Expr *value)
    {
        if (!pointer || isa_and_nonnull<ImplicitValueInitExpr>(value))
            return;
        if (value && !value->isValueDependent() &&
            value->isNullPointerConstant(pointer->getASTContext(), Expr::NPC_NeverValueDependent))
            return;
        value = value ? value->IgnoreParenImpCasts() : nullptr;
        if (const auto *address = dyn_cast_or_null<UnaryOperator>(value))
            value = address->getSubExpr()->IgnoreParens();
        const auto *name = dyn_cast_or_null<DeclRefExpr>(value);
        bool known = name && isa<FunctionDecl>(name->getDecl());
        targets[keyOf(pointer)].insert(known ? keyOf(name->getDecl()) : "?");
    }
};
} // namespace bundlegen
