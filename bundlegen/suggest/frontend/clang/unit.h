// Prints a whole unit once its IR is complete: its symbols first, then its functions.
#pragma once

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Regex.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/Utils/BuildLibCalls.h"

#include "facts.h"
#include "flow.h"
#include "records.h"
#include "statements.h"

class UnitPrinter : public clang::ASTConsumer
{
  public:
    UnitPrinter(clang::CodeGenerator &generator, const Declarations &declarations)
        : generator(generator), declarations(declarations)
    {
    }

    void HandleTranslationUnit(clang::ASTContext &ast) override
    {
        llvm::Module *module = generator.GetModule();
        if (!module || ast.getDiagnostics().hasErrorOccurred())
            return;
        resolveTables(*module);
        TypeTable types(ast);
        llvm::StringMap<std::string> trees =
            printTrees({ast, generator, declarations, types}, *module);
        dropUnusedConstants(*module);
        std::string lines;
        llvm::raw_string_ostream rest(lines);
        for (llvm::Function &function : *module) {
            if (function.isDeclaration())
                continue;
            llvm::json::OStream facts(rest);
            FactPrinter(function, facts).print();
            rest << "\n";
            llvm::json::OStream flow(rest);
            FlowPrinter(function, flow).print();
            auto tree = trees.find(function.getName());
            rest << "\n" << (tree == trees.end() ? "null" : tree->second) << "\n";
        }
        llvm::json::Array records;
        printRecords(ast.getTranslationUnitDecl(), types, records);
        llvm::json::OStream out(llvm::outs());
        out.object([&] {
            out.attribute("is_cxx", static_cast<bool>(ast.getLangOpts().CPlusPlus));
            out.attribute("types", std::move(types.rows));
            out.attribute("records", std::move(records));
            out.attributeArray("files", [&] { printFiles(ast.getSourceManager(), out); });
            out.attributeArray("defined", [&] { printDefinitions(*module, out); });
            out.attributeArray("declared", [&] { printDeclarations(*module, out); });
            out.attributeArray("address_taken", [&] { printAddressTaken(*module, out); });
            out.attributeArray("constructors",
                               [&] { printListed(*module, "llvm.global_ctors", out); });
            out.attributeArray("destructors",
                               [&] { printListed(*module, "llvm.global_dtors", out); });
            out.attributeObject("variables", [&] { printVariables(*module, out); });
            out.attributeObject("storage", [&] { printStorage(*module, out); });
            out.attributeArray("in_scope", [&] {
                for (const clang::VarDecl *variable : declarations.globals)
                    out.value(utf8(generator.GetMangledName(variable)));
            });
        });
        llvm::outs() << "\n" << lines;
    }

  private:
    llvm::StringMap<std::string> printTrees(const UnitContext &unit, const llvm::Module &module)
    {
        llvm::StringMap<std::string> trees;
        for (auto [function, outer] : declarations.functions) {
            std::string symbol = symbolOf(generator, function);
            const llvm::Function *emitted = module.getFunction(symbol);
            if (!emitted || emitted->isDeclaration() || !function->getBody())
                continue;
            llvm::raw_string_ostream stream(trees[symbol]);
            llvm::json::OStream out(stream);
            FunctionPrinter(unit, function, out).print(outer);
        }
        return trees;
    }

    // A constant pointer that was folded into each of its calls takes no address any more.
    static void dropUnusedConstants(llvm::Module &module)
    {
        for (llvm::GlobalVariable &variable : module.globals())
            if (variable.hasLocalLinkage() && variable.isConstant() && variable.use_empty())
                variable.setInitializer(llvm::Constant::getNullValue(variable.getValueType()));
    }

    static void printFiles(const clang::SourceManager &sources, llvm::json::OStream &out)
    {
        for (auto file = sources.fileinfo_begin(); file != sources.fileinfo_end(); ++file)
            out.value(utf8(file->first.getName()));
    }

    static llvm::StringRef linkageOf(const llvm::GlobalValue &value)
    {
        if (value.hasLocalLinkage())
            return "internal";
        if (value.isInterposable())
            return "weak";
        return value.hasExternalLinkage() ? "external" : "inline";
    }

    // The project's own compiler may take another arm of such an #if than clang has.
    bool variesByCompiler(const llvm::Function &function)
    {
        static const llvm::Regex asksForCompiler(
            "^[ \t]*#[ \t]*(el)?if.*(__clang|__llvm__|__has_(builtin|feature|extension)|"
            "__GNUC__[ \t]*[<>=*]|__GNUC_[MP]|GCC_VERSION)",
            llvm::Regex::Newline);
        const clang::Decl *declaration = generator.GetDeclForMangledName(function.getName());
        const auto *source = llvm::dyn_cast_or_null<clang::FunctionDecl>(declaration);
        if (!source || !declarations.functions.contains(source) || !source->getBody())
            return false;
        const clang::ASTContext &ast = source->getASTContext();
        llvm::StringRef text = clang::Lexer::getSourceText(
            clang::CharSourceRange::getTokenRange(source->getBody()->getSourceRange()),
            ast.getSourceManager(), ast.getLangOpts());
        return text.contains('#') && asksForCompiler.match(text) && !onlyCountsBits(*source, text);
    }

    // Whether each arm is like `return __builtin_bswap16(x);`, for a parameter that is a number.
    static bool onlyCountsBits(const clang::FunctionDecl &function, llvm::StringRef body)
    {
        if (function.getNumParams() != 1 || !function.getParamDecl(0)->getType()->isIntegerType())
            return false;
        llvm::Regex isPlain(
            "^(#.*|[{}]?|return __[a-z_]*(bswap|clz|ctz|ffs|popcount)[a-z0-9_]* ?\\(" +
            llvm::Regex::escape(function.getParamDecl(0)->getName()) + "\\);)$");
        return llvm::all_of(llvm::split(body, '\n'),
                            [&](llvm::StringRef line) { return isPlain.match(line.trim()); });
    }

    // The fields of units.Definition, in the order of the lines that follow.
    void printDefinitions(const llvm::Module &module, llvm::json::OStream &out)
    {
        for (const llvm::Function &function : module) {
            if (function.isDeclaration())
                continue;
            llvm::SmallSetVector<const llvm::Function *, 16> callees;
            for (const llvm::BasicBlock &block : function)
                for (const llvm::Instruction &instruction : block)
                    if (const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction))
                        if (calleeOf(*call) && !calleeOf(*call)->isIntrinsic())
                            callees.insert(calleeOf(*call));
            out.array([&] {
                out.value(utf8(function.getName()));
                out.value(nameOf(function));
                out.value(linkageOf(function));
                out.value(variesByCompiler(function));
                out.array([&] {
                    for (const llvm::Function *callee : callees)
                        out.value(utf8(callee->getName()));
                });
            });
        }
    }

    static std::string nameOf(const llvm::GlobalValue &value)
    {
        std::string symbol = value.getName().str();
        llvm::ItaniumPartialDemangler demangler;
        if (demangler.partialDemangle(symbol.c_str()) || !demangler.isFunction())
            return utf8(llvm::demangle(symbol));
        std::unique_ptr<char, void (*)(void *)> name(demangler.getFunctionName(nullptr, nullptr),
                                                     std::free);
        return utf8(name ? name.get() : symbol);
    }

    // The symbol, the name, whether a system header declares it, and what LLVM knows of it.
    void printDeclarations(llvm::Module &module, llvm::json::OStream &out)
    {
        llvm::TargetLibraryInfoImpl functions{llvm::Triple(module.getTargetTriple())};
        llvm::TargetLibraryInfo library(functions);
        for (llvm::Function &function : module) {
            if (!function.isDeclaration() || function.isIntrinsic())
                continue;
            // What a header claims of a function is not checked, so it does not count.
            function.setAttributes({});
            llvm::LibFunc identity;
            bool isStandard = library.getLibFunc(function, identity);
            llvm::inferNonMandatoryLibFuncAttrs(function, library);
            out.array([&] {
                out.value(utf8(function.getName()));
                out.value(nameOf(function));
                out.value(isStandard || isInSystemHeader(function));
                out.value(describe(function));
            });
        }
    }

    bool isInSystemHeader(const llvm::Function &function)
    {
        const clang::Decl *declaration = generator.GetDeclForMangledName(function.getName());
        if (!declaration)
            return true; // the compiler's own run-time support
        const clang::SourceManager &sources = declaration->getASTContext().getSourceManager();
        clang::SourceLocation place = declaration->getCanonicalDecl()->getLocation();
        return place.isInvalid() || sources.isInSystemHeader(sources.getExpansionLoc(place));
    }

    // Null unless it returns, and touches only its arguments and the allocator's state.
    static llvm::json::Value describe(const llvm::Function &function)
    {
        if (!function.onlyAccessesInaccessibleMemOrArgMem() || !function.willReturn())
            return nullptr;
        llvm::json::Array reads, writes, keeps;
        for (const llvm::Argument &argument : function.args()) {
            if (!argument.getType()->isPointerTy())
                continue;
            reads.push_back(argument.getArgNo());
            if (!argument.onlyReadsMemory() && !function.onlyReadsMemory())
                writes.push_back(argument.getArgNo());
            if (!argument.hasNoCaptureAttr() && function.getReturnType()->isPointerTy())
                keeps.push_back(argument.getArgNo());
        }
        return llvm::json::Array{std::move(reads), std::move(writes), std::move(keeps),
                                 !function.onlyAccessesArgMemory()};
    }

    static void printAddressTaken(const llvm::Module &module, llvm::json::OStream &out)
    {
        auto isCall = [](const llvm::Use &use) {
            const auto *call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
            return call && call->isCallee(&use);
        };
        for (const llvm::Function &function : module)
            if (!llvm::all_of(function.uses(), isCall))
                out.value(utf8(function.getName()));
    }

    static void printListed(const llvm::Module &module, const char *listName,
                            llvm::json::OStream &out)
    {
        if (const llvm::GlobalVariable *list = module.getNamedGlobal(listName))
            for (const llvm::Value *entry : list->getInitializer()->operands())
                out.value(utf8(llvm::cast<llvm::User>(entry)->getOperand(1)->getName()));
    }

    // Each is its name, whether it is internal, whether thread-local, and the uses of its address.
    static void printVariables(const llvm::Module &module, llvm::json::OStream &out)
    {
        for (const llvm::GlobalVariable &variable : module.globals())
            if (!variable.hasPrivateLinkage())
                out.attributeArray(utf8(variable.getName()), [&] {
                    out.value(nameOf(variable));
                    out.value(variable.hasLocalLinkage());
                    out.value(variable.isThreadLocal());
                    out.value(variable.hasLocalLinkage() ? usesOfAddress(&variable) : nullptr);
                });
    }

    clang::CodeGenerator &generator;
    const Declarations &declarations;
};
