//! The environment of a command in a copy.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use trycore_base::process::Environment;

use super::Site;
use super::rules::{Rules, real};

const SECRET_ENDINGS: &str = "_ACCESS_KEY _ACCESS_KEY_ID _APIKEY _API_KEY _CLIENT_SECRET \
    _CREDENTIALS _PAT _PRIVATE_KEY _TOKEN";
const SECRET_NAMES: &str = "ANTHROPIC_CUSTOM_HEADERS AWS_BEARER_TOKEN_BEDROCK CI_JOB_JWT \
    DBUS_SESSION_BUS_ADDRESS GIT_ASKPASS OPENCODE_AUTH_CONTENT OPENCODE_CONFIG_CONTENT \
    OPENCODE_SERVER_PASSWORD SSH_ASKPASS SSH_AUTH_SOCK TRYCORE_PROVIDER_KEY TWINE_PASSWORD";

const TEMP: &str = "TMPDIR TMP TEMP";
/// They would send an install into an environment that the person's checkout uses.
const SHARED_ENVIRONMENTS: &str = "VIRTUAL_ENV UV_PROJECT_ENVIRONMENT";
/// Cargo trusts the times of files, so in a shared folder one tree would run another's programs.
const SHARED_OUTPUTS: &str = "CARGO_TARGET_DIR CARGO_BUILD_TARGET_DIR CARGO_BUILD_BUILD_DIR";
const SEARCH_PATHS: &str = "PATH PYTHONPATH NODE_PATH CLASSPATH";
/// The others that this module sets.
const ADJUSTED: &str = "POETRY_VIRTUALENVS_IN_PROJECT TRYCORE_RUNTIME_DIR XDG_RUNTIME_DIR HUSKY \
    JAVA_TOOL_OPTIONS GRADLE_OPTS GIT_CONFIG_GLOBAL";

pub fn is_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    SECRET_NAMES.split_whitespace().any(|secret| name == secret)
        || SECRET_ENDINGS.split_whitespace().any(|ending| name.ends_with(ending))
}

/// Keeps what a command makes in its own folders, with or without a sandbox.
pub fn localise(env: &mut Environment, site: &Site) {
    TEMP.split_whitespace().for_each(|name| env.set(name, site.temp.to_string_lossy()));
    SHARED_ENVIRONMENTS.split_whitespace().for_each(|name| env.remove(name));
    SHARED_OUTPUTS.split_whitespace().for_each(|name| env.remove(name));
    env.set("POETRY_VIRTUALENVS_IN_PROJECT", "true");
}

/// Steers tools away from what the sandbox would deny them.
pub fn confine(env: &mut Environment, site: &Site, checkouts: &[PathBuf]) {
    // A task's worktree is one of the checkouts.
    let own = real(site.folder).unwrap_or_else(|| site.folder.to_owned());
    let is_in_checkout = |entry: &Path| {
        let entry = real(entry).filter(|real| entry.is_absolute() && !real.starts_with(&own));
        entry.is_some_and(|entry| checkouts.iter().any(|checkout| entry.starts_with(checkout)))
    };
    for name in SEARCH_PATHS.split_whitespace() {
        let Some(list) = env.get(name) else { continue };
        let rest = env::split_paths(list).filter(|entry| !is_in_checkout(entry));
        let rest = env::join_paths(rest).unwrap_or_default();
        env.set(name, rest.to_string_lossy());
    }
    let temp = site.temp.to_string_lossy();
    // A `trycore` among the commands must not look for the daemon that runs them.
    env.set("TRYCORE_RUNTIME_DIR", site.temp.join("trycore").to_string_lossy());
    env.set("XDG_RUNTIME_DIR", temp.clone());
    // Husky's install would set git's hooks up, in a configuration that is read-only here.
    env.set("HUSKY", "0");
    // Java ignores TMPDIR, and Gradle would hand the build to a daemon outside the sandbox.
    append(env, "JAVA_TOOL_OPTIONS", &format!("-Djava.io.tmpdir=\"{temp}\""));
    append(env, "GRADLE_OPTS", "-Dorg.gradle.daemon=false");
}

fn append(env: &mut Environment, name: &str, option: &str) {
    let options = format!("{} {option}", env.get(name).unwrap_or_default());
    env.set(name, options.trim_start());
}

/// What an agent's shell must change in the environment that it has from the agent's CLI.
pub fn for_shell(env: &Environment) -> BTreeMap<String, String> {
    let lists = [TEMP, SHARED_ENVIRONMENTS, SHARED_OUTPUTS, SEARCH_PATHS, ADJUSTED];
    let names = lists.into_iter().flat_map(str::split_whitespace);
    names.map(|name| (name.to_owned(), env.get(name).unwrap_or_default().to_owned())).collect()
}

/// What a confined command gets of this process's environment.
pub fn inherited(rules: &Rules) -> Vec<(OsString, OsString)> {
    let passes = |name: &str| {
        !rules.set.contains_key(name) && (!is_secret(name) || rules.kept.iter().any(|k| k == name))
    };
    let set = rules.set.iter().filter(|(_, value)| !value.is_empty());
    env::vars_os()
        .filter(|(name, _)| passes(&name.to_string_lossy()))
        .chain(set.map(|(name, value)| (name.into(), value.into())))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::is_secret;

    #[test]
    fn keys_and_tokens_are_secrets_and_a_test_databases_password_is_not() {
        let secrets = "ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN GH_TOKEN GITLAB_TOKEN npm_token \
            AWS_SECRET_ACCESS_KEY GOOGLE_APPLICATION_CREDENTIALS TRYCORE_PROVIDER_KEY";
        secrets.split_whitespace().for_each(|name| assert!(is_secret(name), "{name}"));
        let others = "PATH PGPASSWORD DATABASE_URL TOKENIZERS_PARALLELISM SECRET_KEY";
        others.split_whitespace().for_each(|name| assert!(!is_secret(name), "{name}"));
    }
}
