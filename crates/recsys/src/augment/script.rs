//! One item's dialogue: from a template, or from a language model's reply.

use std::sync::LazyLock;

use regex::{NoExpand, Regex, RegexBuilder};
use xxhash_rust::xxh3::xxh3_64;

use super::dialogue::{Dialogue, Message, Role};
use crate::Item;

/// `{title}` stands for the item.
pub const DEFAULT_PROMPT: &str = "Write a short, natural chat of 4 to 8 messages between a seeker, who wants a \
    recommendation, and a recommender. The seeker says what they are in the mood for, in a way that fits \"{title}\", \
    without naming it. The recommender ends by recommending \"{title}\", with the title spelled exactly so. Name no \
    other title. Put each message on its own line, starting with \"Seeker:\" or \"Recommender:\", and write \
    nothing else.";

const TEMPLATE: [&[&str]; 4] = [
    &[
        "Hi! Could you recommend something?",
        "Hello, I'm looking for something new.",
        "I've run out of ideas. Any suggestions?",
        "Hey, can you help me pick something for tonight?",
    ],
    &["Sure. What are you in the mood for?", "Of course! What do you usually like?", "Happy to. Any preferences?"],
    &[
        "Anything that I might not have come across yet.",
        "I'm open to most things, so surprise me.",
        "Something that you think deserves more attention.",
    ],
    &[
        "Then you should try {}.",
        "I think you would enjoy {}.",
        "How about {}? It is worth your time.",
        "I recommend {}.",
    ],
];

static SPEAKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^[\s*_#>\d.)-]*(?:(?<seeker>seeker|user)|recommender|assistant|agent|system)[*_\s]*[:：][*_\s]*")
        .expect("the pattern is valid")
});
static YEAR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\s*\(\d{4}\)$").expect("the pattern is valid"));

pub fn title_of(item: &Item) -> String {
    item.title.as_deref().unwrap_or(&item.id).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The same item always gets the same dialogue.
pub fn from_template(item: &Item) -> Dialogue {
    let choices = xxh3_64(item.id.as_bytes()).to_le_bytes();
    let lines = TEMPLATE.iter().zip(choices).map(|(lines, choice)| lines[usize::from(choice) % lines.len()]);
    let roles = [Role::Seeker, Role::Recommender].into_iter().cycle();
    about(item, roles.zip(lines.map(|line| line.replace("{}", &format!("@{}", item.id)))))
}

/// Checks a reply, and puts `@id` for the title.
pub fn from_reply(item: &Item, reply: &str) -> Result<Dialogue, String> {
    let reply = reply.rsplit("</think>").next().unwrap_or(reply);
    let mut turns: Vec<(Role, String)> = Vec::new();
    // A line with no speaker goes on with the message above it. After a gap it is the model's own remark.
    let mut continues = false;
    for line in reply.lines().map(str::trim) {
        match (SPEAKER.captures(line), turns.last_mut()) {
            (Some(speaker), _) => {
                let role = if speaker.name("seeker").is_some() { Role::Seeker } else { Role::Recommender };
                turns.push((role, line[speaker[0].len()..].to_owned()));
                continues = true;
            }
            (None, Some((_, text))) if continues && line.contains(char::is_alphanumeric) => {
                *text = format!("{text} {line}")
            }
            _ => continues = false,
        }
    }
    let (title, mention) = (title_pattern(&title_of(item))?, format!("@{}", item.id));
    let mut turns = turns.into_iter().map(|(role, text)| (role, text.trim().to_owned())).collect::<Vec<_>>();
    turns.iter_mut().for_each(|(_, text)| *text = title.replace_all(text, NoExpand(&mention)).into_owned());
    let dialogue = about(item, turns.into_iter().filter(|(_, text)| !text.is_empty()));
    let first_mention = dialogue.messages.iter().position(|message| !message.items.is_empty());
    match first_mention {
        _ if !dialogue.messages.iter().any(|message| message.role == Role::Seeker) => {
            Err("the reply is not a dialogue with lines that start with Seeker: and Recommender:".into())
        }
        Some(at) if at > 0 && dialogue.messages[at].role == Role::Recommender => Ok(dialogue),
        Some(_) => Err("the item is named before it is recommended".into()),
        None => Err("the recommender does not name the item".into()),
    }
}

/// The title with or without its year, and with any quotes or emphasis around it.
fn title_pattern(title: &str) -> Result<Regex, String> {
    let name = Some(YEAR.replace(title, "")).filter(|name| !name.is_empty()).unwrap_or(title.into());
    let is_spaced = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
    let boundary = |is_needed| if is_needed { r"\b" } else { "" };
    let (start, end) = (boundary(name.starts_with(is_spaced)), boundary(name.ends_with(is_spaced)));
    let words = format!("{start}{}{end}", regex::escape(&name).replace('\'', "['’]"));
    let (year, marks) = (r"\s*\(\d{4}\)", r#"["“”«»《》*_]+"#);
    let mut forms = vec![format!("{marks}{words}({year})?[.,!]?{marks}({year})?"), format!("{words}{year}")];
    // `It` or `Up` on its own is more likely a word than the title.
    if name.contains(' ') || name.len() > 4 {
        forms.push(if name.contains(' ') { words } else { format!("(?-i:{words})") });
    }
    RegexBuilder::new(&forms.join("|")).case_insensitive(true).build().map_err(|cause| cause.to_string())
}

fn about(item: &Item, turns: impl Iterator<Item = (Role, String)>) -> Dialogue {
    let mention = format!("@{}", item.id);
    let message = |(role, text): (Role, String)| Message {
        role,
        items: vec![item.id.clone(); text.matches(&mention).count()],
        text,
    };
    Dialogue { messages: turns.map(message).collect(), titles: [(item.id.clone(), title_of(item))].into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(title: &str, reply: &str) -> Result<Vec<String>, String> {
        let item = Item { id: "7".into(), count: 1.0, title: Some(title.into()) };
        Ok(from_reply(&item, reply)?.messages.into_iter().map(|message| message.text).collect())
    }

    #[test]
    fn a_reply_is_cut_into_messages_with_ids_for_titles() {
        let reply =
            "Here you go:\n\n**Seeker:** Any comedies?\n2. Recommender: Try *Easy A* (2010).\nIt's witty.\n\nEnjoy!";
        assert_eq!(texts("Easy A  (2010)", reply).unwrap(), ["Any comedies?", "Try @7. It's witty."]);
    }

    #[test]
    fn a_title_that_is_a_common_word_counts_only_when_marked() {
        let reply = "Seeker: It should scare me.\nRecommender: Watch \"It\". It is long.";
        assert_eq!(texts("It (2017)", reply).unwrap(), ["It should scare me.", "Watch @7. It is long."]);
    }

    #[test]
    fn a_reply_that_does_not_recommend_the_item_is_refused() {
        for reply in
            ["I can't help with Easy A.", "Seeker: Hi\nRecommender: Try Up.", "Seeker: Easy A?\nRecommender: Easy A!"]
        {
            assert!(texts("Easy A", reply).is_err(), "{reply}");
        }
    }
}
