//! What permits do to an allowed request.

use regex::bytes::NoExpand;
use serde_json::{Map, Value};

use crate::{
    Result,
    annotators::Annotators,
    body::{Body, CONTENT_ENCODING},
    documents::{Effect, Finding, HeaderEdit},
    wire::{self, header_mutation::Operation},
};

/// Returns the body after all patches and then all redactions, if there are any.
pub fn rewrite(effects: &[&Effect], body: &Body, annotators: &Annotators) -> Result<Option<Vec<u8>>> {
    let mut rewritten: Option<Vec<u8>> = None;
    for patches in effects.iter().map(|effect| &effect.body.patches).filter(|patches| !patches.is_empty()) {
        let mut document = serde_json::from_slice(rewritten.as_deref().unwrap_or(&body.text))?;
        json_patch::patch_unsafe(&mut document, patches)?;
        rewritten = Some(serde_json::to_vec(&document)?);
    }
    for redaction in effects.iter().flat_map(|effect| &effect.body.redact) {
        let text = rewritten.as_deref().unwrap_or(&body.text);
        let redacted = annotators.spans(&redaction.annotation)?.replace_all(text, NoExpand(redaction.with.as_bytes()));
        rewritten = Some(redacted.into_owned());
    }
    Ok(rewritten)
}

pub fn header_mutations(effects: &[&Effect], drop_encoding: bool) -> Vec<wire::HeaderMutation> {
    let writes = effects.iter().flat_map(|effect| &effect.headers).map(|HeaderEdit::Set { name, value }| {
        let on_existing = wire::ExistingHeaderAction::Overwrite.into();
        Operation::Write(wire::WriteHeader { name: name.clone(), value: value.clone(), on_existing })
    });
    let removal = drop_encoding.then(|| Operation::Remove(wire::RemoveHeader { name: CONTENT_ENCODING.into() }));
    writes.chain(removal).map(|operation| wire::HeaderMutation { operation: Some(operation) }).collect()
}

pub fn finding(finding: &Finding, annotations: &Map<String, Value>) -> Result<wire::Finding> {
    let source = finding.label_source.trim_start_matches("context.annotations.");
    let label = annotations.get(source).and_then(Value::as_str).ok_or("a finding's label is absent")?;
    Ok(wire::Finding {
        r#type: finding.r#type.clone(),
        label: label.to_owned(),
        count: 1,
        severity: finding.severity.clone(),
        ..Default::default()
    })
}
