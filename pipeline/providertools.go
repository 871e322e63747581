package pipeline

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/body"
	"github.com/sluice/sluice/internal/modeltools"
)

var modelAPIs = map[bundle.ModelAPI]modeltools.API{bundle.Anthropic: modeltools.Anthropic, bundle.OpenAI: modeltools.OpenAI}

// removeProviderTools takes out of a model request each provider-run tool that the
// run's policy does not permit outright. It reports false after denying.
func (d *Decider) removeProviderTools() bool {
	t := &d.tools
	if t.server == nil || t.server.Kind != bundle.ServerModel || d.body.Shape != body.JSON {
		return true
	}
	// Asking about a tool that is not permitted denies, so the decision so far waits aside.
	allowed := d.decision
	d.decision.Statements = nil
	var removed []string
	filtered, changed, err := modeltools.Filter(modelAPIs[t.server.API], d.body.Text, func(tool modeltools.Tool) bool {
		t.action, t.providerTool, t.arguments, t.hidSomething = providerToolAction, tool.Name, tool.Definition, false
		d.rules.needed = nil
		earlier := len(t.permits)
		if d.applyToolPolicy() && len(d.rules.needed) == 0 {
			return true
		}
		const mostNamed = 16
		if t.permits = t.permits[:earlier]; len(removed) < mostNamed && !slices.Contains(removed, tool.Name) {
			removed = append(removed, strings.Clone(tool.Name))
		}
		return false
	})
	switch {
	case errors.Is(err, modeltools.ErrRefused):
		if d.decision.Allowed {
			d.decision.deny(PolicyDenied, noPermit) // it needs an approval, which cannot be had here
		}
		return false
	case err != nil:
		d.decision.Refuse(UnreadableBody)
		return false
	}
	if d.decision = allowed; changed {
		t.filtered, d.decision.Removed = filtered, removed
	}
	d.nameToolPermits()
	return true
}
