//! A dialogue, and the data sets' ways of writing one.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Map, Value, json};
use unicode_segmentation::UnicodeSegmentation;

use crate::input::id_from_json;

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumMessage, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum DialogueFormat {
    /// ReDial's own JSON Lines
    Redial,
    /// ReDial as CRSLab and Bias-CRS load it: one JSON array, with tokens
    CrslabRedial,
    /// TG-ReDial as CRSLab and Bias-CRS load it
    #[strum(serialize = "tg-redial", to_string = "tgredial")]
    Tgredial,
}

impl DialogueFormat {
    pub fn of(object: &Map<String, Value>) -> Option<Self> {
        match (object.get("dialog"), object.get("messages")) {
            (Some(Value::Array(_)), _) => Some(Self::CrslabRedial),
            (_, Some(Value::Array(_))) if object.contains_key("conv_id") => Some(Self::Tgredial),
            (_, Some(Value::Array(_))) => Some(Self::Redial),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Role {
    Seeker,
    Recommender,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: Role,
    /// With `@id` for each item.
    pub text: String,
    pub items: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dialogue {
    pub messages: Vec<Message>,
    pub titles: IndexMap<String, String>,
}

impl Dialogue {
    pub fn parse(object: &Map<String, Value>) -> Result<Self, String> {
        let format =
            DialogueFormat::of(object).ok_or("this is not a ReDial or TG-ReDial dialogue: it has no messages")?;
        // ReDial writes an empty list for a dialogue without films, and null for an unknown title.
        let named = object.get("movieMentions").and_then(Value::as_object).into_iter().flatten();
        let titles: IndexMap<String, String> =
            named.map(|(id, title)| (id.clone(), title.as_str().unwrap_or_default().trim().to_owned())).collect();
        let id_lengths = titles.keys().map(String::len).sorted().dedup().collect_vec();
        let message = |message: &Value| {
            if format == DialogueFormat::Redial {
                let text = message["text"].as_str().ok_or("a message has no text")?;
                let recommender = object.get("respondentWorkerId").ok_or("respondentWorkerId is missing")?;
                let role = if message["senderWorkerId"] == *recommender { Role::Recommender } else { Role::Seeker };
                return Ok(Message { role, text: text.to_owned(), items: mentions_in(text, &titles, &id_lengths) });
            }
            let role = if message["role"] == "Recommender" { Role::Recommender } else { Role::Seeker };
            let tokens = message["text"].as_array().map_or(std::slice::from_ref(&message["text"]), Vec::as_slice);
            let text = tokens.iter().filter_map(Value::as_str).join(" ");
            let items = message.get("movies").unwrap_or(&message["movie"]).as_array().into_iter().flatten();
            Ok::<_, String>(Message { role, text, items: items.map(id_from_json).try_collect()? })
        };
        let messages = object.get("dialog").or(object.get("messages")).and_then(Value::as_array).into_iter().flatten();
        Ok(Self { messages: messages.map(message).try_collect()?, titles })
    }

    pub fn mentions(&self) -> impl Iterator<Item = &str> {
        self.messages.iter().flat_map(|message| &message.items).map(String::as_str)
    }

    /// What a recommender is trained to predict: each item that the recommender mentions.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        let recommending = self.messages.iter().filter(|message| message.role == Role::Recommender);
        recommending.flat_map(|message| &message.items).map(String::as_str)
    }

    /// TG-ReDial's loader looks up a profile for `user`, so there it must be one of the data set's.
    pub fn render(&self, format: DialogueFormat, id: u64, user: &Value) -> Value {
        if format == DialogueFormat::Redial {
            return self.render_redial(id);
        }
        // TG-ReDial's loader insists that the roles alternate.
        let turns = self.messages.chunk_by(|a, b| a.role == b.role).enumerate().map(|(at, messages)| {
            let text = messages.iter().flat_map(|message| self.tokens(message, format)).collect_vec();
            let items = messages.iter().flat_map(|message| &message.items).collect_vec();
            let role = messages[0].role.to_string();
            if format == DialogueFormat::CrslabRedial {
                return json!({"utt_id": at, "role": role, "text": text, "movies": items, "entity": [], "word": []});
            }
            json!({"local_id": at + 1, "role": role, "text": text, "movie": items, "entity": [], "word": [],
                "target": [], "final": [null, []]})
        });
        match format {
            DialogueFormat::Tgredial => json!({"conv_id": id, "user_id": user, "messages": turns.collect_vec()}),
            _ => json!({"conv_id": id.to_string(), "dialog": turns.collect_vec()}),
        }
    }

    fn render_redial(&self, id: u64) -> Value {
        let message = |(at, Message { role, text, items }): (usize, &Message)| {
            // ReDial has a message's items only in its text, where TG-ReDial has their titles.
            let mut text = text.clone();
            if !text.contains('@') {
                text.extend(items.iter().map(|item| format!(" @{item}")));
            }
            let sender = *role as u8;
            json!({"timeOffset": 10 * at, "text": text, "senderWorkerId": sender, "messageId": at})
        };
        let title = |id: &str| self.titles.get(id).cloned().unwrap_or_else(|| id.to_owned());
        let titles: Map<_, _> = self.mentions().map(|id| (id.to_owned(), title(id).into())).collect();
        // In ReDial's questionnaire, 2 is "did not say".
        let answer = |id: &str| json!({"suggested": u8::from(self.targets().contains(id)), "seen": 2, "liked": 2});
        let answers: Map<_, _> = titles.keys().map(|id| (id.clone(), answer(id))).collect();
        json!({
            "conversationId": id.to_string(),
            "initiatorWorkerId": Role::Seeker as u8,
            "respondentWorkerId": Role::Recommender as u8,
            "movieMentions": titles,
            "initiatorQuestions": answers,
            "respondentQuestions": answers,
            "messages": self.messages.iter().enumerate().map(message).collect_vec(),
        })
    }

    /// An item is one token `@id` in ReDial, and its title between `《` and `》` in TG-ReDial.
    fn tokens(&self, message: &Message, format: DialogueFormat) -> Vec<String> {
        let words =
            |text: &str| text.split_word_bounds().filter(|word| !word.trim().is_empty()).map_into().collect_vec();
        let (mut tokens, mut rest): (Vec<String>, _) = (Vec::new(), message.text.as_str());
        for id in &message.items {
            let mention = format!("@{id}");
            let Some((before, after)) = rest.split_once(&mention) else { continue };
            tokens.extend(words(before));
            match format {
                DialogueFormat::Tgredial => tokens.extend(words(&format!("《{}》", self.titles.get(id).unwrap_or(id)))),
                _ => tokens.push(mention),
            }
            rest = after;
        }
        tokens.extend(words(rest));
        tokens
    }
}

/// After each `@`, the longest listed id that no digit follows. ReDial's lists miss a few, so five digits or more count
/// anyway. `id_lengths` are the distinct lengths of the listed ids, rising.
fn mentions_in(text: &str, titles: &IndexMap<String, String>, id_lengths: &[usize]) -> Vec<String> {
    let mention = |(at, _)| {
        let rest: &str = &text[at + 1..];
        let digits = &rest[..rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len())];
        let listed = id_lengths.iter().rev().find_map(|&length| {
            let (id, after) = rest.split_at_checked(length)?;
            (titles.contains_key(id) && !after.starts_with(char::is_numeric)).then_some(id)
        });
        listed.or(Some(digits).filter(|digits| digits.len() >= 5)).map(str::to_owned)
    };
    text.match_indices('@').filter_map(mention).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dialogue_with_very_many_items_is_read_at_once() {
        let ids = (0..100_000).map(|number| format!("m{number}")).collect_vec();
        let titles: Map<String, Value> = ids.iter().map(|id| (id.clone(), Value::Null)).collect();
        let text = ids.iter().map(|id| format!("@{id}")).join(" ");
        let object = json!({"movieMentions": titles, "respondentWorkerId": 1, "messages": [{"text": text}]});
        let dialogue = Dialogue::parse(object.as_object().unwrap()).unwrap();
        assert!(dialogue.messages[0].items == ids);
    }
}
