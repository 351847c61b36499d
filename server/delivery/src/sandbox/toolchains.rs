//! Where compilers, runtimes and package managers keep themselves and their caches.

use std::path::{Path, PathBuf};
use std::{env, fs};

use trycore_base::process::Environment;

use super::rules::{Access, Rules, real};

/// Lists are of words. A path is relative to the home folder, or begins with a name of [`ROOTS`].
struct Toolchain {
    /// With one of these at hand, a missing cache is made, since a confined command could not.
    programs: &'static str,
    /// Written. A name that ends in `/` is a folder to make; any other is used if it is there.
    caches: &'static str,
    /// Read.
    installed: &'static str,
    /// Read, unless they hold a login.
    settings: &'static str,
    /// Variables that move a cache.
    cache_variables: &'static str,
}

const NONE: Toolchain =
    Toolchain { programs: "", caches: "", installed: "", settings: "", cache_variables: "" };

const TOOLCHAINS: &[Toolchain] = &[
    Toolchain {
        programs: "npm",
        caches: ".npm/ CACHE/node/corepack/ CACHE/node-gyp/ CACHE/Cypress CACHE/ms-playwright \
            CACHE/puppeteer",
        installed: ".nvm .volta .fnm DATA/fnm .nodenv .nvmrc .node-version",
        settings: ".npmrc",
        cache_variables: "npm_config_cache NPM_CONFIG_CACHE COREPACK_HOME PLAYWRIGHT_BROWSERS_PATH",
    },
    Toolchain {
        programs: "pnpm",
        caches: "DATA/pnpm/store/ DATA/pnpm/.tools/ CACHE/pnpm/ .local/state/pnpm/ \
            Library/pnpm/store .pnpm-store",
        installed: "DATA/pnpm Library/pnpm",
        settings: "CONFIG/pnpm/rc CONFIG/pnpm/config.yaml",
        ..NONE
    },
    Toolchain {
        programs: "yarn",
        caches: "CACHE/yarn/ .yarn/berry/",
        installed: ".yarn",
        settings: ".yarnrc .yarnrc.yml",
        cache_variables: "YARN_CACHE_FOLDER YARN_GLOBAL_FOLDER",
    },
    Toolchain {
        programs: "bun",
        caches: ".bun/install/cache/",
        installed: ".bun",
        settings: ".bunfig.toml",
        cache_variables: "BUN_INSTALL_CACHE_DIR",
    },
    Toolchain {
        programs: "python3 python",
        caches: "CACHE/pip/ CACHE/pre-commit DATA/virtualenv",
        installed: ".pyenv .python-version .local/lib .local/pipx DATA/pipx Library/Python",
        settings: "CONFIG/pip/pip.conf .pip/pip.conf",
        cache_variables: "PIP_CACHE_DIR",
    },
    Toolchain {
        programs: "uv",
        caches: "CACHE/uv/",
        installed: "DATA/uv",
        settings: "CONFIG/uv/uv.toml",
        cache_variables: "UV_CACHE_DIR",
    },
    Toolchain {
        programs: "poetry",
        caches: "CACHE/pypoetry/ CACHE/virtualenv/ DATA/virtualenv/",
        installed: "DATA/pypoetry",
        settings: "CONFIG/pypoetry/config.toml",
        cache_variables: "POETRY_CACHE_DIR",
    },
    Toolchain {
        programs: "cargo",
        caches: "CARGO/registry/ CARGO/git/ CARGO/.package-cache CARGO/.package-cache-mutate \
            CACHE/sccache",
        installed: "CARGO/bin .rustup",
        settings: "CARGO/config.toml CARGO/config",
        cache_variables: "SCCACHE_DIR",
    },
    Toolchain {
        programs: "go",
        caches: "GO/pkg/ CACHE/go-build/ CACHE/golangci-lint/ CACHE/staticcheck",
        installed: "GO/bin sdk",
        settings: "CONFIG/go/env",
        cache_variables: "GOCACHE GOMODCACHE",
    },
    Toolchain {
        programs: "mvn ./mvnw",
        caches: ".m2/repository/ .m2/wrapper/",
        installed: ".sdkman .jdks .jenv .m2/toolchains.xml",
        settings: ".m2/settings.xml .mavenrc",
        ..NONE
    },
    Toolchain {
        programs: "gradle ./gradlew",
        caches: "GRADLE/.tmp/ GRADLE/caches/ GRADLE/daemon/ GRADLE/jdks/ GRADLE/native/ \
            GRADLE/notifications/ GRADLE/workers/ GRADLE/wrapper/",
        installed: "GRADLE/init.d",
        settings: "GRADLE/gradle.properties GRADLE/init.gradle",
        ..NONE
    },
    // Version managers, and what Make and just usually call.
    Toolchain {
        caches: "CACHE/ccache .ccache CACHE/mise .local/state/mise",
        installed: ".asdf .tool-versions DATA/mise CONFIG/mise .nix-profile .editorconfig \
            CONFIG/git",
        cache_variables: "CCACHE_DIR",
        ..NONE
    },
];

/// A name, the variable that moves it, and its usual places in the home folder.
const ROOTS: &[(&str, &str, &[&str])] = &[
    ("CACHE", "XDG_CACHE_HOME", &[".cache", "Library/Caches"]),
    ("CONFIG", "XDG_CONFIG_HOME", &[".config", "Library/Application Support"]),
    ("DATA", "XDG_DATA_HOME", &[".local/share", "Library/Application Support"]),
    ("CARGO", "CARGO_HOME", &[".cargo"]),
    ("GO", "GOPATH", &["go"]),
    ("GRADLE", "GRADLE_USER_HOME", &[".gradle"]),
];

/// Variables that name a toolchain, or certificates that it needs.
const LOCATIONS: &str = "ANDROID_HOME ASDF_DATA_DIR CARGO_HTTP_CAINFO CONDA_PREFIX CURL_CA_BUNDLE \
    GIT_SSL_CAINFO GOROOT JAVA_HOME MISE_DATA_DIR NODE_EXTRA_CA_CERTS NVM_DIR \
    PIP_CERT PIP_FIND_LINKS PYENV_ROOT REQUESTS_CA_BUNDLE RUSTUP_HOME SSL_CERT_DIR SSL_CERT_FILE \
    UV_PYTHON_INSTALL_DIR VOLTA_HOME";

/// Git stops at a file of these that it cannot read, and people name them freely.
const GIT_LISTS: &[&str] = &[".gitignore", ".gitattributes"];
const GIT_SETTINGS: &str = ".gitconfig";

pub fn home(env: &Environment) -> Option<PathBuf> {
    let home = env.get("HOME").map(PathBuf::from).or_else(env::home_dir)?;
    // A service's account may have the root of the file system as its home.
    real(&home).filter(|home| home.parent().is_some())
}

pub fn admit(rules: &mut Rules, folder: &Path, env: &Environment) {
    let named = |variables: &'static str| variables.split_whitespace().filter_map(|v| env.get(v));
    named(LOCATIONS).for_each(|path| rules.offer(path, Access::Read));
    for entry in env::split_paths(env.get("PATH").unwrap_or_default()) {
        if entry.is_absolute() {
            admit_installation(rules, &entry, env);
            rules.offer(entry, Access::Read);
        }
    }
    let Some(home) = home(env) else { return };
    for list in GIT_LISTS.iter().flat_map(|start| named_like(&home, start)) {
        rules.offer(list, Access::Read);
    }
    git_settings(&home, env).for_each(|file| admit_settings(rules, &file));
    let places = |list: &'static str| list.split_whitespace().flat_map(|p| expand(p, &home, env));
    for toolchain in TOOLCHAINS {
        places(toolchain.installed).for_each(|path| rules.offer(path, Access::Read));
        places(toolchain.settings).for_each(|file| admit_settings(rules, &file));
        let mut programs = toolchain.programs.split_whitespace();
        let is_used = programs.any(|program| env.find_program(program, folder).is_some());
        let moved = named(toolchain.cache_variables).map(|path| PathBuf::from(format!("{path}/")));
        for cache in places(toolchain.caches).chain(moved.filter(|path| path.is_absolute())) {
            if is_used && cache.to_string_lossy().ends_with('/') {
                fs::create_dir_all(&cache).ok();
            }
            rules.offer(cache, Access::Write);
        }
    }
}

fn admit_settings(rules: &mut Rules, file: &Path) {
    match fs::read_to_string(file) {
        Ok(text) if holds_login(&text) => rules.put(file, Access::Hidden),
        _ => rules.offer(file, Access::Read),
    }
}

/// Has git do without the person's settings if one of their files is hidden, rather than stop.
pub fn spare_git(rules: &Rules, env: &mut Environment) {
    let is_hidden =
        |file: PathBuf| real(&file).is_some_and(|it| rules.access(&it) == Access::Hidden);
    if home(env).is_some_and(|home| git_settings(&home, env).any(is_hidden)) {
        env.set("GIT_CONFIG_GLOBAL", "/dev/null");
    }
}

fn git_settings(home: &Path, env: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    let named = env.get("GIT_CONFIG_GLOBAL").map(PathBuf::from);
    named_like(home, GIT_SETTINGS)
        .into_iter()
        .chain(expand("CONFIG/git/config", home, env))
        .chain(named)
}

fn named_like(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let alike = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    alike.map(|entry| entry.path()).collect()
}

/// Programs in `PREFIX/bin` need the rest of `PREFIX`, unless that is more than an installation.
pub fn admit_installation(rules: &mut Rules, programs: &Path, env: &Environment) {
    let is_bin = ["bin", "sbin", ".bin", "shims"].iter().any(|name| programs.ends_with(name));
    let Some(prefix) = programs.parent().filter(|_| is_bin).and_then(real) else { return };
    let is_personal = home(env).is_some_and(|home| {
        home.starts_with(&prefix) || [".local", "go"].iter().any(|name| prefix == home.join(name))
    });
    if !is_personal && prefix.parent().is_some() && !prefix.join(".git").is_dir() {
        rules.offer(prefix, Access::Read);
    }
}

/// The first usual place always counts. The others are macOS's, and count where they exist.
fn expand(path: &str, home: &Path, env: &Environment) -> Vec<PathBuf> {
    let (first, rest) = path.split_once('/').unwrap_or_default();
    let Some((_, variable, usual)) = ROOTS.iter().find(|(name, ..)| *name == first) else {
        return vec![home.join(path)];
    };
    let moved = env.get(variable).and_then(|list| env::split_paths(list).next());
    let main = moved.filter(|root| root.is_absolute()).unwrap_or_else(|| home.join(usual[0]));
    let others = usual[1..].iter().map(|root| home.join(root)).filter(|root| root.is_dir());
    [main].into_iter().chain(others).map(|root| root.join(rest)).collect()
}

fn holds_login(settings: &str) -> bool {
    let has_user = |line: &str| {
        let addresses = ["http://", "https://"].iter().filter_map(|scheme| line.split_once(scheme));
        addresses.filter_map(|(_, rest)| rest.split('/').next()).any(|host| host.contains('@'))
    };
    let lines = settings.lines().map(|line| line.trim().to_lowercase());
    // `${NAME}` only points at a variable, which is withheld by itself.
    lines.filter(|line| !line.starts_with(['#', ';']) && !line.contains("${")).any(|line| {
        has_user(&line)
            || ["_auth", "authident", "authorization", "password", "secret", "token"]
                .iter()
                .any(|w| line.contains(w))
    })
}

#[cfg(test)]
mod tests {
    use super::holds_login;

    #[test]
    fn a_mirror_is_no_login_and_a_token_is() {
        let plain = [
            "registry=https://mirror.example/@scope/",
            "# token = old",
            "[url \"ssh://git@forge.example/\"]",
            "//registry.example/:_authToken=${NPM_TOKEN}",
        ];
        let secret = [
            "//registry.example/:_authToken=abc",
            "index-url = https://me:pw@mirror.example/simple",
            "<password>pw</password>",
            "npmAuthToken: abc",
        ];
        assert_eq!(plain.map(holds_login), [false; 4]);
        assert_eq!(secret.map(holds_login), [true; 4]);
    }
}
