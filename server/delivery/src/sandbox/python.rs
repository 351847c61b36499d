//! Gives each copy a Python environment of its own, as uv and Poetry do by themselves.
//!
//! A bare `pip install -e .` would point the person's environment at the copy, and an environment
//! of theirs may already point at their checkout.

use std::env;
use std::path::{Path, PathBuf};

use trycore_base::process::{Argv, Environment};
use trycore_base::text;

use super::platform::VENV_PROGRAMS;

const VENV: &str = ".venv";

/// Makes the environment, and keeps it out of git as Python itself does from 3.13.
const CREATE: &str = "import pathlib, os, venv; \
    venv.create('.venv', with_pip=True, symlinks=os.name != 'nt'); \
    pathlib.Path('.venv/.gitignore').write_text('*')";

/// The command that makes the environment, if `argv` installs into one and there is none yet.
pub fn environment_for(argv: &Argv, folder: &Path, env: &Environment) -> Option<Argv> {
    if !installs_with_pip(argv.words()) || folder.join(VENV).join("pyvenv.cfg").exists() {
        return None;
    }
    let named = Some(argv.program()).filter(|program| is_called(program, "python"));
    let mut pythons = named.into_iter().chain(["python3", "python"]);
    let python = pythons.find(|python| env.find_program(python, folder).is_some())?;
    text::join([python, "-I", "-c", CREATE].map(text::shell_word), " ").parse().ok()
}

fn installs_with_pip(words: &[String]) -> bool {
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [python, "-m", "pip", "install", ..] => is_called(python, "python"),
        ["uv", "pip", "install" | "sync", ..] => true,
        [pip, "install", ..] => is_called(pip, "pip"),
        _ => false,
    }
}

/// Whether `program` is `name` with any version, found on `PATH` or in the folder's environment.
fn is_called(program: &str, name: &str) -> bool {
    let program = program.trim_start_matches("./");
    let program = program.strip_prefix(".venv/bin/").unwrap_or(program);
    program.strip_prefix(name).is_some_and(|rest| rest.chars().all(|c| c == '.' || c.is_numeric()))
}

/// `env` with the folder's environment active, if it has one.
pub fn activated(mut env: Environment, folder: &Path) -> Environment {
    let venv = folder.join(VENV);
    if venv.join("pyvenv.cfg").exists() {
        let rest: Vec<PathBuf> = env.get("PATH").into_iter().flat_map(env::split_paths).collect();
        if let Ok(path) = env::join_paths([venv.join(VENV_PROGRAMS)].into_iter().chain(rest)) {
            env.set("PATH", path.to_string_lossy());
        }
        env.set("VIRTUAL_ENV", venv.to_string_lossy());
    }
    env
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pip_that_the_folders_environment_can_stand_in_for_gets_one() {
        let needs = |line: &str| installs_with_pip(line.parse::<Argv>().unwrap().words());
        let ours = ["pip3 install -e .", "python3.12 -m pip install .", ".venv/bin/pip install x"];
        let others = ["pipenv install", "/opt/env/bin/pip install .", "python -m pytest"];
        assert_eq!((ours.map(needs), others.map(needs)), ([true; 3], [false; 3]));
    }
}
