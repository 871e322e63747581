package pip

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/yamldoc"
)

// Limits on a registration file.
const (
	maxProviders   = 16
	maxSelectors   = 64
	maxTTL         = 24 * time.Hour
	defaultEntries = 10_000
	maxEntries     = 1_000_000
)

var (
	// reservedDomains are the other attributes of a rule's context.
	reservedDomains = []string{
		"args", "annotations", "data", "request", "body_text", "has_tool_name",
		"target_host", "target_method", "target_path", "target_scheme",
	}
	// sensitiveWord is what the audit format keeps out of names.
	sensitiveWord = regexp.MustCompile(`(?i)token|secret|password|credential|private_key|api_?key|cookie|authorization|body|text|raw|message|file_content`)

	nameForm       = newForm(`[\w.-]{1,64}`, "up to 64 letters, digits and . _ -")
	domainForm     = newForm(`[a-z][a-z0-9_]{0,31}`, "up to 32 of a-z, 0-9 and _, starting with a letter")
	identifierForm = newForm(`[a-z][a-z0-9_]{0,63}`, "up to 64 of a-z, 0-9 and _, starting with a letter")
	actionForm     = newForm(`[\w.:/@-]{1,256}`, "up to 256 letters, digits and - _ . : / @")
	hostForm       = newForm(`(\*\.)?[\w-]+(\.[\w-]+)*\.?`, "a host such as api.example.org or *.example.org, without scheme or port")
)

// form is a shape that a name must have.
type form struct {
	pattern *regexp.Regexp
	words   string
}

func newForm(pattern, words string) form { return form{regexp.MustCompile("^" + pattern + "$"), words} }

func (f form) check(n yamldoc.Node, what, text string) {
	if !f.pattern.MatchString(text) {
		n.Report(what+" is not well formed", "use "+f.words)
	}
}

func (f form) read(n yamldoc.Node, what string) string {
	text := n.Text()
	if text.OK() {
		f.check(n, what, text.Value)
	}
	return text.Value
}

// registrar holds what is needed only while a registration file is read.
type registrar struct {
	Config
	problems       yamldoc.Problems
	names, domains map[string]bool
}

// Open reads a registration file, and reports all its mistakes together. It
// checks the files and sockets named there, but contacts no provider.
func Open(config Config) (*Stage, error) {
	content, err := publicFile.read(config.File)
	if err != nil {
		return nil, fmt.Errorf("the provider registration %s %w", config.File, err)
	}
	config.Budget = cmp.Or(config.Budget, DefaultBudget)
	r := registrar{Config: config, names: map[string]bool{}, domains: map[string]bool{}}
	stage, documents := new(Stage), 0
	for root := range yamldoc.Documents(config.File, content, &r.problems) {
		if documents++; documents > 1 && !root.Unreadable() {
			root.Report("the file has a second document", `list every provider under one "providers"`)
			break
		}
		stage.providers = boundedList(root.Fields("providers").Require("providers"), "providers", maxProviders, r.provider)
	}
	if documents == 0 {
		r.problems.Add(yamldoc.Position{File: config.File}, "the file is empty", `list the providers under "providers"`)
	}
	if err := r.problems.Err(); err != nil {
		return nil, err
	}
	for place, p := range stage.providers {
		p.place = place
	}
	return stage, nil
}

// boundedList reads a list that, where its key is written at all, has from 1 to limit items.
func boundedList[T any](n yamldoc.Node, key string, limit int, read func(yamldoc.Node) T) []T {
	list := yamldoc.List(n, read)
	if count := len(list.Value); count > limit || count == 0 && n.YAML() != nil && !list.Faulty {
		n.Report(fmt.Sprintf("%q has %d entries", key, count), fmt.Sprintf("list from 1 to %d", limit))
	}
	return list.Value
}

func (r *registrar) provider(n yamldoc.Node) *provider {
	earlier := len(r.problems)
	m := n.Fields("name", "context", "type", "applies_to", "hosts", "on_failure", "timeout_ms", "cache", "endpoint", "request", "response")
	p := &provider{
		name:     uniqueName(m, "name", nameForm, r.names),
		domain:   uniqueName(m, "context", domainForm, r.domains),
		hosts:    boundedList(m.Get("hosts"), "hosts", maxSelectors, readHost),
		actions:  readActions(m.Get("applies_to")),
		degrades: yamldoc.Enum(m.Require("on_failure"), "fail_closed", "degrade").Value == "degrade",
		timeout:  r.timeout(m.Get("timeout_ms")),
		cache:    yamldoc.Read(m.Get("cache"), readCache).Value,
	}
	p.warnings.Interval = 10 * time.Second
	if slices.Contains(reservedDomains, p.domain) {
		m.Get("context").Report(fmt.Sprintf(`"context" cannot be %q, which rules have already`, p.domain), "choose another domain")
	}
	switch yamldoc.Enum(m.Require("type"), "grpc", "http").Value {
	case "grpc":
		p.source = r.grpcSource(m, p.domain)
	case "http":
		p.source = r.httpSource(m)
	}
	if nameForm.pattern.MatchString(p.name) {
		for i := earlier; i < len(r.problems); i++ {
			r.problems[i].Message = fmt.Sprintf("provider %q: %s", p.name, r.problems[i].Message)
		}
	}
	return p
}

func uniqueName(m *yamldoc.Mapping, key string, f form, taken map[string]bool) string {
	n := m.Require(key)
	name := f.read(n, fmt.Sprintf("%q", key))
	if word := sensitiveWord.FindString(name); word != "" {
		n.Report(fmt.Sprintf("%q contains %q, which audit records may not hold", key, word), "choose another")
	}
	if taken[name] && name != "" {
		n.Report(fmt.Sprintf("another provider has this %q", key), "give each its own")
	}
	taken[name] = true
	return name
}

func readActions(n yamldoc.Node) (actions map[string]bool) {
	list := boundedList(n, "applies_to", maxSelectors, func(n yamldoc.Node) string { return actionForm.read(n, `an item of "applies_to"`) })
	if list != nil {
		actions = map[string]bool{}
	}
	for _, action := range list {
		actions[action] = true
	}
	return actions
}

func readHost(n yamldoc.Node) string {
	host := n.Text()
	if _, err := netip.ParseAddr(host.Value); err != nil && host.OK() {
		hostForm.check(n, `an item of "hosts"`, host.Value)
	}
	return strings.ToLower(strings.TrimSuffix(host.Value, "."))
}

func (r *registrar) timeout(n yamldoc.Node) time.Duration {
	budget := r.Budget.Milliseconds()
	timeout := yamldoc.Int(n, 1, MaxBudget.Milliseconds()).Or(budget)
	if timeout.OK() && timeout.Value > budget {
		n.Report(fmt.Sprintf(`"timeout_ms" is over the stage budget of %d ms`, budget), "lower it, or raise --pip-stage-budget-ms")
	}
	return time.Duration(timeout.Value) * time.Millisecond
}

func readCache(n yamldoc.Node) *cache {
	m := n.Fields("ttl", "max_entries")
	text := m.Require("ttl").Text()
	ttl, err := time.ParseDuration(text.Value)
	if text.OK() && (err != nil || ttl <= 0 || ttl > maxTTL) {
		m.Get("ttl").Report(`"ttl" must be a time with its unit, up to 24h`, "write it as 500ms, 30s or 5m")
	}
	return newCache(ttl, int(yamldoc.Int[int64](m.Get("max_entries"), 1, maxEntries).Or(defaultEntries).Value))
}

// path reads a file's name, which is relative to the registration file.
func (r *registrar) path(n yamldoc.Node) yamldoc.Field[string] {
	path := n.Text()
	if !filepath.IsAbs(path.Value) {
		path.Value = filepath.Join(filepath.Dir(r.File), path.Value)
	}
	return path
}

// refuse reports those of the keys that are present, as having no place in that setting.
func refuse(m *yamldoc.Mapping, setting string, keys ...string) {
	for _, key := range keys {
		if m.Has(key) {
			m.Get(key).Report(fmt.Sprintf("%q is not for %s", key, setting), "remove it")
		}
	}
}
