package workload

import "fmt"

// hostRuleEvery is how often a rule governs a host rather than tools.
const hostRuleEvery = 5

// newPolicy makes the content rule, then tool and host rules until there are
// enough statements. The smallest policy still has one rule of each kind, so
// that every size can give every answer.
func newPolicy(spec Spec) Policy {
	d := newDice(spec.Seed, policyStream)
	policy := Policy{
		Secrets:  secretDetectors(spec.Detectors - len(personalDetectors)),
		Personal: personalDetectors,
		Rules:    []Rule{contentRule()},
	}
	for left := spec.Statements - len(policy.Rules[0].Statements); left > 0; {
		newRule, serial := toolRule, len(policy.Rules)
		if serial%hostRuleEvery == 2 {
			newRule = hostRule
		}
		rule := newRule(d, serial)
		rule.Statements = rule.Statements[:min(left, len(rule.Statements))]
		left -= len(rule.Statements)
		policy.Rules = append(policy.Rules, rule)
	}
	return policy
}

var hasPersonal = Test{Field: personalField, Op: IsTrue, holds: "true"}

func contentRule() Rule {
	return Rule{Name: "content", Control: true, Statements: []Statement{
		{ID: "no-secrets", Forbid: true, ReportsSecret: true, Tests: []Test{{Field: secretField, Op: IsTrue}}},
		{ID: "hide-personal", Effect: Redact, Tests: []Test{hasPersonal}},
	}}
}

// The places of a tool rule's statements.
const (
	readGrant = iota
	writeGrant
	writeForbid
	limitCap
	readForbid
	toolRuleLength
)

func toolRule(d dice, serial int) Rule {
	// A serial of fixed width keeps one tool's name out of another's rule name.
	prefix := fmt.Sprintf("%s%05d_", d.fill("$n"), serial)
	tools := toolNames{get: prefix + "get", list: prefix + "list", write: prefix + d.pick("create", "update", "send")}
	reads, writes := []string{tools.get, tools.list}, []string{tools.write}
	return Rule{Name: tools.write + "-access", tools: tools, Statements: []Statement{
		readGrant:   {ID: "read", Tools: reads},
		writeGrant:  {ID: "write", Tools: writes, Tests: d.sample(2, grantTests(d))},
		writeForbid: {ID: "risky-write", Forbid: true, Tools: writes, Tests: d.sample(1, riskyWriteTests)},
		limitCap:    {ID: "long-list", Effect: CapLimit, Tools: []string{tools.list}, Tests: []Test{longList}},
		readForbid:  {ID: "risky-read", Forbid: true, Tools: reads[:1+d.IntN(2)], Tests: d.pick(riskyReadTests...)},
	}}
}

func grantTests(d dice) []Test {
	queues, folder := d.sample(1+d.IntN(4), nouns), d.fill("/work/$n/")
	return []Test{
		{Field: "args.queue", Op: OneOf, Values: queues, holds: d.pick(queues...), fails: "team-$p"},
		{Field: "args.path", Op: HasPrefix, Values: []string{folder}, holds: folder + "$v.go", fails: "/etc/$n"},
		{Field: "args.file", Op: HasSuffix, Values: []string{".md"}, holds: "$n-$d2.md", fails: "$n.sh"},
		{Field: "args.title_len", Op: AtMost, Limit: 24 + d.IntN(8), holds: "$v $n №$d2", fails: "$v $n $h32"},
		{Field: "args.amount_num", Op: AtMost, Limit: 1000 + d.IntN(8000), holds: "1$d2", fails: "9$d4"},
		{Field: "args.priority", Op: AtMost, Limit: 2 + d.IntN(3), holds: "2", fails: "1$d"},
	}
}

var riskyWriteTests = []Test{
	{Field: "args.force", Op: IsTrue, Optional: true, holds: "true", fails: "false"},
	{Field: "args.stage", Op: OneOf, Values: []string{"prod", "live"}, holds: "prod", fails: "test"},
	{Field: "args.branch", Op: HasPrefix, Values: []string{"agent/"}, Negated: true, holds: "main", fails: "agent/$v-$n"},
	{Field: "args.copies", Op: AtMost, Limit: 20, Negated: true, Optional: true, holds: "5$d", fails: "1$d"},
	{Field: "args.region", Op: OneOf, Values: []string{"eu", "uk", "ch"}, Negated: true, holds: "us", fails: "eu"},
}

var (
	keyFile    = Test{Field: "args.name", Op: HasSuffix, Values: []string{".pem"}, holds: "$n.pem", fails: "$n.txt"}
	everyScope = Test{Field: "args.scope", Op: OneOf, Values: []string{"all"}, Optional: true, holds: "all", fails: "mine"}
)

var riskyReadTests = [][]Test{
	{keyFile},
	{everyScope},
	{hasPersonal, {Field: "args.share", Op: IsTrue, holds: "true", fails: "false"}},
	{{Field: queryField, Op: HasPrefix, Values: []string{"as_user="}, holds: "as_user=$p"}},
}

var longList = Test{
	Field: "args.limit", Op: AtMost, Limit: LimitCap, Negated: true, Optional: true, holds: "5$d2", fails: "2$d",
}

// partnerStamp is the place of the one permit in a host rule.
const partnerStamp = 1

func hostRule(d dice, serial int) Rule {
	domain := fmt.Sprintf("%s-%d.example", d.fill("$n"), serial)
	host := "api." + domain
	exact := Test{Field: hostField, Op: OneOf, Values: []string{host}, holds: host}
	either := Test{Field: hostField, Op: OneOf, Values: []string{host, "eu." + domain}, holds: "eu." + domain}
	internal := Test{Field: hostField, Op: HasSuffix, Values: []string{".internal." + domain}, holds: "$n.internal." + domain}
	method := Test{Field: methodField, Op: OneOf, Values: []string{"DELETE", "PUT"}[:1+d.IntN(2)], holds: "DELETE"}
	partner := Test{Field: pathField, Op: HasPrefix, Values: []string{"/partner/"}, holds: "/partner/$n"}
	public := Test{Field: pathField, Op: HasPrefix, Values: []string{"/public/"}, holds: "/public/$n"}
	port := Test{Field: portField, Op: AtMost, Limit: 1023, Negated: true, holds: "8443"}
	return Rule{Name: domain, Control: true, host: host, Statements: []Statement{
		{ID: "no-removal", Forbid: true, Tests: []Test{either, method}},
		partnerStamp: {ID: "partner", Effect: Stamp, Tests: []Test{exact, partner}},
		{ID: "internal", Forbid: true, Tests: []Test{internal}},
		{ID: "private-stays-private", Forbid: true, Tests: []Test{hasPersonal, exact, public}},
		{ID: "usual-ports", Forbid: true, Tests: []Test{exact, port}},
	}}
}
