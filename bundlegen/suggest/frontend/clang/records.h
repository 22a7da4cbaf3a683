// Prints the plain structs that a unit's own headers define. units.Record describes the rows.
#pragma once

#include "clang/AST/RecordLayout.h"

#include "types.h"

inline bool isPlainStruct(const clang::RecordDecl *record)
{
    const auto *object = llvm::dyn_cast<clang::CXXRecordDecl>(record);
    return record->isStruct() && record->isCompleteDefinition() && !record->isDependentType() &&
           !record->hasFlexibleArrayMember() && (!object || object->isCLike()) &&
           llvm::none_of(record->fields(), [](const clang::FieldDecl *field) {
               return field->isBitField() || field->getName().empty() ||
                      field->getType().hasQualifiers();
           });
}

inline void printRecords(const clang::DeclContext *scope, TypeTable &types, llvm::json::Array &rows)
{
    for (const clang::Decl *declaration : scope->decls()) {
        if (const auto *linkage = llvm::dyn_cast<clang::LinkageSpecDecl>(declaration))
            printRecords(linkage, types, rows);
        const auto *record = llvm::dyn_cast<clang::RecordDecl>(declaration);
        if (!record || !isPlainStruct(record))
            continue;
        const clang::ASTContext &ast = record->getASTContext();
        const clang::SourceManager &sources = ast.getSourceManager();
        clang::SourceLocation place = sources.getExpansionLoc(record->getLocation());
        if (sources.isInSystemHeader(place) || sources.isInMainFile(place))
            continue;
        llvm::json::Array fields;
        for (const clang::FieldDecl *field : record->fields())
            fields.push_back(llvm::json::Array{
                utf8(field->getName()),
                ast.toCharUnitsFromBits(static_cast<int64_t>(ast.getFieldOffset(field)))
                    .getQuantity(),
                types.numberOf(field->getType())});
        const clang::TypedefNameDecl *alias = record->getTypedefNameForAnonDecl();
        rows.push_back(llvm::json::Array{
            types.numberOf(ast.getRecordType(record)),
            utf8(alias ? alias->getName().str() : "struct " + record->getName().str()),
            utf8(sources.getFilename(place)), std::move(fields)});
    }
}
