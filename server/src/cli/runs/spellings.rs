//! Other ways to write the team commands, which help leaves out.

use std::convert::Infallible;
use std::ffi::OsString;

use trycore_daemon::fleet;

/// The verbs of `agent` that take no `PROVIDER/NAME`.
const WITHOUT_AGENT: [&str; 3] = ["create", "list", "help"];

/// Turns `workspace` into `workspace list`, and `agent VERB P NAME` into `agent VERB P/NAME`.
/// `args` begins with the program.
pub fn respelled(args: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut args: Vec<OsString> = args.collect();
    let texts = args.iter().map(|arg| arg.to_string_lossy().into_owned());
    let (places, words): (Vec<usize>, Vec<String>) =
        texts.enumerate().skip(1).filter(|(_, word)| word != "--json").unzip();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["workspace"] => args.push("list".into()),
        ["agent", verb, provider, name, ..]
            if !WITHOUT_AGENT.contains(&verb)
                && !provider.contains('/')
                && ![verb, provider, name].iter().any(|word| word.starts_with('-')) =>
        {
            args[places[2]] = format!("{provider}/{name}").into();
            args.remove(places[3]);
        }
        _ => {}
    }
    args
}

/// A provider's id, for a name that it goes by. Whoever reads the fleet next reports a fault in it.
pub fn provider(name: &str) -> Result<String, Infallible> {
    let catalogue = fleet::catalogue().ok();
    let known = catalogue.as_ref().and_then(|catalogue| catalogue.called(name));
    Ok(known.map_or(name, |cli| &cli.id).to_owned())
}

/// The same for `PROVIDER/NAME`.
pub fn agent(reference: &str) -> Result<String, Infallible> {
    let Some((first, name)) = reference.split_once('/') else { return Ok(reference.to_owned()) };
    provider(first).map(|id| format!("{id}/{name}"))
}
