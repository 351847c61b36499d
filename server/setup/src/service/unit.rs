//! The text of a systemd user unit and of a launchd agent.

use plist::{Dictionary, Value};
use trycore_base::error::{Error, Result};

const ARGUMENTS: [&str; 2] = ["serve", "--service"];

/// A repository's daemon, as a service manager must know it.
pub struct Job {
    pub name: String,
    pub program: String,
    pub repository: String,
    /// The job runs only while this file exists.
    pub mark: String,
    pub environment: Vec<(&'static str, String)>,
}

impl Job {
    pub fn systemd_unit(&self) -> Result<String> {
        if self.program.contains(['"', '\'', '\\']) {
            let problem = format!(
                "systemd runs no program with a quote or backslash in its path: {}",
                self.program
            );
            return Err(Error::new(problem).hint("Install trycore in another folder."));
        }
        let [program, repository, mark] = [&self.program, &self.repository, &self.mark];
        let (program, repository, mark) = (quoted(program)?, bare(repository)?, bare(mark)?);
        let variables = self.environment.iter().map(|(name, value)| {
            quoted(&format!("{name}={value}")).map(|pair| format!("Environment={pair}\n"))
        });
        let (environment, arguments) =
            (variables.collect::<Result<String>>()?, ARGUMENTS.join(" "));
        // The slash keeps a final space or backslash in the repository's name from ending the line.
        // Agents and their tests are in the unit, and one that runs out of memory must fail alone.
        Ok(format!(
            "[Unit]\n\
             Description=trycore daemon for {repository}/\n\
             ConditionPathExists={mark}\n\
             \n\
             [Service]\n\
             Type=exec\n\
             WorkingDirectory={repository}/\n\
             ExecStart={program} {arguments}\n\
             {environment}\
             KillMode=mixed\n\
             OOMPolicy=continue\n\
             Restart=on-failure\n\
             RestartSec=5\n\
             \n\
             [Install]\n\
             WantedBy=default.target\n"
        ))
    }

    pub fn launchd_agent(&self) -> Result<String> {
        let arguments = [self.program.as_str()].into_iter().chain(ARGUMENTS).map(Value::from);
        let variables = self.environment.iter().map(|(name, value)| (*name, value.as_str()));
        let agent = Dictionary::from_iter([
            ("Label", Value::from(self.name.as_str())),
            ("ProgramArguments", Value::Array(arguments.collect())),
            ("WorkingDirectory", Value::from(self.repository.as_str())),
            ("EnvironmentVariables", Dictionary::from_iter(variables).into()),
            // Any other type has its processor and disk throttled, and every hook waits for it.
            ("ProcessType", Value::from("Interactive")),
            ("RunAtLoad", true.into()),
            ("KeepAlive", Dictionary::from_iter([("SuccessfulExit", false)]).into()),
        ]);
        let mut xml = Vec::new();
        Value::from(agent).to_writer_xml(&mut xml).map_err(Error::new)?;
        Ok(String::from_utf8_lossy(&xml).into_owned() + "\n")
    }
}

/// For a setting that takes the rest of its line as it stands, but for specifiers.
fn bare(text: &str) -> Result<String> {
    if text.contains(char::is_control) {
        return Err(Error::new(format!("a unit cannot hold the control character in {text:?}")));
    }
    Ok(text.replace('%', "%%"))
}

/// For a setting that is split into words.
fn quoted(text: &str) -> Result<String> {
    Ok(format!("\"{}\"", bare(text)?.replace('\\', r"\\").replace('"', "\\\"")))
}
