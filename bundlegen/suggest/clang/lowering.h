// Writes a function's body as the small tree that tree.py reads.
// A node is [kind, value, type, begin, end, place, child...], with byte offsets into the function's
// file. `begin` and `end` are -1 for a node that is only part of a macro's expansion.
#pragma once

#include "flow.h"
#include "names.h"

#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"
#include "clang/AST/StmtVisitor.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"

#include <map>
#include <set>

namespace bundlegen
{
// The variable or field through which an indirect call goes, if it is that simple.
inline const ValueDecl *pointerNamedBy(const Expr *callee)
{
    callee = callee->IgnoreParenImpCasts();
    if (const auto *star = dyn_cast<UnaryOperator>(callee); star && star->getOpcode() == UO_Deref)
        return pointerNamedBy(star->getSubExpr());
    if (const auto *name = dyn_cast<DeclRefExpr>(callee))
        return dyn_cast<VarDecl>(name->getDecl());
    if (const auto *member = dyn_cast<MemberExpr>(callee))
        return dyn_cast<FieldDecl>(member->getMemberDecl());
    return nullptr;
}

class Lowering : public ConstStmtVisitor<Lowering>
{
  public:
    Lowering(const FunctionDecl &function, TypeTable &types, llvm::raw_ostream &stream)
        : context(function.getASTContext()), sources(context.getSourceManager()),
          file(sources.getFileID(sources.getExpansionLoc(function.getLocation()))), types(types),
          flow(function), out(stream)
    {
        lower(function.getBody());
    }

    std::set<std::string> callees; // "*KEY" for a call through the pointer KEY
    llvm::json::Object unusual;    // variables: "thread", "reference" or "object"

    std::pair<int64_t, int64_t> offsets(SourceRange range) const
    {
        CharSourceRange text = Lexer::makeFileCharRange(CharSourceRange::getTokenRange(range),
                                                        sources, context.getLangOpts());
        if (text.isInvalid() || sources.getFileID(text.getBegin()) != file)
            return {-1, -1};
        return {sources.getFileOffset(text.getBegin()), sources.getFileOffset(text.getEnd())};
    }

    void VisitStmt(const Stmt *s)
    {
        node("opaque", s->getStmtClassName(), s, [&] { children(s); });
    }
    void VisitNullStmt(const NullStmt *s)
    {
        node("empty", "", s, {});
    }
    void VisitCompoundStmt(const CompoundStmt *s)
    {
        node("block", "", s, [&] { children(s); });
    }
    void VisitIfStmt(const IfStmt *s)
    {
        if (s->getInit() || s->getConditionVariable())
            return VisitStmt(s);
        node("if", "", s, {s->getCond(), s->getThen(), s->getElse()});
    }
    void VisitForStmt(const ForStmt *s)
    {
        node("for", flow.counterOutlives(s) ? "outlives" : "", s,
             {s->getInit(), s->getCond(), s->getInc(), s->getBody()});
    }
    void VisitCXXForRangeStmt(const CXXForRangeStmt *s)
    {
        node("each", "", s, {s->getRangeInit(), s->getLoopVarStmt(), s->getBody()});
    }
    void VisitWhileStmt(const WhileStmt *s)
    {
        if (s->getConditionVariable())
            return node("each", "", s, {nullptr, s->getConditionVariableDeclStmt(), s->getBody()});
        node("while", "", s, {s->getCond(), s->getBody()});
    }
    void VisitDoStmt(const DoStmt *s)
    {
        std::optional<llvm::APSInt> again = constant(s->getCond());
        if (again && again->isZero())
            return node(jumpsOut(s->getBody()) ? "opaque" : "block", "", s, {s->getBody()});
        node("do", "", s, {s->getBody(), s->getCond()});
    }
    void VisitBreakStmt(const BreakStmt *s)
    {
        node("break", "", s, {});
    }
    void VisitContinueStmt(const ContinueStmt *s)
    {
        node("continue", "", s, {});
    }
    void VisitGotoStmt(const GotoStmt *s)
    {
        node("goto", s->getLabel()->getName(), s, {});
    }
    void VisitReturnStmt(const ReturnStmt *s)
    {
        node("return", "", s, [&] { children(s); });
    }
    void VisitDeclStmt(const DeclStmt *s)
    {
        node("declarations", "", s, [&] {
            for (const Decl *declared : s->decls())
                if (const auto *variable = dyn_cast<VarDecl>(declared))
                    declare(variable);
        });
    }

    void VisitDeclRefExpr(const DeclRefExpr *e)
    {
        const auto *variable = dyn_cast<VarDecl>(e->getDecl());
        if (!variable)
            return node(isa<FunctionDecl>(e->getDecl()) ? "function" : "opaque",
                        keyOf(e->getDecl()), e, {});
        node("variable", note(variable, e->refersToEnclosingVariableOrCapture()), e, {});
    }
    void VisitCXXThisExpr(const CXXThisExpr *e)
    {
        node("variable", "this#", e, {});
    }
    void VisitStringLiteral(const StringLiteral *e)
    {
        node("string", printed(e), e, {});
    }
    void VisitPredefinedExpr(const PredefinedExpr *e)
    {
        node("string", "__func__", e, {});
    }
    void VisitFloatingLiteral(const FloatingLiteral *e)
    {
        node("number", printed(e), e, {});
    }
    void VisitMemberExpr(const MemberExpr *e)
    {
        if (const auto *shared = dyn_cast<VarDecl>(e->getMemberDecl()))
            return node("variable", note(shared, false), e, {});
        const auto *field = dyn_cast<FieldDecl>(e->getMemberDecl());
        if (!field || field->isBitField() || field->getType()->isReferenceType() ||
            field->getName().empty() || field->getParent()->isUnion())
            return node("shared", e->isArrow() ? "->" : ".", e, {e->getBase()});
        node("member", (e->isArrow() ? "->" : ".") + field->getNameAsString(), e, {e->getBase()});
    }
    void VisitArraySubscriptExpr(const ArraySubscriptExpr *e)
    {
        node("index", "", e, {e->getBase(), e->getIdx()});
    }
    void VisitUnaryOperator(const UnaryOperator *e)
    {
        std::string sign = UnaryOperator::getOpcodeStr(e->getOpcode()).str();
        if (e->isIncrementDecrementOp())
            return node(e->isPostfix() ? "postfix" : "prefix", sign, e, {e->getSubExpr()});
        node("unary", sign, e, {e->getSubExpr()});
    }
    void VisitBinaryOperator(const BinaryOperator *e)
    {
        node(e->isAssignmentOp() ? "assign" : "binary", e->getOpcodeStr(), e,
             {e->getLHS(), e->getRHS()});
    }
    void VisitConditionalOperator(const ConditionalOperator *e)
    {
        node("choice", "", e, {e->getCond(), e->getTrueExpr(), e->getFalseExpr()});
    }
    void VisitExplicitCastExpr(const ExplicitCastExpr *e)
    {
        node("cast", "", e, {e->getSubExpr()});
    }
    void VisitInitListExpr(const InitListExpr *e)
    {
        node("list", "", e, [&] { operands(e->inits()); });
    }
    void VisitImplicitValueInitExpr(const ImplicitValueInitExpr *e)
    {
        node("number", "0", e, {});
    }
    void VisitStmtExpr(const StmtExpr *e)
    {
        node("block", "value", e, [&] { children(e->getSubStmt()); });
    }
    void VisitCXXDefaultArgExpr(const CXXDefaultArgExpr *e)
    {
        lower(e->getExpr());
    }
    void VisitLambdaExpr(const LambdaExpr *e) // Its body is a function of its own.
    {
        node("opaque", "LambdaExpr", e, [&] { operands(e->capture_inits()); });
    }
    void VisitCXXConstructExpr(const CXXConstructExpr *e)
    {
        if (!e->getConstructor()->isTrivial())
            return node("opaque", e->getConstructor()->getQualifiedNameAsString(), e,
                        [&] { operands(e->arguments()); });
        if (e->getNumArgs() == 1)
            return lower(e->getArg(0));
        node("empty", "", e, {});
    }

    // The value is the callee's key; the first child is the callee, or a method's object.
    void VisitCallExpr(const CallExpr *e)
    {
        if (!flow.isReachable(e))
            return node("opaque", "unreachable", e, {});
        const FunctionDecl *callee = e->getDirectCallee();
        const auto *method = dyn_cast_or_null<CXXMethodDecl>(callee);
        std::string key = "*";
        if (callee && !(method && method->isVirtual()))
            key = keyOf(callee);
        else if (const ValueDecl *pointer = pointerNamedBy(e->getCallee()))
            key += keyOf(pointer);
        callees.insert(key);
        StringRef kind = flow.repeats(e) ? "repeated call" : "call";
        node(callee && callee->isNoReturn() ? "final call" : kind, key, e, [&] {
            const auto *member = dyn_cast<CXXMemberCallExpr>(e);
            if (member && member->getImplicitObjectArgument())
                operand(member->getImplicitObjectArgument());
            else
                lower(e->getCallee());
            operands(e->arguments());
        });
    }

  private:
    static constexpr int maxDepth = 120; // Python walks these trees by recursion.

    void lower(const Stmt *s)
    {
        if (!s)
            return emit("empty", "", {}, {}, [] {});
        if (depth > maxDepth)
            return node("opaque", "too deep", s, {});
        const auto *e = dyn_cast<Expr>(s);
        if (!e)
            return Visit(s);
        const Expr *inner = e->IgnoreImplicit();
        while (inner != inner->IgnoreParens())
            inner = inner->IgnoreParens()->IgnoreImplicit();
        // Macros wrap their expansion in parentheses, and then only the whole has a place.
        if (inner != e && offsets(inner->getSourceRange()).first < 0)
            enclosing = e->getSourceRange();

        if (e->getType()->isPointerType() &&
            e->isNullPointerConstant(context, Expr::NPC_ValueDependentIsNotNull))
            return node("null", "", e, {});
        if (std::optional<llvm::APSInt> value = constant(inner))
            return node("number", llvm::toString(*value, 10), inner, {});
        Visit(inner);
    }

    std::optional<llvm::APSInt> constant(const Expr *e) const
    {
        if (e->isValueDependent() || !e->getType()->isIntegralOrEnumerationType() ||
            e->isGLValue() || isa<CallExpr>(e))
            return std::nullopt;
        return e->getIntegerConstantExpr(context);
    }

    // What is bound to a reference can be changed through it, as if its address were passed.
    void operand(const Expr *e)
    {
        if (e && e->isGLValue() && !isa<MaterializeTemporaryExpr>(e))
            return node("bind", "", e, {e});
        lower(e);
    }

    template <typename Range> void operands(Range range)
    {
        for (const Expr *e : range)
            operand(e);
    }

    void children(const Stmt *s)
    {
        for (const Stmt *child : s->children())
            if (child)
                lower(child);
    }

    void declare(const VarDecl *variable)
    {
        emit("declare", note(variable, false), variable->getType(), variable->getSourceRange(),
             [&] {
                 if (variable->hasInit())
                     operand(variable->getInit());
             });
    }

    std::string note(const VarDecl *variable, bool captured)
    {
        std::string key = keyOf(variable);
        if (variable->getTLSKind() != VarDecl::TLS_None)
            unusual[key] = "thread";
        else if (captured || variable->getType()->isReferenceType())
            unusual[key] = "reference";
        else if (variable->needsDestruction(context) || variable->hasAttr<CleanupAttr>() ||
                 variable->getType()->isVariablyModifiedType())
            unusual[key] = "object";
        return key;
    }

    static bool jumpsOut(const Stmt *s)
    {
        if (!s || isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(s))
            return false;
        return isa<BreakStmt, ContinueStmt>(s) || llvm::any_of(s->children(), jumpsOut);
    }

    std::string printed(const Expr *e) const
    {
        std::string text;
        llvm::raw_string_ostream stream(text);
        e->printPretty(stream, nullptr, context.getPrintingPolicy());
        return text;
    }

    void node(StringRef kind, StringRef value, const Stmt *s,
              std::initializer_list<const Stmt *> parts)
    {
        node(kind, value, s, [&] {
            for (const Stmt *part : parts)
                lower(part);
        });
    }

    void node(StringRef kind, StringRef value, const Stmt *s, llvm::function_ref<void()> parts)
    {
        const auto *e = dyn_cast<Expr>(s);
        emit(kind, value, e ? e->getType() : QualType(), s->getSourceRange(), parts);
    }

    void emit(StringRef kind, StringRef value, QualType type, SourceRange range,
              llvm::function_ref<void()> parts)
    {
        if (enclosing.isValid())
            range = std::exchange(enclosing, SourceRange());
        auto [begin, end] = offsets(range);
        auto [placeFile, place] = sources.getDecomposedExpansionLoc(range.getBegin());
        out.array([&, begin = begin, end = end, place = placeFile == file ? place : 0] {
            out.value(kind);
            out.value(validText(value));
            for (int64_t number : {types.number(type), begin, end, int64_t{place}})
                out.value(number);
            depth++;
            parts();
            depth--;
        });
    }

    ASTContext &context;
    const SourceManager &sources;
    FileID file;
    TypeTable &types;
    Flow flow;
    llvm::json::OStream out;
    SourceRange enclosing;
    int depth = 0;
};
} // namespace bundlegen
