//! What in an agent CLI's settings keeps our hooks from running.

use serde_json::Value;

use crate::args::program_name;

const SHIM: &str = "trycore";
/// Each turns all hooks off when it has this value: Claude Code's, and Gemini CLI's.
const SWITCHES: [(&str, bool); 3] =
    [("/disableAllHooks", true), ("/hooksConfig/enabled", false), ("/hooks/enabled", false)];

struct Hook<'a> {
    event: &'a str,
    /// Empty for every tool.
    tools: &'a str,
    handler: &'a Value,
}

pub fn loosening(before: &str, after: &str) -> Option<String> {
    let parse = |text: &str| serde_json::from_str::<Value>(text.trim());
    let (old, new) = match (parse(before), parse(after)) {
        (Ok(old), Ok(new)) => (old, new),
        (Ok(old), Err(_)) if after.trim().is_empty() => (old, Value::Null),
        (Ok(_), Err(error)) if before.contains(SHIM) => return super::broken(error),
        // Gemini CLI's settings may have comments.
        _ if after.matches(SHIM).count() < before.matches(SHIM).count() => {
            return Some("may remove trycore's hooks".to_owned());
        }
        (_, new) => (Value::Null, new.ok()?),
    };
    switched_off(&old, &new).or_else(|| {
        let kept = ours(&new);
        let lost = ours(&old).into_iter().find(|hook| !kept.iter().any(|it| it.covers(hook)))?;
        Some(format!("removes or narrows trycore's {} hook", lost.event))
    })
}

fn switched_off(old: &Value, new: &Value) -> Option<String> {
    let is_thrown = |settings: &Value, (at, off): (&str, bool)| {
        settings.pointer(at).and_then(Value::as_bool) == Some(off)
    };
    let thrown = SWITCHES.into_iter().find(|it| is_thrown(new, *it) && !is_thrown(old, *it));
    if let Some((at, _)) = thrown {
        return Some(format!("turns every hook off with {}", at[1..].replace('/', ".")));
    }
    let lists_us =
        |settings: &Value| settings["hooksConfig"]["disabled"].to_string().contains(SHIM);
    let (was, is) = (&old["enabledPlugins"], &new["enabledPlugins"]);
    let mut plugins = entries(was).chain(entries(is)).map(|(name, _)| name);
    let drops_plugin = plugins.any(|name| {
        name.split('@').next() == Some(SHIM) && was[name] != is[name] && is[name] != true
    });
    (drops_plugin || lists_us(new) && !lists_us(old)).then(|| "disables trycore".to_owned())
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn ours(settings: &Value) -> Vec<Hook<'_>> {
    let mut hooks = Vec::new();
    for (event, groups) in entries(&settings["hooks"]) {
        for group in groups.as_array().into_iter().flatten() {
            let tools = group["matcher"].as_str().unwrap_or_default().trim_matches(['.', '*']);
            let handlers = group["hooks"].as_array().into_iter().flatten().filter(|it| is_ours(it));
            hooks.extend(handlers.map(|handler| Hook { event, tools, handler }));
        }
    }
    hooks
}

fn is_ours(handler: &Value) -> bool {
    let command = handler["command"].as_str().unwrap_or_default();
    let first = shlex::Shlex::new(command).next().unwrap_or_default();
    program_name(command) == SHIM || program_name(&first) == SHIM
}

impl Hook<'_> {
    fn covers(&self, old: &Hook) -> bool {
        let is_matched = |tool| self.tools.split('|').any(|own| own == tool);
        (self.event, self.handler) == (old.event, old.handler)
            && (self.tools.is_empty() || old.tools.split('|').all(is_matched))
    }
}
