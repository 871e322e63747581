//! Cedar rules, each a policy set of its own, taken in bundle order.

use std::collections::HashMap;

use cedar_policy::{
    AuthorizationError, Authorizer, Context, Entities, EntityId, EntityTypeName, EntityUid, PolicyId, PolicySet,
    Request, RestrictedExpression as Expression,
};
use serde_json::{Map, Value};

use crate::{Result, body::Call, documents, wire};

pub struct Rules {
    rules: Vec<Rule>,
    authorizer: Authorizer,
    entities: Entities,
    principal: EntityUid,
    action_type: EntityTypeName,
    tool_type: EntityTypeName,
}

struct Rule {
    name: String,
    grants: bool,
    set: PolicySet,
    statements: HashMap<PolicyId, Statement>,
    data: Option<Expression>,
}

pub struct Statement {
    place: usize,
    label: String,
    forbids: bool,
    pub effect: Option<String>,
    pub finding: Option<String>,
}

/// What the rules say, with the statements that said it.
pub enum Ruling<'a> {
    Allow(Vec<&'a Statement>),
    Deny(String, Vec<&'a Statement>),
}

type Attributes = Vec<(String, Expression)>;

impl Rules {
    pub fn new(written: Vec<(String, documents::Rule)>) -> Result<Self> {
        Ok(Self {
            rules: written.into_iter().map(|(name, rule)| Rule::new(name, &rule)).collect::<Result<_>>()?,
            authorizer: Authorizer::new(),
            entities: Entities::empty(),
            principal: r#"APF::User::"""#.parse()?,
            action_type: "APF::Action".parse()?,
            tool_type: "APF::Tool".parse()?,
        })
    }

    pub fn judge(
        &self,
        target: &wire::HttpRequestTarget,
        call: Option<&Call>,
        annotations: &Map<String, Value>,
    ) -> Result<Ruling<'_>> {
        let tool = call.map(|call| call.name.as_str());
        let attributes = attributes(target, call, annotations)?;
        // Only a rule with data of its own needs a context of its own.
        let shared = self.request(tool, attributes.iter().cloned())?;
        let mut permits = Vec::new();
        let mut granted = false;
        for rule in &self.rules {
            let request = match &rule.data {
                Some(data) => &self.request(tool, attributes.iter().cloned().chain([("data".into(), data.clone())]))?,
                None => &shared,
            };
            match rule.judge(&self.authorizer, request, &self.entities) {
                Ruling::Allow(fired) => {
                    granted |= rule.grants && !fired.is_empty();
                    permits.extend(fired);
                }
                denial @ Ruling::Deny(..) => return Ok(denial),
            }
        }
        Ok(match tool {
            Some(tool) if !granted => Ruling::Deny(self.why_ungranted(tool), Vec::new()),
            _ => Ruling::Allow(permits),
        })
    }

    fn request(&self, tool: Option<&str>, attributes: impl Iterator<Item = (String, Expression)>) -> Result<Request> {
        let entity = |kind: &EntityTypeName, id| EntityUid::from_type_name_and_id(kind.clone(), EntityId::new(id));
        let action = entity(&self.action_type, tool.unwrap_or("invoke"));
        let resource = entity(&self.tool_type, tool.unwrap_or("__none__"));
        Ok(Request::new(self.principal.clone(), action, resource, Context::from_pairs(attributes)?, None)?)
    }

    fn why_ungranted(&self, tool: &str) -> String {
        match self.rules.iter().find(|rule| rule.grants && rule.name.contains(tool)) {
            Some(rule) => format!("{}: conditions not met for {tool}", rule.name),
            None => format!("no grant for {tool}"),
        }
    }
}

impl Rule {
    fn new(name: String, written: &documents::Rule) -> Result<Self> {
        let set: PolicySet = written.definition.parse()?;
        let mut statements = HashMap::new();
        for policy in set.policies() {
            let id: &str = policy.id().as_ref();
            let statement = Statement {
                place: id.trim_start_matches("policy").parse()?,
                label: format!("{name}/{}", policy.annotation("id").unwrap_or(id)),
                forbids: policy.effect() == cedar_policy::Effect::Forbid,
                effect: policy.annotation("apf_effect").map(str::to_owned),
                finding: policy.annotation("apf_finding").map(str::to_owned),
            };
            statements.insert(policy.id().clone(), statement);
        }
        let data = written.data.as_ref().map(expression).transpose()?;
        Ok(Self { name, grants: written.role != "control", set, statements, data })
    }

    fn judge(&self, authorizer: &Authorizer, request: &Request, entities: &Entities) -> Ruling<'_> {
        let response = authorizer.is_authorized(request, &self.set, entities);
        let mut fired: Vec<_> = response.diagnostics().reason().map(|id| &self.statements[id]).collect();
        fired.sort_by_key(|statement| statement.place);
        if let Some(first) = fired.first().filter(|statement| statement.forbids) {
            return Ruling::Deny(first.label.clone(), fired);
        }
        let mut erred = response.diagnostics().errors().map(|error| {
            let AuthorizationError::PolicyEvaluationError(error) = error;
            &self.statements[error.policy_id()]
        });
        match erred.find(|statement| statement.forbids) {
            Some(forbid) => Ruling::Deny(format!("{}: evaluation error", forbid.label), Vec::new()),
            None => Ruling::Allow(fired),
        }
    }
}

/// Builds the context. It leaves out what no workload reads, such as `body_text`.
fn attributes(
    target: &wire::HttpRequestTarget,
    call: Option<&Call>,
    annotations: &Map<String, Value>,
) -> Result<Attributes> {
    let string = |text: &str| Expression::new_string(text.to_owned());
    let request = [("query".into(), string(&target.query)), ("port".into(), Expression::new_long(target.port.into()))];
    Ok(vec![
        ("target_host".into(), string(&target.host)),
        ("target_method".into(), string(&target.method)),
        ("target_path".into(), string(&target.path)),
        ("request".into(), Expression::new_record(request)?),
        ("annotations".into(), Expression::new_record(members(annotations)?)?),
        ("args".into(), Expression::new_record(call.map(arguments).transpose()?.unwrap_or_default())?),
    ])
}

fn arguments(call: &Call) -> Result<Attributes> {
    let mut attributes = members(&call.arguments)?;
    for (name, text) in call.arguments.iter().filter_map(|(name, value)| Some((name, value.as_str()?))) {
        attributes.push((format!("{name}_len"), Expression::new_long(text.chars().count().try_into()?)));
        if let Ok(number) = text.trim().parse() {
            attributes.push((format!("{name}_num"), Expression::new_long(number)));
        }
    }
    Ok(attributes)
}

fn members(object: &Map<String, Value>) -> Result<Attributes> {
    object.iter().map(|(name, value)| Ok((name.clone(), expression(value)?))).collect()
}

fn expression(value: &Value) -> Result<Expression> {
    Ok(match value {
        Value::Bool(truth) => Expression::new_bool(*truth),
        Value::String(text) => Expression::new_string(text.clone()),
        Value::Array(items) => Expression::new_set(items.iter().map(expression).collect::<Result<Vec<_>>>()?),
        Value::Object(object) => Expression::new_record(members(object)?)?,
        _ => Expression::new_long(value.as_i64().ok_or("a null or fraction has no Cedar value")?),
    })
}
