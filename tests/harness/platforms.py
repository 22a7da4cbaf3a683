"""How to compile and link for the simulator, and for Intel's SDK in either of its modes."""

import functools

from harness.tools import ROOT, SDK, SGX_MODE, cached, run_tool

SIM = ROOT / "runtime/sim"


@functools.cache
def _built_simulator(cc, sanitize):
    flags = ["-O2", "-g", "-fPIC", "-Wall", "-Wextra", "-Wconversion", "-Werror", *sanitize]
    flags.append(f"-I{SIM}/include")

    def make(folder):
        host, enclave = sorted(SIM.glob("host/*.c")), sorted(SIM.glob("enclave/*.c"))
        run_tool(cc, *flags, "-shared", *host, "-o", "libbundlegen_sim.so", cwd=folder)
        run_tool(cc, *flags, f"-I{SIM}/include/tlibc", "-c", *enclave, cwd=folder)

    sources = [path.read_bytes() for path in sorted(SIM.rglob("*.[ch]"))]
    return cached([run_tool(cc, "--version"), flags, sources], make)


class Simulator:
    include = SIM / "include"

    def __init__(self, cc, sanitizer):
        self.sanitize = []
        if sanitizer:
            self.sanitize = [f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all"]
            self.sanitize.append("-fno-omit-frame-pointer")
        self.built = _built_simulator(cc, tuple(self.sanitize))
        self.host_cflags = [*self.sanitize, f"-I{self.include}", "-DON_SIMULATOR=1"]
        self.enclave_cflags = [*self.host_cflags, f"-I{self.include}/tlibc", "-fPIC"]
        self.enclave_cxxflags = []
        self.host_ldflags = [
            *self.sanitize,
            f"-L{self.built}",
            f"-Wl,-rpath,{self.built}",
            "-lbundlegen_sim",
            "-lpthread",
        ]

    def link_enclave(self, linker, inputs, config, output):
        unsigned = output.with_suffix(".unsigned")
        run_tool(
            *[linker, "-shared", "-static-libstdc++", *sorted(self.built.glob("*.o")), *inputs],
            *(self.sanitize or ["-Wl,--no-undefined"]),
            *[f"-Wl,--version-script={SIM}/enclave.lds", "-lm", "-o", unsigned],
        )
        self.sign(config, output)

    def sign(self, config, output):
        unsigned = output.with_suffix(".unsigned")
        run_tool("objcopy", "--add-section", f".enclave_config={config}", unsigned, output)


class Sdk:
    def __init__(self, cc, sanitizer):
        assert SDK, "SGX_SDK is not set"
        assert not sanitizer, "sanitizers work on the simulator only"
        self.include = SDK / "include"
        self.host_cflags = [f"-I{self.include}", "-DON_SIMULATOR=0"]
        self.enclave_cflags = [
            *self.host_cflags,
            *["-nostdinc", "-isystem", self.include / "tlibc"],
            *["-fvisibility=hidden", "-fpie", "-fstack-protector-strong"],
        ]
        self.enclave_cxxflags = ["-nostdinc++", "-isystem", self.include / "libcxx"]
        self.suffix = "_sim" if SGX_MODE == "SIM" else ""
        self.host_ldflags = [f"-L{SDK}/lib64", f"-lsgx_urts{self.suffix}", "-lpthread"]
        if (
            SGX_MODE == "SIM"
        ):  # for hardware the SDK has only a stub, and the system has the library
            self.host_ldflags.append(f"-Wl,--disable-new-dtags,-rpath,{SDK}/lib64")

    def link_enclave(self, linker, inputs, config, output):
        unsigned = output.with_suffix(".unsigned")
        run_tool(
            *[linker, *inputs, "-o", unsigned, "-nostdlib", f"-L{SDK}/lib64"],
            f"-Wl,--whole-archive,-lsgx_trts{self.suffix},--no-whole-archive",
            "-Wl,--start-group,-lsgx_tstdc,-lsgx_tcxx,-lsgx_tcrypto",
            f"-Wl,-lsgx_tservice{self.suffix},--end-group",
            "-Wl,-Bstatic,-Bsymbolic,--no-undefined,-pie,-eenclave_entry,--export-dynamic",
            "-Wl,--defsym,__ImageBase=0,--gc-sections,-z,relro,-z,now,-z,noexecstack",
            f"-Wl,--version-script={ROOT}/integration/sdk-enclave.lds",
        )
        self.sign(config, output)

    def sign(self, config, output):
        unsigned = output.with_suffix(".unsigned")
        keys = cached("signing key", _make_key)
        run_tool(
            *[SDK / "bin/x64/sgx_sign", "sign", "-key", keys / "key.pem"],
            *["-enclave", unsigned, "-config", config, "-out", output],
        )


def _make_key(folder):
    run_tool("openssl", "genrsa", "-3", "-out", folder / "key.pem", "3072")
