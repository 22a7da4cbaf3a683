// Prints expressions. Only those whose whole meaning a node can hold get one; any other is Opaque,
// which the analysis takes to do anything.
#pragma once

#include "clang/AST/ExprCXX.h"
#include "clang/AST/RecordLayout.h"
#include "clang/Basic/Builtins.h"

#include "tables.h"
#include "tree.h"

class ExpressionPrinter : public TreePrinter
{
  protected:
    using TreePrinter::TreePrinter;
    virtual ~ExpressionPrinter() = default;
    virtual void statement(const clang::Stmt *origin) = 0;

    void expression(const clang::Expr *origin)
    {
        origin = withoutWrapping(origin);
        if (!(constant(origin) || place(origin) || cast(origin) || unary(origin) ||
              binary(origin) || containerAccess(origin) || call(origin) || tableCall(origin) ||
              other(origin)))
            opaque(origin);
    }

    // What a reference is bound to, or else the value.
    void initialiser(const clang::Expr *origin, clang::QualType wanted)
    {
        if (wanted->isReferenceType())
            address(origin);
        else
            expression(origin);
    }

  private:
    void typed(llvm::StringRef name, const clang::Expr *origin, llvm::function_ref<void()> fields)
    {
        node(name, origin, [&] {
            type(origin->getType());
            fields();
        });
    }

    void opaque(const clang::Expr *origin)
    {
        typed("Opaque", origin, [&] { opaqueFields(origin); });
    }

    // Of one object, by the library's allocator. Its only child is the initialiser, if any.
    static bool isPlainNew(const clang::Expr *origin)
    {
        const auto *made = llvm::dyn_cast<clang::CXXNewExpr>(origin);
        return made && !made->isArray() && !made->getNumPlacementArgs() && made->getOperatorNew() &&
               made->getOperatorNew()->isReplaceableGlobalAllocationFunction();
    }

    void opaqueFields(const clang::Expr *origin)
    {
        out.value(isPlainNew(origin) ? "New" : origin->getStmtClassName());
        out.array([&] {
            for (const clang::Stmt *child : origin->children())
                if (child && !llvm::isa<clang::LambdaExpr>(origin))
                    statement(child);
        });
    }

    // A temporary with a destructor has a node of its own further down, which is opaque.
    static const clang::Expr *withoutWrapping(const clang::Expr *origin)
    {
        origin = origin->IgnoreParens();
        if (const auto *full = llvm::dyn_cast<clang::FullExpr>(origin))
            return withoutWrapping(full->getSubExpr());
        if (const auto *argument = llvm::dyn_cast<clang::CXXDefaultArgExpr>(origin))
            return withoutWrapping(argument->getExpr());
        return origin;
    }

    bool constant(const clang::Expr *origin)
    {
        if (!origin->isPRValue())
            return false;
        if (origin->getType()->isPointerType() && isNull(origin))
            return integer(origin, llvm::APSInt::get(0));
        if (llvm::isa<clang::FloatingLiteral>(origin) && !textOf(origin).empty()) {
            typed("Literal", origin, [&] { out.value(textOf(origin)); });
            return true;
        }
        if (!origin->getType()->isIntegralOrEnumerationType() ||
            !unit.types.isScalar(origin->getType()) || llvm::isa<clang::CallExpr>(origin))
            return false;
        std::optional<llvm::APSInt> value = origin->getIntegerConstantExpr(ast);
        return value && integer(origin, *value);
    }

    static bool isNull(const clang::Expr *origin)
    {
        const auto *cast = llvm::dyn_cast<clang::CastExpr>(origin);
        return cast && cast->getCastKind() == clang::CK_NullToPointer &&
               !llvm::isa<clang::CallExpr>(cast->getSubExpr()->IgnoreParens());
    }

    // Not if a conversion has narrowed it.
    bool hasValue(const clang::Expr *written, const llvm::APSInt &value) const
    {
        if (!written->getType()->isIntegralOrEnumerationType())
            return written->getType()->isPointerType();
        clang::Expr::EvalResult own;
        return written->EvaluateAsInt(own, ast) &&
               llvm::APSInt::isSameValue(own.Val.getInt(), value);
    }

    // A default argument is not, and its names are those of another scope.
    bool isInBody(const clang::Expr *origin) const
    {
        int64_t at = beginOf(origin->getBeginLoc());
        const clang::Stmt *body = function->getBody();
        return beginOf(body->getBeginLoc()) <= at && at < endOf(body->getEndLoc());
    }

    // A macro that names a variable may name another one where its text is written again.
    bool hidesVariable(const clang::Stmt *origin) const
    {
        const auto *name = llvm::dyn_cast<clang::DeclRefExpr>(origin);
        if (name && llvm::isa<clang::VarDecl>(name->getDecl()))
            return sources.isMacroBodyExpansion(name->getLocation()) ||
                   !llvm::StringRef(textOf(origin)).contains(name->getDecl()->getName());
        return llvm::any_of(origin->children(), [&](const clang::Stmt *child) {
            return child && hidesVariable(child);
        });
    }

    bool integer(const clang::Expr *origin, const llvm::APSInt &value)
    {
        typed("Constant", origin, [&] {
            out.rawValue(llvm::toString(value, 10));
            const clang::Expr *written = origin->IgnoreImpCasts();
            bool isNumber =
                llvm::isa<clang::IntegerLiteral>(written) && written->getBeginLoc().isFileID();
            bool servesAgain =
                !isNumber && hasValue(written, value) && isInBody(origin) && !hidesVariable(origin);
            out.value(servesAgain ? textOf(origin) : "");
            type(written->getType());
        });
        return true;
    }

    void address(const clang::Expr *origin)
    {
        node("Address", origin, [&] {
            type(ast.getPointerType(origin->getType()));
            expression(origin);
        });
    }

    // The object that `pointer` prints the address of.
    void pointee(const clang::Expr *origin, llvm::function_ref<void()> pointer)
    {
        typed("Element", origin, [&] {
            pointer();
            out.value(nullptr);
        });
    }

    void valueOfVariable(const clang::Expr *origin, const clang::VarDecl *variable,
                         clang::QualType of)
    {
        node("Load", origin, [&] {
            type(of);
            node("Name", origin, [&] {
                type(of);
                out.value(numberOf(variable));
            });
        });
    }

    bool place(const clang::Expr *origin)
    {
        if (origin->getType().isVolatileQualified() || origin->getType()->isAtomicType())
            return false;
        if (const auto *name = llvm::dyn_cast<clang::DeclRefExpr>(origin))
            return variable(name);
        if (const auto *access = llvm::dyn_cast<clang::MemberExpr>(origin))
            return member(access);
        if (const auto *element = llvm::dyn_cast<clang::ArraySubscriptExpr>(origin)) {
            if (!element->getBase()->getType()->isPointerType())
                return false;
            typed("Element", origin, [&] {
                expression(element->getBase());
                expression(element->getIdx());
            });
            return true;
        }
        if (!llvm::isa<clang::StringLiteral>(origin) || textOf(origin).empty())
            return false;
        typed("String", origin, [&] { out.value(textOf(origin)); });
        return true;
    }

    bool variable(const clang::DeclRefExpr *origin)
    {
        const auto *named = llvm::dyn_cast<clang::VarDecl>(origin->getDecl());
        if (!named || origin->refersToEnclosingVariableOrCapture() ||
            (named->hasLocalStorage() && named->getDeclContext() != function) ||
            named->getTLSKind() == clang::VarDecl::TLS_Dynamic ||
            named->hasAttr<clang::AliasAttr>() || named->hasAttr<clang::AsmLabelAttr>())
            return false;
        if (named->getType()->isReferenceType())
            pointee(origin, [&] { valueOfVariable(origin, named, named->getType()); });
        else
            typed("Name", origin, [&] { out.value(numberOf(named)); });
        return true;
    }

    bool member(const clang::MemberExpr *origin)
    {
        const auto *field = llvm::dyn_cast<clang::FieldDecl>(origin->getMemberDecl());
        const clang::Expr *base = origin->getBase();
        if (!field || field->isBitField() || field->getType()->isReferenceType() ||
            !origin->isLValue())
            return false;
        typed("Member", origin, [&] {
            holder(base, origin->isArrow());
            out.value(utf8(field->getName()));
            out.value(ast.toCharUnitsFromBits(static_cast<int64_t>(ast.getFieldOffset(field)))
                          .getQuantity());
            out.value(field->hasAttr<clang::PackedAttr>() ||
                      field->getParent()->hasAttr<clang::PackedAttr>());
        });
        return true;
    }

    void holder(const clang::Expr *base, bool isPointer)
    {
        if (!isPointer)
            return expression(base);
        node("Element", base, [&] {
            type(base->getType()->getPointeeType());
            expression(base);
            out.value(nullptr);
        });
    }

    bool cast(const clang::Expr *origin)
    {
        const auto *cast = llvm::dyn_cast<clang::CastExpr>(origin);
        if (!cast)
            return false;
        const clang::Expr *operand = cast->getSubExpr();
        switch (cast->getCastKind()) {
        case clang::CK_LValueToRValue:
            if (const auto *literal = llvm::dyn_cast<clang::CompoundLiteralExpr>(operand))
                expression(literal->getInitializer());
            else
                typed("Load", origin, [&] { expression(operand); });
            return true;
        case clang::CK_ArrayToPointerDecay:
            typed("Address", origin, [&] { expression(operand); });
            return true;
        case clang::CK_NoOp:
            expression(operand);
            return true;
        case clang::CK_BitCast:
        case clang::CK_ToVoid:
        case clang::CK_IntegralCast:
        case clang::CK_IntegralToBoolean:
        case clang::CK_IntegralToFloating:
        case clang::CK_IntegralToPointer:
        case clang::CK_FloatingCast:
        case clang::CK_FloatingToBoolean:
        case clang::CK_FloatingToIntegral:
        case clang::CK_PointerToBoolean:
        case clang::CK_PointerToIntegral:
            if (!origin->getType()->isVoidType() && !areScalars({origin, operand}))
                return false;
            typed("Cast", origin, [&] { expression(operand); });
            return true;
        default:
            return false;
        }
    }

    bool areScalars(std::initializer_list<const clang::Expr *> operands) const
    {
        return llvm::all_of(operands, [&](const clang::Expr *operand) {
            return unit.types.isScalar(operand->getType());
        });
    }

    bool unary(const clang::Expr *origin)
    {
        const auto *unary = llvm::dyn_cast<clang::UnaryOperator>(origin);
        if (!unary)
            return false;
        const clang::Expr *operand = unary->getSubExpr();
        clang::UnaryOperatorKind kind = unary->getOpcode();
        if (kind == clang::UO_Deref && !origin->getType().isVolatileQualified() &&
            !origin->getType()->isAtomicType())
            pointee(origin, [&] { expression(operand); });
        else if (kind == clang::UO_AddrOf && origin->getType()->isPointerType())
            address(operand);
        else if (!areScalars({origin, operand}))
            return false;
        else if (unary->isIncrementDecrementOp())
            increment(unary);
        else if (kind == clang::UO_Plus)
            expression(operand);
        else if (kind == clang::UO_Minus || kind == clang::UO_Not || kind == clang::UO_LNot)
            typed("Unary", origin, [&] {
                out.value(clang::UnaryOperator::getOpcodeStr(kind));
                expression(operand);
            });
        else
            return false;
        return true;
    }

    void increment(const clang::UnaryOperator *origin)
    {
        clang::QualType common = origin->getSubExpr()->getType();
        if (ast.isPromotableIntegerType(common))
            common = ast.getPromotedIntegerType(common);
        typed("Update", origin, [&] {
            expression(origin->getSubExpr());
            out.value(origin->isIncrementOp() ? "+" : "-");
            out.value(nullptr);
            type(common);
            out.value(origin->isPostfix());
        });
    }

    bool binary(const clang::Expr *origin)
    {
        const auto *binary = llvm::dyn_cast<clang::BinaryOperator>(origin);
        if (!binary)
            return false;
        const clang::Expr *left = binary->getLHS(), *right = binary->getRHS();
        auto operands = [&] {
            expression(left);
            expression(right);
        };
        if (binary->getOpcode() == clang::BO_Assign) {
            typed("Assign", origin, operands);
        } else if (binary->isCommaOp() && origin->isPRValue()) {
            typed("Comma", origin, operands);
        } else if (!areScalars({origin, left, right}) || binary->isCommaOp()) {
            return false;
        } else if (const auto *update = llvm::dyn_cast<clang::CompoundAssignOperator>(binary)) {
            typed("Update", origin, [&] {
                expression(left);
                out.value(update->getOpcodeStr().drop_back());
                expression(right);
                type(update->getComputationLHSType());
                out.value(false);
            });
        } else {
            typed("Binary", origin, [&] {
                out.value(binary->getOpcodeStr());
                operands();
            });
        }
        return true;
    }

    // The standard says what a vector's size and elements are, whatever its library looks like.
    bool containerAccess(const clang::Expr *origin)
    {
        const auto *call = llvm::dyn_cast<clang::CallExpr>(origin);
        const auto *method =
            llvm::dyn_cast_or_null<clang::CXXMethodDecl>(call ? call->getDirectCallee() : nullptr);
        if (!method || !method->getParent()->isInStdNamespace() ||
            method->getParent()->getName() != "vector")
            return false;
        if (llvm::isa<clang::CXXOperatorCallExpr>(call) &&
            method->getOverloadedOperator() == clang::OO_Subscript && origin->isLValue()) {
            typed("Element", origin, [&] {
                accessor(origin, ast.getPointerType(origin->getType()), call->getArg(0), "data");
                expression(call->getArg(1));
            });
            return true;
        }
        const auto *named = llvm::dyn_cast<clang::CXXMemberCallExpr>(call);
        if (!named || !method->getIdentifier() ||
            (method->getName() != "size" && method->getName() != "data"))
            return false;
        accessor(origin, origin->getType(), named->getImplicitObjectArgument(), method->getName());
        return true;
    }

    void accessor(const clang::Expr *origin, clang::QualType of, const clang::Expr *container,
                  llvm::StringRef name)
    {
        node("Load", origin, [&] {
            type(of);
            node("Accessor", origin, [&] {
                type(of);
                holder(container, container->getType()->isPointerType());
                out.value(name);
            });
        });
    }

    // The one function that a call can reach: by its name, or through constant pointers and tables.
    const clang::FunctionDecl *targetOf(const clang::CallExpr *call) const
    {
        const clang::Expr *callee = call->getCallee()->IgnoreParenImpCasts();
        if (const clang::FunctionDecl *direct = call->getDirectCallee()) {
            const auto *method = llvm::dyn_cast<clang::CXXMethodDecl>(direct);
            if (method && (method->isVirtual() || llvm::isa<clang::CXXDestructorDecl>(method)))
                return nullptr;
            bool isObjectCall = llvm::isa<clang::CXXMemberCallExpr>(call);
            return isObjectCall || llvm::isa<clang::DeclRefExpr>(callee) ? direct : nullptr;
        }
        TableLookup lookup(call, ast, unit.generator);
        return lookup.mayChange ? nullptr : lookup.target;
    }

    // A call through a table that may be written, with the function that it holds at first.
    bool tableCall(const clang::Expr *origin)
    {
        const auto *call = llvm::dyn_cast<clang::CallExpr>(origin);
        if (!call || call->getStmtClass() != clang::Stmt::CallExprClass || call->getDirectCallee())
            return false;
        const clang::FunctionDecl *target = TableLookup(call, ast, unit.generator).target;
        auto isPlain = [&](const clang::Expr *part) {
            return part->isPRValue() &&
                   (part->getType()->isVoidType() || unit.types.isScalar(part->getType()));
        };
        if (!target || !target->hasPrototype() || !isPlain(call) ||
            !llvm::all_of(call->arguments(), isPlain))
            return false;
        typed("TableCall", origin, [&] {
            opaqueFields(origin);
            out.value(symbolOf(unit.generator, target));
            out.value(qualifiedName(target));
        });
        return true;
    }

    bool call(const clang::Expr *origin)
    {
        const auto *call = llvm::dyn_cast<clang::CallExpr>(origin);
        const clang::FunctionDecl *target = call ? targetOf(call) : nullptr;
        if (!target || !target->hasPrototype())
            return false;
        if (unsigned builtin = target->getBuiltinID()) {
            if (builtin == clang::Builtin::BI__builtin_expect &&
                !call->getArg(1)->HasSideEffects(ast)) {
                expression(call->getArg(0));
                return true;
            }
            if (!ast.BuiltinInfo.isPredefinedLibFunction(builtin) || target->isInStdNamespace())
                return false;
            // It may have become an intrinsic, and LLVM describes only what the module declares.
            unit.generator.GetAddrOfGlobal(target, false);
        }
        const auto *method = llvm::dyn_cast<clang::CXXMethodDecl>(target);
        if (method && !method->isImplicitObjectMemberFunction() &&
            call->getStmtClass() != clang::Stmt::CallExprClass)
            return false;
        for (const clang::Expr *argument : call->arguments())
            if (argument->isPRValue() && !argument->getType().isTriviallyCopyableType(ast))
                return false;
        if (target->getReturnType()->isReferenceType())
            pointee(origin, [&] { printCall(call, target); });
        else if (origin->getType()->isVoidType() || origin->getType().isTriviallyCopyableType(ast))
            printCall(call, target);
        else
            return false;
        return true;
    }

    void printCall(const clang::CallExpr *call, const clang::FunctionDecl *target)
    {
        node("Call", call, [&] {
            type(target->getReturnType());
            out.value(symbolOf(unit.generator, target));
            out.value(utf8(target->getNameAsString()));
            out.array([&] {
                if (const auto *named = llvm::dyn_cast<clang::CXXMemberCallExpr>(call))
                    argument(named->getImplicitObjectArgument());
                for (const clang::Expr *each : call->arguments())
                    argument(each);
            });
            out.value(call->getDirectCallee() != nullptr);
            out.value(target->isNoReturn());
        });
    }

    void argument(const clang::Expr *origin)
    {
        if (origin->isGLValue())
            address(origin);
        else
            expression(origin);
    }

    bool other(const clang::Expr *origin)
    {
        const auto *choice = llvm::dyn_cast<clang::ConditionalOperator>(origin);
        const auto *copy = llvm::dyn_cast<clang::CXXConstructExpr>(origin);
        const auto *list = llvm::dyn_cast<clang::InitListExpr>(origin);
        if (choice && origin->isPRValue()) {
            typed("Choice", origin, [&] {
                expression(choice->getCond());
                expression(choice->getTrueExpr());
                expression(choice->getFalseExpr());
            });
        } else if (llvm::isa<clang::CXXThisExpr>(origin) && !isInLambda()) {
            valueOfVariable(origin, nullptr, origin->getType());
        } else if (const auto *block = llvm::dyn_cast<clang::StmtExpr>(origin)) {
            typed("BlockValue", origin, [&] { statement(block->getSubStmt()); });
        } else if (copy && copy->getConstructor()->isTrivial() && copy->getNumArgs() == 1) {
            typed("Load", origin, [&] { expression(copy->getArg(0)); });
        } else if ((copy && copy->getConstructor()->isTrivial() && copy->getNumArgs() == 0) ||
                   llvm::isa<clang::ImplicitValueInitExpr>(origin)) {
            typed("Aggregate", origin, [&] {
                out.array([] {});
                out.array([] {});
            });
        } else if (list && list->isPRValue() && origin->getType().isTrivialType(ast)) {
            typed("Aggregate", origin, [&] {
                out.array([&] {
                    for (const clang::Expr *part : list->inits())
                        argument(part);
                });
                out.array([&] { printOffsets(list); });
            });
        } else {
            return false;
        }
        return true;
    }

    void printOffsets(const clang::InitListExpr *list)
    {
        const clang::RecordDecl *record = list->getType()->getAsRecordDecl();
        if (record && hasPlainFields(record) && !list->isTransparent())
            for (const clang::FieldDecl *field : record->fields())
                out.value(ast.getFieldOffset(field) / ast.getCharWidth());
    }

    bool isInLambda() const
    {
        const auto *method = llvm::dyn_cast<clang::CXXMethodDecl>(function);
        return !method || method->getParent()->isLambda();
    }
};
