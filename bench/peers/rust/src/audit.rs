//! One line for each decision, handed to the kernel before the answer leaves.

use std::{fs::File, io::Write, path::Path, time::SystemTime};

use serde::Serialize;
use uuid::Uuid;

use crate::{Result, wire};

pub struct Log(File);

#[derive(Serialize)]
struct Record<'a> {
    schema_version: &'a str,
    event_id: String,
    timestamp: String,
    event_type: &'a str,
    correlation_id: &'a str,
    session_id: &'a str,
    resource: Resource<'a>,
    verb: String,
    decision: &'a str,
    decision_id: String,
    reason_code: &'a str,
    reason: &'a str,
    findings: Vec<[&'a str; 2]>,
}

#[derive(Serialize)]
struct Resource<'a> {
    r#type: &'a str,
    id: &'a str,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(File::options().create(true).append(true).open(path)?))
    }

    pub fn record(
        &self,
        request: &wire::HttpRequestEvaluation,
        tool: Option<&str>,
        result: &wire::HttpRequestResult,
    ) -> Result<()> {
        let (Some(context), Some(target)) = (&request.context, &request.target) else {
            return Err("the request has no context or target".into());
        };
        let record = Record {
            schema_version: "apf.audit.event.v1",
            event_id: format!("evt_{}", Uuid::new_v4().simple()),
            timestamp: humantime::format_rfc3339_micros(SystemTime::now()).to_string(),
            event_type: "authorization",
            correlation_id: &context.request_id,
            session_id: &context.sandbox_id,
            resource: Resource { r#type: "openshell.egress", id: &target.host },
            verb: tool.map_or_else(|| format!("http.{}", target.method.to_lowercase()), |tool| format!("tool.{tool}")),
            decision: if result.decision() == wire::Decision::Allow { "allow" } else { "deny" },
            decision_id: format!("dec_{}", Uuid::new_v4().simple()),
            reason_code: &result.reason_code,
            reason: &result.reason,
            findings: result.findings.iter().map(|f| [f.r#type.as_str(), &f.label]).collect(),
        };
        let mut line = Vec::with_capacity(1024);
        serde_json::to_writer(&mut line, &record)?;
        line.push(b'\n');
        Ok((&self.0).write_all(&line)?)
    }
}
