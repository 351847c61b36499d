//! Where the database is, in the forms that libpq reads. The driver knows only some of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use trycore_base::{files, platform};

use super::causes;
use super::tls::{Roots, Trust};
use crate::error::{Error, Result, require};

type Keywords = BTreeMap<String, String>;

const VARIABLES: [(&str, &str); 18] = [
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("gssencmode", "PGGSSENCMODE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("service", "PGSERVICE"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("user", "PGUSER"),
];
const DEFAULTS: [(&str, &str); 4] = [
    ("application_name", "trycore-hub"),
    ("connect_timeout", "10"),
    ("port", "5432"),
    ("tcp_user_timeout", "30000"),
];
/// Nothing that the hub does depends on these.
const IGNORED: [&str; 4] =
    ["client_encoding", "fallback_application_name", "sslcompression", "sslsni"];
const SOCKET_FOLDER: &str = "/var/run/postgresql";

pub struct Settings {
    pub config: Config,
    pub trust: Trust,
}

/// Whether `text` is a URL or a list of keywords, and so not a file's path.
pub fn names_postgres(text: &str) -> bool {
    let is_keyword = |word: &str| VARIABLES.iter().any(|(keyword, _)| *keyword == word.trim());
    after_scheme(text).is_some() || text.split_once('=').is_some_and(|(word, _)| is_keyword(word))
}

impl Settings {
    /// As in libpq, `text` outranks its service, and that outranks the variables.
    pub fn read(text: &str) -> Result<Settings> {
        let mut all = after_scheme(text).map_or_else(|| of_list(text), of_url)?;
        all.retain(|_, value| !value.is_empty());
        if let Some(name) = all.get("service").cloned().or_else(|| variable("PGSERVICE")) {
            fill(&mut all, service(&name)?);
        }
        fill(&mut all, VARIABLES.iter().filter_map(|(key, name)| Some((*key, variable(name)?))));
        let local = if Path::new(SOCKET_FOLDER).is_dir() { SOCKET_FOLDER } else { "localhost" };
        let host = all.get("hostaddr").map_or(local, String::as_str).to_owned();
        let user = variable("USER").or_else(|| variable("USERNAME"));
        fill(&mut all, [("host", host)].into_iter().chain(user.map(|user| ("user", user))));
        fill(&mut all, DEFAULTS);
        if !all.contains_key("password") {
            let stored = stored_password(&all)?;
            fill(&mut all, stored.map(|password| ("password", password)));
        }
        Settings::of(all)
    }

    fn of(mut all: Keywords) -> Result<Settings> {
        let system = all.get("sslrootcert").is_some_and(|roots| roots == "system");
        let usual_mode = if system { "verify-full" } else { "prefer" };
        let mode = all.remove("sslmode").unwrap_or_else(|| usual_mode.to_owned());
        let mut file = |key: &str| all.remove(key).map(PathBuf::from);
        let (roots, certificate, key) = (file("sslrootcert"), file("sslcert"), file("sslkey"));
        let is_named = roots.is_some();
        // With no TLS, a file that the settings of another database name may not even be there.
        let or_usual = |named: Option<PathBuf>, usual: &str| {
            named.or_else(|| in_home(&format!(".postgresql/{usual}"))).filter(|_| mode != "disable")
        };
        let roots = or_usual(roots, "root.crt").filter(|_| !system);
        let trust = Trust {
            roots: match roots {
                Some(file) if mode == "verify-ca" => Roots::ForAnyName(file),
                Some(file) if is_named => Roots::Only(file),
                more => Roots::System(more),
            },
            identity: or_usual(certificate, "postgresql.crt")
                .map(|own| (own, or_usual(key, "postgresql.key"))),
        };
        let mode = match mode.as_str() {
            "allow" => "prefer",
            "verify-ca" | "verify-full" => "require",
            other => other,
        };
        let encryption = all.remove("gssencmode");
        require!(encryption.as_deref() != Some("require"), "the hub has no GSSAPI encryption");
        let retries = all.remove("keepalives_count");
        all.extend(retries.map(|count| ("keepalives_retries".to_owned(), count)));
        all.retain(|key, _| !["passfile", "service"].iter().chain(&IGNORED).any(|it| it == key));
        // Of several hosts, the hub can use only the primary.
        all.insert("target_session_attrs".to_owned(), "read-write".to_owned());
        all.insert("sslmode".to_owned(), mode.to_owned());

        let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
        let list: Vec<_> = all.iter().map(|(key, it)| format!("{key}='{}'", quoted(it))).collect();
        let config = list.join(" ").parse().map_err(|error| Error::Invalid(causes(error)))?;
        Ok(Settings { config, trust })
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn in_home(name: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(name)).filter(|path| path.is_file())
}

/// Adds those that are not set yet.
fn fill(
    all: &mut Keywords,
    more: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
) {
    for (key, value) in more {
        all.entry(key.into()).or_insert(value.into());
    }
}

fn after_scheme(text: &str) -> Option<&str> {
    text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://"))
}

/// `USER:PASSWORD@HOST:PORT,HOST:PORT/NAME?KEY=VALUE&…`, of which any part may be missing.
fn of_url(url: &str) -> Result<Keywords> {
    let is_in_query = |before: &str| before.split_once('?').is_some_and(|it| it.1.contains('='));
    let (who, rest) = url.split_once('@').filter(|it| !is_in_query(it.0)).unwrap_or(("", url));
    let (user, password) = who.split_once(':').unwrap_or((who, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (places, name) = rest.split_once('/').unwrap_or((rest, ""));
    let places = places.split(',').map(|place| {
        let parts = place.rsplit_once(':').filter(|_| !place.ends_with(']'));
        let (host, port) = parts.unwrap_or((place, ""));
        (host.trim_matches(['[', ']']), port)
    });
    let (hosts, ports): (Vec<_>, Vec<_>) = places.unzip();
    let (hosts, mut ports) = (hosts.join(","), ports.join(","));
    if ports.trim_matches(',').is_empty() {
        ports.clear();
    }
    let mut pairs = vec![("user", user), ("password", password), ("dbname", name)];
    pairs.extend([("host", hosts.as_str()), ("port", ports.as_str())]);
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(pair.split_once('=').ok_or_else(no_value)?);
    }
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Ok(pairs.into_iter().map(|(key, value)| (decoded(key), decoded(value))).collect())
}

/// `KEY=VALUE KEY='A VALUE'`.
fn of_list(mut rest: &str) -> Result<Keywords> {
    let mut all = Keywords::new();
    while !rest.trim().is_empty() {
        let pair = rest.split_once('=').map(|(key, value)| (key.trim(), value.trim_start()));
        let (key, text) = pair.filter(|(key, _)| !key.contains(' ')).ok_or_else(no_value)?;
        let value;
        (value, rest) = match text.strip_prefix('\'') {
            Some(quoted) => until(quoted, |c| c == '\''),
            None => until(text, char::is_whitespace),
        };
        all.insert(key.to_owned(), value);
    }
    Ok(all)
}

/// It does not quote the setting, which may be part of a password.
fn no_value() -> Error {
    Error::invalid("one of the database's settings is not KEY=VALUE")
}

/// The text before the first `end` that no backslash escapes, and the text after it.
fn until(text: &str, end: fn(char) -> bool) -> (String, &str) {
    let (mut word, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next().filter(|c| !end(*c)) {
        word.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    (word, chars.as_str())
}

/// A section of the user's service file.
fn service(name: &str) -> Result<Keywords> {
    let missing = || Error::invalid(format!("the service file has no section [{name}]"));
    let path = variable("PGSERVICEFILE").map(PathBuf::from);
    let path = path.or_else(|| in_home(".pg_service.conf")).ok_or_else(missing)?;
    let text = files::read_text(&path).map_err(Error::invalid)?;
    let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.find(|line| *line == format!("[{name}]")).ok_or_else(missing)?;
    let pairs = lines.take_while(|line| !line.starts_with('[')).filter_map(|it| it.split_once('='));
    Ok(pairs.map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned())).collect())
}

/// From the first line of the password file that fits any of the hosts.
fn stored_password(all: &Keywords) -> Result<Option<String>> {
    let path = all.get("passfile").map(PathBuf::from).or_else(|| in_home(".pgpass"));
    let Some(path) = path.filter(|path| path.is_file()) else { return Ok(None) };
    if !platform::is_private(&path) {
        let how = platform::HOW_TO_MAKE_PRIVATE;
        tracing::warn!("{} is not used, since others can read it. {how}", path.display());
        return Ok(None);
    }
    let get = |key: &str| all.get(key).map_or("", String::as_str);
    let name = all.get("dbname").map_or(get("user"), String::as_str);
    let hosts = get("host").split(',').map(|it| if it == SOCKET_FOLDER { "localhost" } else { it });
    let ports = get("port").split(',').map(|port| if port.is_empty() { "5432" } else { port });
    let places: Vec<_> = hosts.zip(ports.cycle()).collect();
    let password = |line: &str, (host, port): (&str, &str)| {
        let rest = [host, port, name, get("user")].into_iter().try_fold(line, |rest, wanted| {
            let (field, rest) = until(rest, |c| c == ':');
            (field == "*" || field == wanted).then_some(rest)
        });
        rest.map(|rest| until(rest, |c| c == ':').0)
    };
    let text = files::read_text(&path).map_err(Error::invalid)?;
    Ok(text.lines().find_map(|line| places.iter().find_map(|place| password(line, *place))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(all: Result<Keywords>) -> Vec<String> {
        let set = all.unwrap().into_iter().filter(|(_, value)| !value.is_empty());
        set.map(|(key, value)| format!("{key}={value}")).collect()
    }

    #[test]
    fn a_url_and_a_list_give_their_keywords() {
        let url = "ana:p%40ss@[::1]:6432,db/shop?options=-c%20a=b&user=x@y";
        let expected = "dbname=shop|host=::1,db|options=-c a=b|password=p@ss|port=6432,|user=x@y";
        assert_eq!(listed(of_url(url)).join("|"), expected);
        assert_eq!(
            listed(of_url("/shop?host=/run&user=a@b")),
            ["dbname=shop", "host=/run", "user=a@b"]
        );
        assert_eq!(
            listed(of_list(r"host = db password='it\'s so' ")),
            ["host=db", "password=it's so"]
        );
        assert!(of_list("password=two words").is_err() && of_url("db?sslmode").is_err());
    }
}
