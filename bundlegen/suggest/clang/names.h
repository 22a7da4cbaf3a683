// Names and types that mean the same in every translation unit.
#pragma once

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclCXX.h"
#include "clang/AST/TypeOrdering.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/JSON.h"

namespace bundlegen
{
using namespace clang;

inline std::string validText(StringRef text)
{
    return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

inline std::string fileOf(const SourceManager &sources, SourceLocation place)
{
    auto file = sources.getFileEntryRefForID(sources.getFileID(sources.getExpansionLoc(place)));
    if (!file)
        return "";
    StringRef real = file->getFileEntry().tryGetRealPathName();
    return validText(real.empty() ? file->getName() : real);
}

// "f" or "ns::f(int)" for what the linker sees, "f@FILE:OFFSET" for all else, ".s::f" for a field.
inline std::string keyOf(const ValueDecl *named)
{
    named = cast<ValueDecl>(named->getCanonicalDecl());
    if (isa<FieldDecl>(named))
        return "." + named->getQualifiedNameAsString();
    const auto *variable = dyn_cast<VarDecl>(named);
    if (variable && variable->hasLocalStorage())
        return (named->getNameAsString() + "#" + Twine(named->getID())).str();

    std::string key = named->getQualifiedNameAsString();
    const auto *function = dyn_cast<FunctionDecl>(named);
    if (function && function->isExternC())
        return named->getNameAsString();
    if (function && named->getASTContext().getLangOpts().CPlusPlus)
        key += "(" + function->getType().getCanonicalType().getAsString() + ")";
    if (named->isExternallyVisible())
        return key;
    const SourceManager &sources = named->getASTContext().getSourceManager();
    SourceLocation place = sources.getExpansionLoc(named->getLocation());
    return (key + "@" + fileOf(sources, place) + ":" + Twine(sources.getFileOffset(place))).str();
}

// Numbers the types of one translation unit, so that each is described once.
class TypeTable
{
  public:
    explicit TypeTable(const ASTContext &context) : context(context)
    {
    }

    int64_t number(QualType type)
    {
        type = type.isNull() ? context.VoidTy : type.getNonReferenceType();
        if (auto known = numbers.find(type); known != numbers.end())
            return known->second;
        rows.push_back(describe(type)); // Numbers the element first, so rows only look back.
        return numbers[type] = static_cast<int64_t>(rows.size()) - 1;
    }

    llvm::json::Array take()
    {
        return std::move(rows);
    }

  private:
    static StringRef category(QualType type)
    {
        if (type->isVoidType())
            return "void";
        if (type->isEnumeralType())
            return "enum";
        if (type->isIntegerType())
            return "integer";
        if (type->isRealFloatingType())
            return "floating";
        if (type->isPointerType())
            return "pointer";
        if (type->isArrayType())
            return "array";
        return type->isRecordType() ? "record" : "other";
    }

    bool holdsPointer(QualType type) const
    {
        type = context.getBaseElementType(type);
        const RecordDecl *record = type->getAsRecordDecl();
        if (!record)
            return type->hasPointerRepresentation();
        return llvm::any_of(record->fields(),
                            [&](const FieldDecl *field) { return holdsPointer(field->getType()); });
    }

    llvm::json::Object describe(QualType type)
    {
        PrintingPolicy policy = context.getPrintingPolicy();
        policy.Bool = true;
        QualType plain = type.getCanonicalType().getUnqualifiedType();
        llvm::json::Object row{
            {"spelling", validText(type.getUnqualifiedType().getAsString(policy))},
            {"canonical", validText(plain.getAsString(policy))},
            {"category", category(type)},
            {"const", type.isConstant(context)},
            {"volatile", type.isVolatileQualified() || type->isAtomicType()},
            {"holds_pointer", type->isRecordType() && holdsPointer(type)},
            {"restrict", type.isRestrictQualified()},
        };
        if (type->isPointerType())
            row["element"] = number(type->getPointeeType());
        else if (const ArrayType *array = context.getAsArrayType(type))
            row["element"] = number(array->getElementType());
        if (const ConstantArrayType *array = context.getAsConstantArrayType(type))
            row["count"] = array->getZExtSize();
        return row;
    }

    const ASTContext &context;
    llvm::DenseMap<QualType, int64_t> numbers;
    llvm::json::Array rows;
};
} // namespace bundlegen
