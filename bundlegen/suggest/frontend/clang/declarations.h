// Finds the user's functions and variables while the source is parsed.
#pragma once

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclCXX.h"
#include "clang/AST/DeclFriend.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

// Starts the annotation by which a local variable is found again in the IR.
inline constexpr llvm::StringLiteral localPrefix = "bundlegen.local.";

struct Declarations {
    // Each with the declaration at file scope that holds it.
    llvm::MapVector<const clang::FunctionDecl *, const clang::Decl *> functions;
    std::vector<const clang::VarDecl *> globals;
    llvm::DenseMap<const clang::VarDecl *, int64_t> localNumbers;
};

// Runs before the code generator, so that the IR has the annotations.
class Collector : public clang::ASTConsumer
{
  public:
    Declarations declarations;

    bool HandleTopLevelDecl(clang::DeclGroupRef group) override
    {
        for (clang::Decl *declaration : group)
            visit(declaration, declaration);
        return true;
    }

  private:
    void visit(clang::Decl *declaration, const clang::Decl *outer)
    {
        const clang::SourceManager &sources = declaration->getASTContext().getSourceManager();
        if (declaration->isTemplated() || declaration->isInStdNamespace() ||
            sources.isInSystemHeader(sources.getExpansionLoc(declaration->getLocation())))
            return;
        if (auto *function = llvm::dyn_cast<clang::FunctionDecl>(declaration)) {
            visitFunction(function, outer);
        } else if (auto *variable = llvm::dyn_cast<clang::VarDecl>(declaration)) {
            declarations.globals.push_back(variable);
        } else if (auto *record = llvm::dyn_cast<clang::CXXRecordDecl>(declaration)) {
            for (clang::Decl *member : record->decls())
                visit(member, outer);
        } else if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration)) {
            for (clang::Decl *member : llvm::cast<clang::DeclContext>(declaration)->decls())
                visit(member, outer);
        }
    }

    void visitFunction(clang::FunctionDecl *function, const clang::Decl *outer)
    {
        if (!function->doesThisDeclarationHaveABody() || isOfTheStandardLibrary(function) ||
            !declarations.functions.insert({function, outer}).second)
            return;
        for (clang::ParmVarDecl *parameter : function->parameters())
            annotate(parameter);
        visitStatement(function->getBody(), outer);
    }

    void visitStatement(clang::Stmt *statement, const clang::Decl *outer)
    {
        if (!statement)
            return;
        if (auto *lambda = llvm::dyn_cast<clang::LambdaExpr>(statement))
            return visit(lambda->getCallOperator(), outer);
        if (auto *declaring = llvm::dyn_cast<clang::DeclStmt>(statement))
            for (clang::Decl *declaration : declaring->decls())
                if (auto *variable = llvm::dyn_cast<clang::VarDecl>(declaration))
                    annotate(variable);
        for (clang::Stmt *child : statement->children())
            visitStatement(child, outer);
    }

    void annotate(clang::VarDecl *variable)
    {
        auto number = static_cast<int64_t>(declarations.localNumbers.size());
        if (variable->hasLocalStorage() &&
            declarations.localNumbers.insert({variable, number}).second)
            variable->addAttr(clang::AnnotateAttr::CreateImplicit(
                variable->getASTContext(), (localPrefix + llvm::Twine(number)).str(), nullptr, 0));
    }

    // The SDK's libc++ comes by -I, so it is not among the system's headers.
    static bool isOfTheStandardLibrary(const clang::Decl *declaration)
    {
        return declaration->getDeclContext()->getEnclosingNamespaceContext()->isStdNamespace();
    }
};
