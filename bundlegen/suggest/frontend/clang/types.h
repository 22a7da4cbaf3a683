// The table of the types that a unit's trees use. ir.Type describes its rows.
#pragma once

#include "clang/AST/ASTContext.h"
#include "llvm/Support/JSON.h"

#include "facts.h"

class TypeTable
{
  public:
    explicit TypeTable(clang::ASTContext &context)
        : context(context), policy(context.getPrintingPolicy())
    {
        policy.SuppressUnwrittenScope = true;
    }

    llvm::json::Array rows;

    int64_t numberOf(clang::QualType type)
    {
        if (auto known = numbers.find(type.getAsOpaquePtr()); known != numbers.end())
            return known->second;
        llvm::json::Value element = nullptr;
        if (type->isPointerType() || type->isReferenceType())
            element = numberOf(type->getPointeeType());
        else if (const clang::ArrayType *array = context.getAsArrayType(type))
            element = numberOf(array->getElementType());
        clang::QualType canonical = plain(type);
        bool hasSize = !canonical->isIncompleteType() && !canonical->isFunctionType() &&
                       !canonical->isPlaceholderType() && canonical->isConstantSizeType();
        rows.push_back(llvm::json::Array{
            kindOf(canonical), utf8(canonical.getAsString(policy)),
            hasSize ? context.getTypeSizeInChars(canonical).getQuantity() : 0,
            canonical->isSignedIntegerType(), utf8(type.getUnqualifiedType().getAsString(policy)),
            type->isEnumeralType(), neverChanges(type), std::move(element), fileOf(canonical)});
        return numbers[type.getAsOpaquePtr()] = static_cast<int64_t>(rows.size()) - 1;
    }

    // Whether a value of this type is one argument in the IR too.
    bool isScalar(clang::QualType type) const
    {
        llvm::StringRef kind = kindOf(plain(type));
        return kind == "integer" || kind == "boolean" || kind == "floating" || kind == "pointer";
    }

  private:
    // Of a record's definition. Two files may each have their own under one name.
    std::string fileOf(clang::QualType type) const
    {
        const clang::RecordDecl *record = type->getAsRecordDecl();
        if (!record || !record->getDefinition())
            return "";
        const clang::SourceManager &sources = context.getSourceManager();
        clang::SourceLocation place =
            sources.getExpansionLoc(record->getDefinition()->getLocation());
        return sources.isInSystemHeader(place) ? "" : utf8(sources.getFilename(place));
    }

    bool neverChanges(clang::QualType type) const
    {
        const clang::CXXRecordDecl *record = context.getBaseElementType(type)->getAsCXXRecordDecl();
        return type.isConstant(context) &&
               !(record && (!record->hasDefinition() || record->hasMutableFields()));
    }

    // A reference counts as a pointer, and an enumeration as its integer.
    clang::QualType plain(clang::QualType type) const
    {
        if (type->isReferenceType())
            type = context.getPointerType(type->getPointeeType());
        if (const auto *enumeration = type->getAs<clang::EnumType>())
            if (enumeration->getDecl()->isComplete())
                type = enumeration->getDecl()->getIntegerType();
        return type.getCanonicalType().getUnqualifiedType();
    }

    llvm::StringRef kindOf(clang::QualType type) const
    {
        if (type->isBooleanType())
            return "boolean";
        if (type->isBuiltinType() && type->isIntegerType() && context.getTypeSize(type) <= 64)
            return "integer";
        if (type->isRealFloatingType())
            return "floating";
        if (type->isPointerType())
            return "pointer";
        if (type->isArrayType())
            return "array";
        if (type->isRecordType())
            return "record";
        return type->isVoidType() ? "void" : "other";
    }

    clang::ASTContext &context;
    clang::PrintingPolicy policy;
    llvm::DenseMap<void *, int64_t> numbers;
};
