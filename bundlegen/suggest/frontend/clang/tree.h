// What printing expressions and statements has in common: nodes, places in the text, variables.
// A node is a list: its class in ir.py, where it stands, then the class's fields in order.
#pragma once

#include "clang/AST/GlobalDecl.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Lex/Lexer.h"

#include "declarations.h"
#include "types.h"

inline std::string symbolOf(clang::CodeGenerator &generator, const clang::FunctionDecl *function)
{
    if (const auto *constructor = llvm::dyn_cast<clang::CXXConstructorDecl>(function))
        return utf8(generator.GetMangledName({constructor, clang::Ctor_Base}));
    if (const auto *destructor = llvm::dyn_cast<clang::CXXDestructorDecl>(function))
        return utf8(generator.GetMangledName({destructor, clang::Dtor_Base}));
    return utf8(generator.GetMangledName(function));
}

inline std::string qualifiedName(const clang::NamedDecl *declaration)
{
    clang::PrintingPolicy policy = declaration->getASTContext().getPrintingPolicy();
    policy.SuppressUnwrittenScope = true;
    std::string name;
    llvm::raw_string_ostream stream(name);
    declaration->printQualifiedName(stream, policy);
    return utf8(name);
}

struct UnitContext {
    clang::ASTContext &ast;
    clang::CodeGenerator &generator;
    const Declarations &declarations;
    TypeTable &types;
};

class TreePrinter
{
  protected:
    TreePrinter(const UnitContext &unit, const clang::FunctionDecl *function,
                llvm::json::OStream &out)
        : unit(unit), ast(unit.ast), sources(ast.getSourceManager()), function(function), out(out),
          file(sources.getFileID(sources.getExpansionLoc(function->getBody()->getBeginLoc())))
    {
    }

    // Offsets count bytes of the function's file. What a macro writes stands where it is used.
    int64_t beginOf(clang::SourceLocation location) const
    {
        auto [in, offset] = sources.getDecomposedExpansionLoc(location);
        return in == file ? static_cast<int64_t>(offset) : -1;
    }

    int64_t endOf(clang::SourceLocation location) const
    {
        clang::SourceLocation last = sources.getExpansionRange(location).getEnd();
        int64_t offset = beginOf(last);
        if (offset < 0)
            return -1;
        return offset + clang::Lexer::MeasureTokenLength(last, sources, ast.getLangOpts());
    }

    // Whether the text between the two offsets is exactly this node, with macros used whole.
    bool isWritten(clang::SourceRange range) const
    {
        clang::SourceLocation first = range.getBegin(), last = range.getEnd();
        return beginOf(first) >= 0 && beginOf(last) >= 0 &&
               (first.isFileID() ||
                clang::Lexer::isAtStartOfMacroExpansion(first, sources, ast.getLangOpts())) &&
               (last.isFileID() ||
                clang::Lexer::isAtEndOfMacroExpansion(last, sources, ast.getLangOpts()));
    }

    void node(llvm::StringRef name, const clang::Stmt *origin, llvm::function_ref<void()> fields)
    {
        clang::SourceRange range = origin->getSourceRange();
        out.arrayBegin();
        out.value(name);
        out.value(beginOf(range.getBegin()));
        out.value(endOf(range.getEnd()));
        out.value(static_cast<int>(isWritten(range)));
        fields();
        out.arrayEnd();
    }

    void type(clang::QualType type)
    {
        out.value(unit.types.numberOf(type));
    }

    // Empty where a macro assembles it.
    std::string textOf(const clang::Stmt *origin) const
    {
        auto range = clang::CharSourceRange::getTokenRange(origin->getSourceRange());
        llvm::StringRef text = clang::Lexer::getSourceText(range, sources, ast.getLangOpts());
        return llvm::json::isUTF8(text) ? text.str() : "";
    }

    // Its row in the function's table of variables. Null stands for `this`.
    int64_t numberOf(const clang::VarDecl *variable)
    {
        const clang::VarDecl *key = variable ? variable->getCanonicalDecl() : nullptr;
        auto [entry, isNew] = variableNumbers.insert({key, variables.size()});
        if (isNew)
            variables.push_back(variable ? describe(variable) : describeThis());
        return entry->second;
    }

    const UnitContext &unit;
    clang::ASTContext &ast;
    const clang::SourceManager &sources;
    const clang::FunctionDecl *function;
    llvm::json::OStream &out;
    clang::FileID file;
    llvm::json::Array variables;
    int64_t scopeEnd = 0; // of the statement that holds the declarations being printed

  private:
    // The storage, the symbol or number, the name, the type, whether a reference, and the scope.
    llvm::json::Value describe(const clang::VarDecl *variable)
    {
        int64_t type = unit.types.numberOf(variable->getType());
        bool isReference = variable->getType()->isReferenceType();
        if (!variable->hasLocalStorage() && !variable->isStaticLocal())
            return llvm::json::Array{"global",
                                     utf8(unit.generator.GetMangledName(variable)),
                                     qualifiedName(variable),
                                     type,
                                     isReference,
                                     0,
                                     0};
        auto number = unit.declarations.localNumbers.find(variable);
        bool isNumbered = number != unit.declarations.localNumbers.end();
        return llvm::json::Array{variable->isStaticLocal() ? "static" : "local",
                                 isNumbered ? std::to_string(number->second) : "",
                                 utf8(variable->getName()),
                                 type,
                                 isReference,
                                 beginOf(variable->getLocation()),
                                 scopeEnd};
    }

    llvm::json::Value describeThis()
    {
        clang::QualType type = llvm::cast<clang::CXXMethodDecl>(function)->getThisType();
        return llvm::json::Array{"this", "", "this", unit.types.numberOf(type), false, 0, scopeEnd};
    }

    llvm::DenseMap<const clang::VarDecl *, int64_t> variableNumbers;
};
