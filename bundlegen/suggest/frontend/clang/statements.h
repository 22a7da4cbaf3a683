// Prints one function as a tree of statements. Those that no node describes are OpaqueStatement.
#pragma once

#include "clang/AST/StmtCXX.h"
#include "llvm/Support/SaveAndRestore.h"

#include "expressions.h"

class FunctionPrinter final : ExpressionPrinter
{
  public:
    FunctionPrinter(const UnitContext &unit, const clang::FunctionDecl *function,
                    llvm::json::OStream &out)
        : ExpressionPrinter(unit, function, out)
    {
    }

    // `outer` is the declaration at file scope that holds the function.
    void print(const clang::Decl *outer)
    {
        scopeEnd = endOf(function->getBody()->getEndLoc());
        clang::OptionalFileEntryRef entry = sources.getFileEntryRefForID(file);
        out.objectBegin();
        out.attribute("file", entry ? utf8(entry->getName()) : "");
        out.attribute("outer",
                      llvm::json::Array{beginOf(outer->getBeginLoc()), endOf(outer->getEndLoc())});
        out.attribute("is_template", function->isTemplateInstantiation());
        out.attribute("result", unit.types.numberOf(function->getReturnType()));
        out.attributeArray("parameters", [&] {
            const auto *method = llvm::dyn_cast<clang::CXXMethodDecl>(function);
            if (method && method->isImplicitObjectMemberFunction())
                out.value(numberOf(nullptr));
            for (const clang::ParmVarDecl *parameter : function->parameters())
                out.value(numberOf(parameter));
        });
        out.attributeBegin("body");
        statement(function->getBody());
        out.attributeEnd();
        out.attribute("variables", std::move(variables));
        out.objectEnd();
    }

  private:
    void statement(const clang::Stmt *origin) override
    {
        if (!origin)
            return out.value(nullptr);
        if (const auto *value = llvm::dyn_cast<clang::Expr>(origin))
            return node("Evaluate", origin, [&] { expression(value); });
        if (const auto *declaring = llvm::dyn_cast<clang::DeclStmt>(origin))
            return declarations(declaring);
        llvm::SaveAndRestore scope(scopeEnd, endOf(origin->getEndLoc()));
        if (!(block(origin) || branch(origin) || loop(origin) || jump(origin)))
            opaque(origin);
    }

    void opaque(const clang::Stmt *origin)
    {
        node("OpaqueStatement", origin, [&] {
            out.value(origin->getStmtClassName());
            out.array([&] {
                for (const clang::Stmt *child : origin->children())
                    if (child)
                        flattened(child);
            });
        });
    }

    void optional(const clang::Expr *origin)
    {
        if (origin)
            expression(origin);
        else
            out.value(nullptr);
    }

    void declarations(const clang::DeclStmt *origin)
    {
        node("Declarations", origin, [&] {
            out.array([&] {
                for (const clang::Decl *declaration : origin->decls())
                    declare(origin, declaration);
            });
        });
    }

    void declare(const clang::DeclStmt *origin, const clang::Decl *declaration)
    {
        const auto *variable = llvm::dyn_cast<clang::VarDecl>(declaration);
        if (variable)
            node("Declare", origin, [&] {
                out.value(numberOf(variable));
                if (variable->getInit() && variable->hasLocalStorage())
                    initialiser(variable->getInit(), variable->getType());
                else
                    out.value(nullptr);
            });
        // Any other declaration changes what names mean.
        if (!variable || runsHiddenCode(variable))
            node("OpaqueStatement", origin, [&] {
                out.value("DeclStmt");
                out.array([] {});
            });
    }

    // A destructor, a clean-up, the length of an array, or a static's first initialisation.
    bool runsHiddenCode(const clang::VarDecl *variable) const
    {
        return variable->needsDestruction(ast) || variable->hasAttr<clang::CleanupAttr>() ||
               variable->getType()->isVariablyModifiedType() ||
               llvm::isa<clang::DecompositionDecl>(variable) ||
               (variable->isStaticLocal() && variable->hasInit() && ast.getLangOpts().CPlusPlus &&
                !variable->hasConstantInitialization());
    }

    // A label becomes a statement of its own, before the one that it labels.
    void flattened(const clang::Stmt *origin)
    {
        const auto *label = llvm::dyn_cast<clang::LabelStmt>(origin);
        const auto *arm = llvm::dyn_cast<clang::SwitchCase>(origin);
        if (!label && !arm)
            return statement(origin);
        node("Label", origin, [&] { out.value(label ? utf8(label->getName()) : ""); });
        flattened(label ? label->getSubStmt() : arm->getSubStmt());
    }

    bool block(const clang::Stmt *origin)
    {
        if (!llvm::isa<clang::CompoundStmt, clang::NullStmt, clang::LabelStmt, clang::SwitchCase>(
                origin))
            return false;
        node("Block", origin, [&] {
            out.array([&] {
                if (const auto *compound = llvm::dyn_cast<clang::CompoundStmt>(origin))
                    for (const clang::Stmt *child : compound->body())
                        flattened(child);
                else if (!llvm::isa<clang::NullStmt>(origin))
                    flattened(origin);
            });
            out.value(llvm::isa<clang::CompoundStmt>(origin));
        });
        return true;
    }

    bool branch(const clang::Stmt *origin)
    {
        const auto *branch = llvm::dyn_cast<clang::IfStmt>(origin);
        if (!branch || branch->getInit() || branch->getConditionVariable() || branch->isConsteval())
            return false;
        node("If", origin, [&] {
            expression(branch->getCond());
            statement(branch->getThen());
            statement(branch->getElse());
        });
        return true;
    }

    bool loop(const clang::Stmt *origin)
    {
        const auto *counted = llvm::dyn_cast<clang::ForStmt>(origin);
        const auto *tested = llvm::dyn_cast<clang::WhileStmt>(origin);
        if (counted && !counted->getConditionVariable())
            printLoop(origin, counted->getInit(), counted->getCond(), counted->getInc(),
                      counted->getBody());
        else if (tested && !tested->getConditionVariable())
            printLoop(origin, nullptr, tested->getCond(), nullptr, tested->getBody());
        else if (const auto *repeated = llvm::dyn_cast<clang::DoStmt>(origin))
            printLoop(origin, nullptr, repeated->getCond(), nullptr, repeated->getBody());
        else if (const auto *range = llvm::dyn_cast<clang::CXXForRangeStmt>(origin))
            node("RangeLoop", origin, [&] {
                out.array([&] {
                    for (const clang::Stmt *child : range->children())
                        if (child && child != range->getBody())
                            statement(child);
                });
                statement(range->getBody());
            });
        else
            return false;
        return true;
    }

    void printLoop(const clang::Stmt *origin, const clang::Stmt *start,
                   const clang::Expr *condition, const clang::Expr *step, const clang::Stmt *body)
    {
        node("Loop", origin, [&] {
            statement(start);
            optional(condition);
            optional(step);
            statement(body);
            out.value(!llvm::isa<clang::DoStmt>(origin));
        });
    }

    bool jump(const clang::Stmt *origin)
    {
        if (const auto *leaving = llvm::dyn_cast<clang::ReturnStmt>(origin))
            node("Return", origin, [&] {
                if (leaving->getRetValue())
                    initialiser(leaving->getRetValue(), function->getReturnType());
                else
                    out.value(nullptr);
            });
        else if (const auto *jumping = llvm::dyn_cast<clang::GotoStmt>(origin))
            node("Goto", origin, [&] { out.value(utf8(jumping->getLabel()->getName())); });
        else if (llvm::isa<clang::BreakStmt>(origin))
            node("Break", origin, [] {});
        else if (llvm::isa<clang::ContinueStmt>(origin))
            node("Continue", origin, [] {});
        else
            return false;
        return true;
    }
};
