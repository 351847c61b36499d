//! The status line, which also gives the context monitor its readings.

use trycore_base::{loose, text};

use super::session::Hook;
use crate::agent::{Reading, Situation};
use crate::settings::Mode;

impl Hook<'_> {
    pub async fn status_line(&self) -> String {
        self.attend().await;
        let remaining =
            self.payload.context_window["remaining_percentage"].as_f64().map(f64::trunc);
        if let Some(remaining_pct) = remaining {
            let reading = Reading { remaining_pct, at: self.agent.now() };
            self.agent.sessions.set_reading(self.session_id, Some(reading));
        }
        render(&self.situation(), remaining)
    }
}

fn render(situation: &Situation, remaining_pct: Option<f64>) -> String {
    let freshness = if situation.stale.is_some() || situation.trouble.is_some() {
        Some("⚠ stale".to_owned())
    } else {
        loose::text(&situation.hub.context.version).map(|version| format!("✓ v{version}"))
    };
    let refused = situation.queue.rejected;
    let parts = [
        Some("🏗️ build".to_owned()),
        remaining_pct.map(|pct| format!("ctx {pct}%")),
        situation.slice().map(|slice| format!("{} {}", slice.epic_code, slice.phase_name())),
        freshness.filter(|_| situation.settings.mode != Mode::Legacy),
        situation.lost.as_ref().map(|_| "⚠ lease".to_owned()),
        (refused > 0).then(|| format!("⚠ {refused} refused")),
    ];
    text::excerpt(&parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}
