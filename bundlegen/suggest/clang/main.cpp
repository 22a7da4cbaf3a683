// bundlegen-facts COMPILER-COMMAND...: what `bundlegen suggest` needs of one translation unit.
// Each function takes two lines of JSON: its outline, then its body, which Python parses only if
// it matters. The last line has the unit's types, function pointers and included files.
#include "pointers.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Tooling/Tooling.h"
#include "llvm/Support/Path.h"

namespace bundlegen
{
namespace
{
namespace json = llvm::json;
using ast_matchers::MatchFinder;

class FunctionWriter : public MatchFinder::MatchCallback
{
  public:
    explicit FunctionWriter(TypeTable &types) : types(types)
    {
    }

    void watch(MatchFinder &finder)
    {
        using namespace ast_matchers;
        finder.addMatcher(functionDecl(isDefinition(), unless(isImplicit())).bind("f"), this);
        finder.addMatcher(lambdaExpr().bind("lambda"), this);
    }

    void run(const MatchFinder::MatchResult &match) override
    {
        const auto *lambda = match.Nodes.getNodeAs<LambdaExpr>("lambda");
        const FunctionDecl *function =
            lambda ? lambda->getCallOperator() : match.Nodes.getNodeAs<FunctionDecl>("f");
        if (function->getBody() && !function->isDependentContext() && !function->isDefaulted() &&
            written.insert(function).second)
            write(*function, *match.SourceManager);
    }

  private:
    void write(const FunctionDecl &function, const SourceManager &sources)
    {
        std::string body;
        llvm::raw_string_ostream stream(body);
        Lowering lowering(function, types, stream);

        json::Array parameters;
        for (const ParmVarDecl *parameter : function.parameters())
            parameters.push_back(json::Array{keyOf(parameter), types.number(parameter->getType())});
        auto [begin, end] = lowering.offsets(function.getSourceRange());
        json::Object outline{
            {"key", validText(keyOf(&function))},
            {"name", validText(function.getQualifiedNameAsString())},
            {"file", fileOf(sources, function.getLocation())},
            {"begin", begin},
            {"end", end},
            {"result", types.number(function.getReturnType())},
            {"parameters", std::move(parameters)},
            {"callees", json::Array(lowering.callees)},
            {"unusual", std::move(lowering.unusual)},
            {"prototype", prototype(function, sources)},
            {"static", !function.isExternallyVisible()},
            {"inline", function.isInlined()},
            {"template", function.isTemplateInstantiation()},
            {"plain", function.getDeclContext()->getRedeclContext()->isTranslationUnit() &&
                          !function.isVariadic()},
        };
        llvm::outs() << json::Value(std::move(outline)) << '\n' << body << '\n';
    }

    // Where the first declaration starts and ends, if that is not the definition.
    static json::Value prototype(const FunctionDecl &function, const SourceManager &sources)
    {
        const FunctionDecl *first = function.getFirstDecl();
        if (first == &function || first->isImplicit() || first->getLocation().isMacroID())
            return nullptr;
        auto offset = [&](SourceLocation at) {
            return sources.getDecomposedExpansionLoc(at).second;
        };
        return json::Array{fileOf(sources, first->getLocation()), offset(first->getBeginLoc()),
                           offset(first->getEndLoc())};
    }

    TypeTable &types;
    llvm::DenseSet<const FunctionDecl *> written;
};

class FactsConsumer : public ASTConsumer
{
  public:
    explicit FactsConsumer(const SourceManager &sources) : sources(sources)
    {
    }

    bool shouldSkipFunctionBody(Decl *function) override
    {
        return isSystem(function);
    }

    void HandleTranslationUnit(ASTContext &context) override
    {
        if (context.getDiagnostics().hasErrorOccurred())
            return;
        std::vector<Decl *> own;
        for (Decl *declared : context.getTranslationUnitDecl()->decls())
            if (!isSystem(declared))
                own.push_back(declared);
        context.setTraversalScope(own);

        TypeTable types(context);
        FunctionWriter functions(types);
        PointerTargets pointers;
        MatchFinder finder;
        functions.watch(finder);
        pointers.watch(finder);
        finder.matchAST(context);

        json::Object targets;
        for (const auto &[pointer, values] : pointers.targets)
            targets[validText(pointer)] = json::Array(values);
        json::Array files;
        for (const auto &file : llvm::make_range(sources.fileinfo_begin(), sources.fileinfo_end()))
            files.push_back(validText(llvm::sys::path::filename(file.first.getName())));
        llvm::outs() << json::Value(json::Object{{"types", types.take()},
                                                 {"pointers", std::move(targets)},
                                                 {"files", std::move(files)},
                                                 {"c++", bool(context.getLangOpts().CPlusPlus)}})
                     << '\n';
    }

  private:
    bool isSystem(const Decl *declared) const
    {
        return sources.isInSystemHeader(sources.getExpansionLoc(declared->getLocation()));
    }

    const SourceManager &sources;
};

class FactsAction : public ASTFrontendAction
{
    // A tool brings its own file manager, which knows nothing of -ivfsoverlay.
    bool BeginInvocation(CompilerInstance &compiler) override
    {
        compiler.getFileManager().setVirtualFileSystem(
            createVFSFromCompilerInvocation(compiler.getInvocation(), compiler.getDiagnostics()));
        return true;
    }

    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override
    {
        compiler.getFrontendOpts().SkipFunctionBodies = true; // Only those that the consumer names.
        return std::make_unique<FactsConsumer>(compiler.getSourceManager());
    }
};
} // namespace
} // namespace bundlegen

int main(int argc, char **argv)
{
    if (argc < 3) {
        llvm::errs() << "usage: bundlegen-facts COMPILER FLAG... SOURCE\n";
        return 2;
    }
    auto files = llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions());
    clang::tooling::ToolInvocation invocation(
        {argv + 1, argv + argc}, std::make_unique<bundlegen::FactsAction>(), files.get());
    return invocation.run() ? 0 : 1;
}
