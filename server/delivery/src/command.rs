//! Runs the declared commands in a folder, confined as the settings say.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use trycore_base::error::Result;
use trycore_base::period::Period;
use trycore_base::process::{Argv, End, Environment};

use crate::checkout::resolution;
use crate::forge;
use crate::receipt::Check;
use crate::repository::Repository;
use crate::sandbox::{Sandbox, Site};
use crate::settings::Settings;

pub(crate) struct Runner {
    pub sandbox: Sandbox,
    time_limit: Period,
}

impl Runner {
    pub fn new(
        repository: &Repository,
        settings: &Settings,
        env: &Environment,
        folder: &Path,
        temp: &Path,
    ) -> Result<Runner> {
        let mut env = env.clone();
        repository.withhold_forge_token(&mut env);
        forge::withhold_token(settings, &mut env);
        let repository = repository.main();
        let mut env = resolution::redirect(&env, settings.commands.values(), repository, folder);
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|free| free.local_addr());
        if let Ok(address) = free {
            env.set("PORT", address.port().to_string());
        }
        let site = Site { folder, temp, repository };
        let sandbox = Sandbox::for_checks(&settings.verify.policy(), &site, &env)?;
        Ok(Runner { sandbox, time_limit: settings.verify.time_limit() })
    }

    /// Dropping the future kills the command.
    pub async fn run(&self, name: &str, argv: &Argv) -> Check {
        let output = self.sandbox.run(argv, self.time_limit).await;
        let seconds = output.duration_ms as f64 / 1000.0;
        let mut check =
            Check::new(name, argv.to_string(), output.end.clone(), seconds, output.tail());
        let cause = match &check.end {
            End::Exited(0) => None,
            End::TimedOut(_) => Some("if it needs longer, raise [verify] timeout.".to_owned()),
            _ if check.tail.contains("No space left on device") => {
                Some("the disk was full. What the check wrote is removed.".to_owned())
            }
            _ => self.sandbox.explain(&output),
        };
        cause.inspect(|cause| check.explain(cause));
        check
    }
}
