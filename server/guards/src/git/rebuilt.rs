//! Tells what a build or an install makes again from what is merely kept out of git.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::paths;
use crate::text::fits;

/// Folders that only tools write in, whether or not git ignores them.
const INSTALLED: &str = "node_modules bower_components __pycache__ .venv .tox .nox .eggs \
    *.egg-info .pytest_cache .mypy_cache .ruff_cache .hypothesis .pnpm-store .next .nuxt \
    .svelte-kit .turbo .parcel-cache .angular .astro .vite .gradle .dart_tool .stack-work \
    .zig-cache dist-newstyle elm-stuff DerivedData Pods .nyc_output";
/// Tools mark such folders with these files, whatever the folder is called.
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
/// Folders of which the ignored content is output.
const OUTPUT: &str = "dist dist-* build build-* _build .build cmake-build-* target out .out output \
    .output bin obj lib esm cjs gen generated __generated__ vendor deps venv coverage htmlcov \
    .coverage cache .cache *-cache *_cache tmp .tmp temp log logs site _site .docusaurus .expo \
    storybook-static test-results playwright-report zig-out";
/// Files that nobody misses, whether or not git ignores them.
const LITTER: &str = "*.pyc *.pyo .DS_Store Thumbs.db";
/// Files that are output if they are ignored.
const OUTPUT_FILES: &str = "*.log *.log.* *.tmp *.temp *.pid *.lock *-lock.json *-lock.yaml *.o \
    *.obj *.a *.so *.dylib *.dll *.exe *.class *.jar *.wasm *.whl *.tgz *.map *.min.js *.min.css \
    *.d.ts *.tsbuildinfo *.gcda *.gcno *.profraw *.lcov *.out *.aux *cache .coverage .coverage.* \
    coverage.* junit.xml *.generated.* *.pb.go *_pb2.py";
/// Secrets, local settings and databases, which are work even among output.
const PRECIOUS: &str = ".env .env.* *.env .envrc *.local *.local.* *.pem *.key *.p12 *.keystore \
    *.jks *.sqlite *.sqlite3 *.db *.duckdb *.rdb *.tfstate";

pub fn is_installed(folder: &Path) -> bool {
    is_named(folder, INSTALLED)
        || !is_output(folder) && MARKERS.iter().any(|marker| folder.join(marker).exists())
}

pub fn is_output(folder: &Path) -> bool {
    is_named(folder, OUTPUT)
}

pub fn is_litter(file: &Path) -> bool {
    is_named(file, LITTER)
}

pub fn is_precious(file: &Path) -> bool {
    is_named(file, PRECIOUS) && !is_named(file, "cacert.pem *.example *.sample *.template")
}

/// `file` must be a regular one, since opening a pipe could block.
pub fn is_output_file(file: &Path) -> bool {
    let is_program = || {
        let mut magic = [0; 4];
        File::open(file).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && matches!(&magic, b"\x7fELF" | b"\xcf\xfa\xed\xfe")
    };
    is_named(file, OUTPUT_FILES)
        || is_trycores_cache(file)
        || file.extension().is_none() && is_program()
}

/// The embedded hub gives its token out again; a team's does not.
fn is_trycores_cache(file: &Path) -> bool {
    #[derive(serde::Deserialize)]
    struct Credentials {
        runtime_url: String,
    }

    let is_embedded = || {
        let read = paths::read(file).and_then(|text| serde_json::from_str(&text).ok());
        read.is_some_and(|it: Credentials| it.runtime_url == "embedded")
    };
    file.parent().is_some_and(|folder| folder.ends_with(".claude/state"))
        && (is_named(file, "runtime-projection.json *-status.json")
            || is_named(file, "runtime.credentials") && is_embedded())
}

pub fn is_named(path: &Path, patterns: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    patterns.split(' ').any(|pattern| fits(pattern, &['*'], &name))
}
