//! Claude Code runs one status line. The context monitor needs its payload, whoever draws it.

use serde_json::{Value, json};
use trycore_base::text;

use super::{Scope, harness, hooks};

const KEY: &str = "statusLine";
const TEE: &str = " statusline --tee | ";

/// The settings that can name a status line, strongest first.
pub struct Layers<'a> {
    pub local: &'a mut Value,
    pub shared: &'a mut Value,
    pub user: &'a Value,
}

#[derive(PartialEq)]
enum Owner {
    Nobody,
    Trycore,
    Harness,
    Person,
}

fn command(settings: &Value) -> &str {
    settings[KEY]["command"].as_str().unwrap_or_default().trim()
}

fn owner(settings: &Value) -> Owner {
    let command = command(settings);
    match &shlex::split(command).unwrap_or_default()[..] {
        _ if command.is_empty() => Owner::Nobody,
        [program, verb] if hooks::is_shim(program) && verb == "statusline" => Owner::Trycore,
        _ if harness::is_served(&settings[KEY]) => Owner::Harness,
        _ => Owner::Person,
    }
}

/// A person's own line is wrapped in the local settings, since teammates have other lines.
pub fn install(Layers { local, shared, user }: Layers, scope: Scope, shim: &str) {
    let shim = text::shell_word(shim);
    let ours = json!({"type": "command", "command": format!("{shim} statusline")});
    let layers = [&*local, &*shared, user].into_iter();
    let shown = layers.map(|layer| (owner(layer), layer));
    let theirs = shown
        .take_while(|(owner, _)| *owner != Owner::Harness)
        .find(|(owner, _)| *owner == Owner::Person)
        .map(|(_, layer)| (layer[KEY].clone(), wrap(&shim, command(layer))));
    if scope == Scope::Team && owner(shared) == Owner::Harness {
        shared[KEY] = ours.clone();
    }
    match (theirs, scope) {
        (Some((mut line, wrapped)), _) => {
            line["command"] = wrapped.into();
            local[KEY] = line;
        }
        (None, Scope::Clone) => set(local, ours),
        (None, Scope::Team) => {
            if let (Owner::Trycore, Some(local)) = (owner(local), local.as_object_mut()) {
                local.shift_remove(KEY);
            }
            if owner(shared) == Owner::Nobody {
                set(shared, ours);
            }
        }
    }
}

/// Keeps the options, such as `padding`, of a line that is ours already.
fn set(settings: &mut Value, line: Value) {
    if command(settings) != line["command"] {
        settings[KEY] = line;
    }
}

fn wrap(shim: &str, theirs: &str) -> String {
    let is_shim =
        |words: &str| matches!(shlex::split(words).as_deref(), Some([one]) if hooks::is_shim(one));
    match theirs.split_once(TEE) {
        Some((program, rest)) if is_shim(program) => format!("{shim}{TEE}{rest}"),
        Some(_) => theirs.to_owned(),
        // A semicolon cannot follow a comment, a here-document or another separator.
        None if theirs.contains(['#', '\n']) || theirs.ends_with([';', '&']) => {
            format!("{shim}{TEE}{{ {theirs}\n}}")
        }
        None => format!("{shim}{TEE}{{ {theirs}; }}"),
    }
}
