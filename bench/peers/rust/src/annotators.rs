//! Detectors, and the annotations that they give a request.

use std::collections::HashMap;

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use serde_json::{Map, Value};

use crate::{
    Result,
    body::Body,
    documents::{Annotation, Output},
};

/// Room for the lazy DFA, so that it need not start afresh within a body.
const DFA_CACHE_BYTES: usize = 64 << 20;

/// A bundle's annotations, with each distinct pattern compiled once.
///
/// Patterns are compiled for ASCII. That gives the same answers on the
/// workloads, and a Unicode `\b` would drive the regex crate to its slowest
/// engine on any other text.
pub struct Annotators {
    /// Each annotation, and the place of each of its rules' patterns.
    annotations: Vec<(Annotation, Vec<usize>)>,
    /// Whether any pattern matches. Most bodies match none, and one alternation
    /// shows that sooner than the set does, or each pattern in turn.
    any: Regex,
    set: RegexSet,
    /// One alternation for each annotation, to find the spans to redact.
    spans: HashMap<String, Regex>,
}

impl Annotators {
    pub fn new(written: Vec<Annotation>) -> Result<Self> {
        let mut patterns: Vec<String> = Vec::new();
        let mut annotations = Vec::new();
        let mut spans = HashMap::new();
        for annotation in written {
            if annotation.rules.iter().any(|rule| rule.field != "body_text") {
                return Err(format!("{}: only body_text can be searched", annotation.name).into());
            }
            let own: Vec<_> = annotation.rules.iter().map(|rule| rule.pattern.clone()).collect();
            let places = own.iter().map(|pattern| intern(&mut patterns, pattern)).collect();
            spans.insert(annotation.name.clone(), alternation(&own)?);
            annotations.push((annotation, places));
        }
        let set = RegexSetBuilder::new(&patterns).unicode(false).dfa_size_limit(DFA_CACHE_BYTES).build()?;
        Ok(Self { annotations, any: alternation(&patterns)?, set, spans })
    }

    /// Computes every annotation. A pattern may match the text as sent, or with
    /// its escapes resolved.
    pub fn annotate(&self, body: &Body) -> Map<String, Value> {
        let mut matched = vec![false; self.set.len()];
        self.search(&body.text, &mut matched);
        if let Some(resolved) = body.resolved() {
            self.search(&resolved, &mut matched);
        }
        let mut values = Map::new();
        for (annotation, places) in &self.annotations {
            let first = places.iter().position(|&place| matched[place]);
            let value = match annotation.output {
                Output::Bool => Some(first.is_some().into()),
                Output::String => first.map(|rule| annotation.rules[rule].value.as_str().into()),
            };
            values.extend(value.map(|value| (annotation.name.clone(), value)));
        }
        values
    }

    fn search(&self, text: &[u8], matched: &mut [bool]) {
        if self.any.is_match(text) {
            for place in self.set.matches(text) {
                matched[place] = true;
            }
        }
    }

    /// Returns a pattern that matches what any of an annotation's patterns do.
    pub fn spans(&self, annotation: &str) -> Result<&Regex> {
        self.spans.get(annotation).ok_or_else(|| format!("no annotation {annotation}").into())
    }
}

fn intern(patterns: &mut Vec<String>, pattern: &str) -> usize {
    patterns.iter().position(|known| known == pattern).unwrap_or_else(|| {
        patterns.push(pattern.to_owned());
        patterns.len() - 1
    })
}

fn alternation(patterns: &[String]) -> Result<Regex> {
    let any = format!("(?:{})", patterns.join(")|(?:"));
    Ok(RegexBuilder::new(&any).unicode(false).dfa_size_limit(DFA_CACHE_BYTES).build()?)
}
