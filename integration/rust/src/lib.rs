//! Runs bundlegen and the C compiler from `build.rs`, and tells Cargo what to watch.
//!
//! ```no_run
//! bundlegen_build::Build::new("store.edl").host().unwrap();
//! ```
//!
//! The crate being built can then `include!(concat!(env!("OUT_DIR"), "/store_u.rs"))`. The C is
//! compiled for Intel's SDK if `SGX_SDK` is set, and otherwise for bundlegen's simulator.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The settings for one EDL file.
pub struct Build {
    edl: PathBuf,
    flags: Vec<OsString>,
    compiler: cc::Build,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Host,
    Enclave,
}

impl Build {
    pub fn new(edl: impl Into<PathBuf>) -> Self {
        Self {
            edl: edl.into(),
            flags: Vec::new(),
            compiler: cc::Build::new(),
        }
    }

    /// Adds an argument of `bundlegen generate`, such as `--rust-types=crate::sys`.
    pub fn flag(&mut self, flag: impl Into<OsString>) -> &mut Self {
        self.flags.push(flag.into());
        self
    }

    /// The C compiler's settings, for include folders and flags of your own.
    pub fn compiler(&mut self) -> &mut cc::Build {
        &mut self.compiler
    }

    /// Writes `NAME_u.rs`, and links `NAME_u.c` into the crate.
    pub fn host(&mut self) -> io::Result<()> {
        self.run(Side::Host)
    }

    /// Writes `NAME_t.rs`, and links `NAME_t.c` into the crate.
    pub fn enclave(&mut self) -> io::Result<()> {
        self.run(Side::Enclave)
    }

    fn run(&self, side: Side) -> io::Result<()> {
        let folder = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("not in build.rs"))?;
        let stem = self.edl.file_stem().unwrap_or_default().to_string_lossy();
        let name = format!("{stem}_{}", if side == Side::Host { 'u' } else { 't' });
        let file = |extension: &str| Path::new(&folder).join(format!("{name}.{extension}"));
        let sdk = variable("SGX_SDK").map(PathBuf::from);
        // This crate lies in bundlegen's installation, beside the templates and the runtime.
        let installation = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let include = match &sdk {
            Some(sdk) => sdk.join("include"),
            None => installation.join("runtime/sim/include"),
        };

        self.generate(side, &folder, &include, sdk.is_some(), &file("edl.d"))?;

        let mut compiler = self.compiler.clone();
        compiler
            .include(self.edl.with_file_name("."))
            .include(&include);
        if side == Side::Enclave {
            compiler.include(include.join("tlibc"));
        }
        if side == Side::Enclave && sdk.is_some() {
            for flag in [
                "-nostdinc",
                "-fvisibility=hidden",
                "-fstack-protector-strong",
            ] {
                compiler.flag(flag);
            }
        }
        compiler
            .flag("-MMD")
            .flag("-MP")
            .flag("-MF")
            .flag(file("c.d"));
        compiler
            .file(file("c"))
            .try_compile(&name)
            .map_err(io::Error::other)?;

        let mut watched = vec![installation.join("templates"), installation.join("runtime")];
        watched.extend(prerequisites(&file("edl.d"))?);
        watched.extend(prerequisites(&file("c.d"))?);
        // Our own output is always newer than the start of this script.
        for path in watched.iter().filter(|path| !path.starts_with(&folder)) {
            println!("cargo:rerun-if-changed={}", path.display());
        }
        Ok(())
    }

    fn generate(
        &self,
        side: Side,
        folder: &OsStr,
        include: &Path,
        has_sdk: bool,
        depfile: &Path,
    ) -> io::Result<()> {
        let program = variable("BUNDLEGEN").unwrap_or_else(|| "bundlegen".into());
        let only = if side == Side::Host {
            "--untrusted"
        } else {
            "--trusted"
        };
        let done = Command::new(&program)
            .args(["generate", "--rust", only, &format!("{only}-dir")])
            .arg(folder)
            .args(["--bridges", if has_sdk { "edger8r" } else { "builtin" }])
            .arg("--search-path")
            .arg(include)
            .arg("--depfile")
            .arg(depfile)
            .args(&self.flags)
            .arg(&self.edl)
            .output()
            .map_err(|why| {
                io::Error::other(format!("cannot run {program:?}: {why}; set BUNDLEGEN"))
            })?;
        for line in String::from_utf8_lossy(&done.stderr).lines() {
            println!("cargo:warning={line}");
        }
        if !done.status.success() {
            return Err(io::Error::other(format!(
                "bundlegen failed on {:?}",
                self.edl
            )));
        }
        Ok(())
    }
}

/// An environment variable that is set and not empty. Cargo builds again when it changes.
fn variable(name: &str) -> Option<OsString> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The files that a dependency file names. Each has an empty rule on a line of its own.
fn prerequisites(depfile: &Path) -> io::Result<Vec<PathBuf>> {
    let text = fs::read_to_string(depfile)?;
    let escapes = [("\\ ", " "), ("\\#", "#"), ("\\:", ":"), ("$$", "$")];
    let plain = |path: &str| {
        escapes
            .iter()
            .fold(path.to_owned(), |path, (from, to)| path.replace(from, to))
    };
    Ok(text
        .lines()
        .filter_map(|line| line.trim_end().strip_suffix(':'))
        .map(|path| plain(path).into())
        .collect())
}
