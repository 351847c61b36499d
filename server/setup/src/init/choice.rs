//! Which mode and hub a clone gets, from what was asked and what is already there.

use reqwest::Url;
use trycore_base::error::{Error, Result};
use trycore_worker::settings::{Mode, RuntimeConfig};
use trycore_worker::setup::{EMBEDDED, Setup};

/// What the repository says before `init` runs.
#[derive(Default)]
pub struct Found {
    pub setup: Option<Setup>,
    /// The hub that the stored token is for.
    pub credentials_url: Option<String>,
    pub config: RuntimeConfig,
    /// The harness's scripts or its state file are here.
    pub uses_harness: bool,
}

pub fn choose(mode: Option<Mode>, hub: Option<String>, found: &Found) -> Result<Setup> {
    let Found { setup, credentials_url, config, uses_harness } = found;
    let kept_mode = config.mode.or(setup.as_ref().map(|setup| setup.mode));
    let default_mode = if *uses_harness { Mode::Legacy } else { Mode::Runtime };
    let mode = mode.or(kept_mode).unwrap_or(default_mode);

    let remote = credentials_url.clone().filter(|url| parse_hub(url).is_ok_and(|u| u != EMBEDDED));
    let earlier = setup.as_ref().and_then(|setup| setup.hub.clone());
    let hub = match hub.or(remote).or(earlier) {
        None => config.hub.as_deref().map(parse_hub).transpose()?,
        known => known,
    };
    let has_a_hub_somewhere = *uses_harness && kept_mode.is_some_and(|mode| mode != Mode::Legacy);
    let hub = match hub {
        None if mode == Mode::Legacy => None,
        None if has_a_hub_somewhere => {
            return Err(Error::new(format!(
                "this repository is in {mode} mode, and this clone has no credentials for its hub"
            ))
            .hint(
                "Run `trycore init --runtime-url URL` with your token on stdin, or \
                 `trycore init --runtime-url embedded` to work with a hub of your own.",
            ));
        }
        hub => hub.or_else(|| Some(EMBEDDED.to_owned())),
    };
    Ok(Setup { mode, hub })
}

/// `embedded`, or a URL that routes can be appended to. The URL is committed, so it holds no secret.
pub fn parse_hub(text: &str) -> Result<String> {
    let text = text.trim().trim_end_matches('/');
    if text.eq_ignore_ascii_case(EMBEDDED) {
        return Ok(EMBEDDED.to_owned());
    }
    let fault = match Url::parse(text) {
        Ok(url) if !matches!(url.scheme(), "http" | "https") => "is not an http or https URL",
        Ok(url) if !url.username().is_empty() || url.password().is_some() => "holds a login",
        Ok(url) if url.query().is_some() || url.fragment().is_some() => "has a query or a fragment",
        Ok(_) => return Ok(text.to_owned()),
        Err(_) => "is not a URL",
    };
    Err(Error::new(format!("the hub's address {fault}"))
        .hint("Give one like https://hub.example/api/orchestrator, or `embedded`."))
}

#[cfg(test)]
mod tests {
    use super::*;

    const URL: &str = "https://hub.example/api";

    fn chosen(mode: Option<Mode>, found: &Found) -> (Mode, Option<String>) {
        let setup = choose(mode, None, found).unwrap();
        (setup.mode, setup.hub)
    }

    #[test]
    fn a_harness_repo_stays_legacy_until_asked() {
        let found = Found { uses_harness: true, ..Found::default() };
        assert_eq!(chosen(None, &found), (Mode::Legacy, None));
        assert_eq!(chosen(Some(Mode::Dual), &found), (Mode::Dual, Some(EMBEDDED.into())));
    }

    #[test]
    fn a_harness_repo_with_a_hub_never_falls_back_to_the_embedded_one() {
        let config = RuntimeConfig { mode: Some(Mode::Dual), ..RuntimeConfig::default() };
        let mut found = Found { uses_harness: true, config, ..Found::default() };
        assert!(choose(None, None, &found).is_err());
        found.credentials_url = Some(URL.into());
        assert_eq!(chosen(None, &found), (Mode::Dual, Some(URL.into())));
    }
}
