//! Reads the assignments of an MMDetection config as data. Nothing in it is run.
//!
//! The text is either one resolved config, or the files that it inherits from, one after another. So a
//! second dictionary of one name is merged into the first, as inheritance does.

use serde_json::{Map, Value};

/// Stands for whatever is not plain data, such as a sum or a call. No setting accepts it.
const EXPRESSION: &str = "(an expression)";
const DEEPEST: usize = 32;
/// Variables that name each other can double a value with each line, so their copies are rationed.
const MOST_COPIED_BYTES: usize = 1 << 20;

/// The variables that `text` assigns at the start of a line.
pub(super) fn assignments(text: &str) -> Map<String, Value> {
    let mut reader = Reader { rest: text, variables: Map::new(), copied_bytes: 0 };
    while !reader.rest.is_empty() {
        if let Some(name) = reader.keyword() {
            let value = reader.expression(0);
            merge(reader.variables.entry(name).or_insert(Value::Null), value);
        }
        reader.rest = reader.rest.split_once('\n').map_or("", |(_, rest)| rest);
    }
    reader.variables
}

fn merge(old: &mut Value, new: Value) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) if new.get("_delete_") != Some(&Value::Bool(true)) => {
            new.into_iter().for_each(|(key, value)| merge(old.entry(key).or_insert(Value::Null), value));
        }
        (old, new) => *old = new,
    }
}

struct Reader<'a> {
    rest: &'a str,
    variables: Map<String, Value>,
    copied_bytes: usize,
}

impl<'a> Reader<'a> {
    /// Reads up to the comma, bracket or line's end that ends an expression.
    fn expression(&mut self, depth: usize) -> Value {
        let mut terms = Vec::new();
        loop {
            self.skip_blanks(depth);
            if self.rest.is_empty() || self.rest.starts_with([',', ':', ')', ']', '}', '\n']) {
                return <[Value; 1]>::try_from(terms).map_or(EXPRESSION.into(), |[term]| term);
            }
            terms.push(self.term(depth).unwrap_or(EXPRESSION.into()));
        }
    }

    /// Always reads at least one character.
    fn term(&mut self, depth: usize) -> Option<Value> {
        if depth < DEEPEST {
            if self.eat("dict(") || self.eat("{") {
                return self.dictionary(depth + 1);
            }
            let round = self.eat("(");
            if round || self.eat("[") {
                return Some(self.sequence(round, depth + 1));
            }
        }
        let word = self.word();
        if !word.is_empty() {
            return self.meaning(word, depth);
        }
        let mut characters = self.rest.chars();
        let quote = characters.next();
        self.rest = characters.as_str();
        self.string(quote.filter(|quote| matches!(quote, '\'' | '"'))?)
    }

    fn meaning(&mut self, word: &str, depth: usize) -> Option<Value> {
        match (word, word.parse::<f64>()) {
            ("None", _) => Some(Value::Null),
            ("True" | "False", _) => Some((word == "True").into()),
            // So that 1.0 and 1 are the same.
            (_, Ok(number)) if number.fract() == 0.0 => Some((number as i64).into()),
            (_, Ok(number)) => Some(number.into()),
            _ => {
                let value = self.variables.get(word).filter(|_| self.copied_bytes < MOST_COPIED_BYTES)?;
                self.copied_bytes += value.to_string().len();
                (depth + nesting(value) <= DEEPEST).then(|| value.clone())
            }
        }
    }

    /// Escapes stay as they are written.
    fn string(&mut self, quote: char) -> Option<Value> {
        let mut escaped = false;
        let (text, rest) = self.rest.split_at(self.rest.find(|character| {
            let ends = character == '\n' || (character == quote && !escaped);
            escaped = character == '\\' && !escaped;
            ends
        })?);
        self.rest = rest.strip_prefix(quote)?;
        Some(text.into())
    }

    fn sequence(&mut self, round: bool, depth: usize) -> Value {
        let (mut items, mut has_comma) = (Vec::new(), false);
        while !self.closes(depth) {
            items.push(self.expression(depth));
            has_comma |= self.eat(",") || self.eat(":");
        }
        if round && !has_comma && items.len() == 1 { items.remove(0) } else { items.into() }
    }

    fn dictionary(&mut self, depth: usize) -> Option<Value> {
        let (mut entries, mut plain) = (Map::new(), true);
        while !self.closes(depth) {
            if let Some(key) = self.keyword() {
                entries.insert(key.into(), self.expression(depth));
            } else {
                self.eat("**");
                match (self.expression(depth), self.eat(":")) {
                    (Value::Object(more), false) => entries.extend(more),
                    (Value::String(key), true) => drop(entries.insert(key, self.expression(depth))),
                    _ => plain = false,
                }
            }
            self.eat(",");
        }
        plain.then_some(entries.into())
    }

    /// Reads `name =`, if that comes next.
    fn keyword(&mut self) -> Option<&'a str> {
        let (start, name) = (self.rest, self.word());
        let value = self.rest.trim_start_matches(' ').strip_prefix('=').filter(|_| !name.is_empty());
        self.rest = value.unwrap_or(start);
        value.map(|_| name)
    }

    /// A name or a number.
    fn word(&mut self) -> &'a str {
        let end = self.rest.find(|character: char| !character.is_ascii_alphanumeric() && !"_.-+".contains(character));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    fn closes(&mut self, depth: usize) -> bool {
        self.skip_blanks(depth);
        self.rest.is_empty() || self.eat(")") || self.eat("]") || self.eat("}")
    }

    /// Comments are blanks too, and so is a line's end inside brackets.
    fn skip_blanks(&mut self, depth: usize) {
        loop {
            self.rest =
                self.rest.trim_start_matches(|blank: char| blank.is_whitespace() && (depth > 0 || blank != '\n'));
            if !self.rest.starts_with('#') {
                return;
            }
            self.rest = self.rest.trim_start_matches(|character| character != '\n');
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}

fn nesting(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(nesting).max().unwrap_or(0),
        Value::Object(entries) => 1 + entries.values().map(nesting).max().unwrap_or(0),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use serde_json::json;

    use super::*;

    const INHERITED: &str = r#"/configs/_base_/model.py
norm = dict(mean=[1.0, .5, -2e-1], to_rgb=True)  # it's a comment
model = dict(
    backbone=dict(style='pytorch', out_indices=(3, )),
    # and so is this (
    neck=dict(kind="FPN", levels=(5)),
    loss=dict(beta=1.0 / 9.0, path=root + 'a,b)', table=dict({'x': None})))
steps = [dict(kind='Normalize', **norm), norm['mean'], f(1, 2)]

/configs/child.py
model = dict(backbone=dict(style='caffe'), neck=dict(_delete_=True, kind='None'))
"#;

    #[test]
    fn later_files_are_merged_into_earlier_ones() {
        let read = assignments(INHERITED);
        let model = json!({
            "backbone": {"style": "caffe", "out_indices": [3]},
            "neck": {"_delete_": true, "kind": "None"},
            "loss": {"beta": EXPRESSION, "path": EXPRESSION, "table": {"x": null}},
        });
        assert_eq!(read["model"], model);
        let normalize = json!({"kind": "Normalize", "mean": [1, 0.5, -0.2], "to_rgb": true});
        assert_eq!(read["steps"], json!([normalize, EXPRESSION, EXPRESSION]));
    }

    #[test]
    fn any_text_is_read_to_its_end() {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let pieces = ["(", ")", "[", "]", "{", "}", ":", ",", "=", "'", "\\", "#", "\n", "**", "é", "dict(", "norm"];
        for _ in 0..3000 {
            let mut text = INHERITED[..random.random_range(0..INHERITED.len())].to_owned();
            for _ in 0..random.random_range(0..20) {
                let place = random.random_range(0..=text.len());
                if text.is_char_boundary(place) {
                    text.insert_str(place, pieces[random.random_range(0..pieces.len())]);
                }
            }
            assignments(&text);
        }
    }

    #[test]
    fn depth_and_size_are_bounded() {
        let nested = format!("a = {}", "[".repeat(100_000));
        for text in [nested, "a = [a]\n".repeat(10_000), "a = [a, a, a, a]\n".repeat(100)] {
            let read = &assignments(&text)["a"];
            assert!(nesting(read) <= DEEPEST && read.to_string().len() < 4 * MOST_COPIED_BYTES);
        }
    }
}
