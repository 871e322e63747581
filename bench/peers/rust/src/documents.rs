//! The documents of a bundle, as they are written.

use std::{collections::HashMap, fs, path::Path};

use serde::Deserialize;
use serde_json::Value;

use crate::Result;

#[derive(Default)]
pub struct Bundle {
    pub rules: Vec<(String, Rule)>,
    pub annotations: Vec<Annotation>,
    pub effects: HashMap<String, Effect>,
    pub findings: HashMap<String, Finding>,
}

#[derive(Deserialize)]
struct Document {
    metadata: Metadata,
    #[serde(flatten)]
    spec: Spec,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Deserialize)]
#[serde(tag = "kind", content = "spec")]
enum Spec {
    #[serde(rename = "PolicyRule")]
    Rule(Rule),
    #[serde(rename = "PolicyAnnotator")]
    Annotator { annotations: Vec<Annotation> },
    #[serde(rename = "PolicyEffect")]
    Effect(Effect),
    #[serde(rename = "PolicyFinding")]
    Finding(Finding),
}

#[derive(Deserialize)]
pub struct Rule {
    pub role: String,
    pub definition: String,
    pub data: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Annotation {
    pub name: String,
    pub output: Output,
    pub rules: Vec<AnnotationRule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Output {
    Bool,
    String,
}

#[derive(Deserialize)]
pub struct AnnotationRule {
    pub field: String,
    pub pattern: String,
    #[serde(default)]
    pub value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Effect {
    pub body: BodyEdits,
    pub headers: Vec<HeaderEdit>,
    pub finding: Option<Finding>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BodyEdits {
    pub patches: json_patch::Patch,
    pub redact: Vec<Redaction>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Redaction {
    pub annotation: String,
    pub with: String,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum HeaderEdit {
    Set { name: String, value: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub r#type: String,
    pub severity: String,
    pub label_source: String,
}

/// Reads the files of a directory in path order.
pub fn read(dir: &Path) -> Result<Bundle> {
    let mut paths = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut bundle = Bundle::default();
    for path in paths {
        for text in serde_norway::Deserializer::from_str(&fs::read_to_string(path)?) {
            let Document { metadata: Metadata { name }, spec } = Document::deserialize(text)?;
            match spec {
                Spec::Rule(rule) => bundle.rules.push((name, rule)),
                Spec::Annotator { annotations } => bundle.annotations.extend(annotations),
                Spec::Effect(effect) => bundle.effects.extend([(name, effect)]),
                Spec::Finding(finding) => bundle.findings.extend([(name, finding)]),
            }
        }
    }
    Ok(bundle)
}
