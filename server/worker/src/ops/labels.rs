//! Reports of `label: value` lines. The harness's skills read some under Spanish labels, which are
//! therefore always printed. Where there is no harness, they come after the same in English.

use trycore_base::layout::{self, Layout};
use trycore_base::text::labelled;

pub struct Sheet {
    has_harness: bool,
    lead: String,
    appendix: String,
}

impl Sheet {
    pub fn new(layout: &Layout) -> Sheet {
        let signs = [layout::HARNESS_SCRIPTS, layout::HARNESS_VERSION, layout::BUILD_STATE];
        let has_harness = signs.iter().any(|name| layout.own(name).exists());
        Sheet { has_harness, lead: String::new(), appendix: String::new() }
    }

    /// A line without a value is left out.
    pub fn line(&mut self, label: &'static str, value: impl Into<Option<String>>) {
        self.lead += &labelled([(label, value.into())]);
    }

    /// A line whose label the harness has in Spanish.
    pub fn translated(&mut self, labels: [&'static str; 2], value: impl Into<Option<String>>) {
        if let Some(value) = value.into() {
            self.reworded(labels, [value.clone(), value]);
        }
    }

    /// A line whose value differs too. English comes first in both pairs.
    pub fn reworded(&mut self, [ours, theirs]: [&'static str; 2], [english, spanish]: [String; 2]) {
        if self.has_harness {
            self.line(theirs, spanish);
        } else {
            self.line(ours, english);
            self.appendix += &labelled([(theirs, Some(spanish))]);
        }
    }

    /// Words in a value, for which the harness looks in Spanish.
    pub fn words(&self, english: &str, spanish: &str) -> String {
        if self.has_harness { spanish.to_owned() } else { format!("{english} ({spanish})") }
    }

    /// The lines, and then `prose`.
    pub fn finish(self, prose: &str) -> String {
        let Sheet { lead, appendix, .. } = self;
        let body = lead + prose;
        match appendix.is_empty() {
            true => body,
            false => format!("{}\n\nThe same, for older scripts:\n{appendix}", body.trim_end()),
        }
    }
}
