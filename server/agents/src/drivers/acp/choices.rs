//! The models, efforts and modes that an ACP agent announces.
//!
//! A config option of the right category wins whole. Without one, the choice is built from the
//! older `models` or `modes`.

use agent_client_protocol_schema::v1::{
    self as acp, SessionConfigKind, SessionConfigOptionCategory as Category,
    SessionConfigSelectOptions,
};
use serde_json::{Value, json};

use super::reading::read;
use crate::ErrorClass;
use crate::drivers::{items, owned};
use crate::error::Fault;

const MAX_LISTED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Setting {
    Model,
    Effort,
}

impl Setting {
    pub fn refusal(self, words: String) -> Fault {
        match self {
            Setting::Model => Fault::new(ErrorClass::InvalidModel, words),
            Setting::Effort => Fault::unavailable(words).remedy("Choose an effort that it offers."),
        }
    }
}

#[derive(Debug)]
struct Choice {
    /// None for one that was built from `models` or `modes`.
    config_id: Option<String>,
    current: String,
    values: Vec<String>,
}

impl Choice {
    fn configured(options: &[acp::SessionConfigOption], category: Category) -> Option<Choice> {
        let option = options.iter().find(|option| option.category.as_ref() == Some(&category))?;
        let SessionConfigKind::Select(select) = &option.kind else { return None };
        let entries: Vec<_> = match &select.options {
            SessionConfigSelectOptions::Ungrouped(entries) => entries.iter().collect(),
            SessionConfigSelectOptions::Grouped(groups) => {
                groups.iter().flat_map(|group| &group.options).collect()
            }
            _ => Vec::new(),
        };
        Some(Choice {
            config_id: Some(option.id.to_string()),
            current: select.current_value.to_string(),
            values: entries.iter().map(|entry| entry.value.to_string()).collect(),
        })
    }

    fn of_modes(modes: acp::SessionModeState) -> Choice {
        let values = modes.available_modes.iter().map(|mode| mode.id.to_string()).collect();
        Choice { config_id: None, current: modes.current_mode_id.to_string(), values }
    }

    /// The protocol has dropped `models` and `session/set_model`, and Gemini CLI has nothing else.
    fn of_models(models: &Value) -> Option<Choice> {
        let values = items(&models["availableModels"]).filter_map(|it| owned(&it["modelId"]));
        let current = owned(&models["currentModelId"])?;
        Some(Choice { config_id: None, current, values: values.collect() })
    }

    fn list(&self) -> String {
        let listed = self.values[..self.values.len().min(MAX_LISTED)].join(", ");
        match self.values.len().saturating_sub(MAX_LISTED) {
            0 => listed,
            rest => format!("{listed} and {rest} more"),
        }
    }
}

#[derive(Debug, Default)]
pub struct Choices {
    model: Option<Choice>,
    effort: Option<Choice>,
    mode: Option<Choice>,
}

impl Choices {
    /// Every answer that opens or changes a session has the members of the one to `session/load`.
    pub fn announced(result: &Value) -> Result<Choices, Fault> {
        let session: acp::LoadSessionResponse = read("session", result)?;
        let options = session.config_options.unwrap_or_default();
        let configured = |category| Choice::configured(&options, category);
        Ok(Choices {
            model: configured(Category::Model).or_else(|| Choice::of_models(&result["models"])),
            effort: configured(Category::ThoughtLevel),
            mode: configured(Category::Mode).or(session.modes.map(Choice::of_modes)),
        })
    }

    fn of(&self, setting: Setting) -> Option<&Choice> {
        match setting {
            Setting::Model => self.model.as_ref(),
            Setting::Effort => self.effort.as_ref(),
        }
    }

    pub fn current(&self, setting: Setting) -> Option<&str> {
        Some(&self.of(setting)?.current)
    }

    /// The method and parameters that choose `wanted`; none if there is nothing to change.
    pub fn change(
        &self,
        session: &str,
        setting: Setting,
        wanted: &str,
    ) -> Result<Option<(&'static str, Value)>, Fault> {
        match self.of(setting) {
            None if setting == Setting::Effort => Ok(None),
            None => Err(setting.refusal("it announces no model to choose".to_owned())),
            Some(choice) if choice.current == wanted => Ok(None),
            Some(choice) if !choice.values.iter().any(|value| value == wanted) => {
                Err(setting
                    .refusal(format!("it has no {setting} {wanted}, only {}", choice.list())))
            }
            Some(Choice { config_id: Some(id), .. }) => {
                let value = acp::SessionConfigValueId::from(wanted.to_owned());
                let params =
                    acp::SetSessionConfigOptionRequest::new(session.to_owned(), id.clone(), value);
                Ok(Some((acp::AGENT_METHOD_NAMES.session_set_config_option, json!(params))))
            }
            Some(_) => {
                Ok(Some(("session/set_model", json!({ "sessionId": session, "modelId": wanted }))))
            }
        }
    }

    /// Takes in the answer to a change, which must show that it happened.
    pub fn confirm(&mut self, setting: Setting, wanted: &str, result: &Value) -> Result<(), Fault> {
        match (setting, &mut self.model) {
            // `session/set_model` answers with nothing but its success.
            (Setting::Model, Some(model)) if model.config_id.is_none() => {
                model.current = wanted.to_owned();
            }
            _ => {
                let now = Choices::announced(result)?;
                self.model = now.model.or(self.model.take());
                self.effort = now.effort;
            }
        }
        match self.current(setting) == Some(wanted) {
            true => Ok(()),
            false => Err(setting.refusal(format!("it did not confirm the {setting} {wanted}"))),
        }
    }

    pub fn describe_modes(&self) -> String {
        let Some(mode) = &self.mode else { return "it announces no modes".to_owned() };
        let source = if mode.config_id.is_some() { "configOptions" } else { "modes" };
        format!("mode {} of {}, from its {source}", mode.current, mode.list())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn option(category: &str, current: &str, options: Value) -> Value {
        json!({ "id": "x", "category": category, "currentValue": current, "options": options })
    }

    #[test]
    fn a_mode_option_wins_whole_over_modes() {
        let modes =
            json!({ "currentModeId": "a", "availableModes": [{ "id": "a" }, { "id": "b" }] });
        let mut session = json!({ "modes": modes });
        assert_eq!(
            Choices::announced(&session).unwrap().describe_modes(),
            "mode a of a, b, from its modes"
        );
        session["configOptions"] = json!([option("mode", "c", json!([{ "value": "c" }]))]);
        let described = Choices::announced(&session).unwrap().describe_modes();
        assert_eq!(described, "mode c of c, from its configOptions");
    }

    #[test]
    fn a_model_is_found_in_a_group_and_must_be_confirmed() {
        let groups = json!([{ "group": "g", "options": [{ "value": "m1" }, { "value": "m2" }] }]);
        let unchanged = json!({ "configOptions": [option("model", "m1", groups)] });
        let mut choices = Choices::announced(&unchanged).unwrap();
        assert_eq!(choices.change("s", Setting::Model, "m2").unwrap().unwrap().1["value"], "m2");
        let refusal = choices.confirm(Setting::Model, "m2", &unchanged).unwrap_err();
        assert_eq!(refusal.class, ErrorClass::InvalidModel);
    }
}
