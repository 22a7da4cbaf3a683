// Reads one source as clang would compile it, and prints what `suggest` needs to know of it.
//
//     reader [--check] CLANG FLAG... SOURCE
//
// The output is JSON, one value to a line. The first line describes the unit. Three lines follow
// for each of its functions: the facts of its LLVM IR, the flow of its addresses, and its typed
// tree, or null. With --check the source is only parsed. frontend/units.py reads the output.

#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendActions.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Frontend/Utils.h"
#include "llvm/IR/LLVMContext.h"

#include "declarations.h"
#include "unit.h"

namespace
{

class ReadAction : public clang::ASTFrontendAction
{
    std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &compiler,
                                                          llvm::StringRef file) override
    {
        auto generator = std::unique_ptr<clang::CodeGenerator>(clang::CreateLLVMCodeGen(
            compiler.getDiagnostics(), file, &compiler.getVirtualFileSystem(),
            compiler.getHeaderSearchOpts(), compiler.getPreprocessorOpts(),
            compiler.getCodeGenOpts(), context));
        auto collector = std::make_unique<Collector>();
        auto printer = std::make_unique<UnitPrinter>(*generator, collector->declarations);
        std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
        consumers.push_back(std::move(collector));
        consumers.push_back(std::move(generator));
        consumers.push_back(std::move(printer));
        return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
    }

    llvm::LLVMContext context;
};

// The driver passes over the switches that only gcc knows.
std::shared_ptr<clang::CompilerInvocation> invocationFor(llvm::ArrayRef<const char *> command)
{
    clang::CreateInvocationOptions options;
    options.RecoverOnError = true;
    options.Diags = new clang::DiagnosticsEngine(
        new clang::DiagnosticIDs, new clang::DiagnosticOptions, new clang::IgnoringDiagConsumer);
    return clang::createInvocation(command, options);
}

} // namespace

int main(int argc, const char **argv)
{
    llvm::ArrayRef<const char *> command(argv + 1, argv + argc);
    bool onlyChecks = !command.empty() && llvm::StringRef(command[0]) == "--check";
    auto invocation = invocationFor(command.drop_front(onlyChecks));
    if (!invocation) {
        llvm::errs() << "error: clang cannot make one compilation of these flags\n";
        return 1;
    }
    // -O still sets its macros, but the IR stays a plain translation of the source.
    invocation->getCodeGenOpts().OptimizationLevel = 0;
    invocation->getCodeGenOpts().DiscardValueNames = false;
    invocation->getCodeGenOpts().CXXCtorDtorAliases = false;

    clang::CompilerInstance compiler;
    compiler.setInvocation(invocation);
#if LLVM_VERSION_MAJOR >= 20
    compiler.createDiagnostics(*llvm::vfs::getRealFileSystem());
#else
    compiler.createDiagnostics();
#endif
    clang::SyntaxOnlyAction check;
    ReadAction read;
    bool succeeded = onlyChecks ? compiler.ExecuteAction(check) : compiler.ExecuteAction(read);
    llvm::outs().flush();
    // Freeing a large module takes longer than printing it.
    std::_Exit(succeeded ? 0 : 1);
}
