//! The stages of a decision.

use std::collections::HashMap;

use crate::{
    Result,
    annotators::Annotators,
    body::Body,
    documents::{Bundle, Effect, Finding},
    effects,
    rules::{Rules, Ruling},
    wire::{self, Decision},
};

pub struct Policy {
    annotators: Annotators,
    rules: Rules,
    effects: HashMap<String, Effect>,
    findings: HashMap<String, Finding>,
}

impl Policy {
    pub fn new(bundle: Bundle) -> Result<Self> {
        Ok(Self {
            annotators: Annotators::new(bundle.annotations)?,
            rules: Rules::new(bundle.rules)?,
            effects: bundle.effects,
            findings: bundle.findings,
        })
    }

    /// Returns the tool that the request calls, if any, and the answer.
    pub fn decide(&self, request: &wire::HttpRequestEvaluation) -> Result<(Option<String>, wire::HttpRequestResult)> {
        let target = request.target.as_ref().ok_or("the request has no target")?;
        let body = Body::read(request)?;
        let annotations = self.annotators.annotate(&body);
        let mut result = wire::HttpRequestResult::default();
        let fired = match self.rules.judge(target, body.call.as_ref(), &annotations)? {
            Ruling::Allow(permits) => {
                result.set_decision(Decision::Allow);
                permits
            }
            Ruling::Deny(reason, forbids) => {
                result.set_decision(Decision::Deny);
                (result.reason, result.reason_code) = (reason, "policy_denied".into());
                forbids
            }
        };

        let queue: Vec<_> = fired.iter().filter_map(|s| Some(&self.effects[s.effect.as_ref()?])).collect();
        if let Some(rewritten) = effects::rewrite(&queue, &body, &self.annotators)? {
            (result.body, result.has_body) = (rewritten.into(), true);
        }
        result.header_mutations = effects::header_mutations(&queue, result.has_body && body.was_compressed);
        let of_effects = queue.iter().filter_map(|effect| effect.finding.as_ref());
        let of_statements = fired.iter().filter_map(|s| Some(&self.findings[s.finding.as_ref()?]));
        result.findings =
            of_effects.chain(of_statements).map(|f| effects::finding(f, &annotations)).collect::<Result<_>>()?;
        Ok((body.call.map(|call| call.name), result))
    }
}
