package compile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/compile/bundle"
)

// Approval says who must consent to what a statement matches, and how soon.
type Approval struct {
	// Approvers are as written, such as user:7 or role:admin. Any one will do.
	Approvers []string
	Wait      time.Duration
}

const (
	defaultApprover = "role:editor"
	defaultWait     = 10 * time.Minute
	longestWait     = 24 * time.Hour
)

var (
	someApprover = regexp.MustCompile(`^(?:user:\S.*|role:(?:admin|editor|viewer))$`)
	waitForm     = regexp.MustCompile(`^(\d{1,9})([smhd]?)$`)
	waitUnits    = map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
)

// approval reads the annotations that put a person in the loop. It returns nil
// for a statement that has none.
func (c *compiler) approval(notes annotations, forbid bool, at bundle.Position) *Approval {
	key, wrongKey, mistake, hint := "approval", "unless_approved", "@unless_approved is on a permit", "use @approval to make a permit wait for a person"
	if forbid {
		key, wrongKey, mistake, hint = wrongKey, key, "@approval is on a forbid", "use @unless_approved to let a person lift a forbid"
	}
	if notes.has(wrongKey) {
		c.problems.Add(at, mistake, hint)
	}
	if !notes.has(key) {
		if notes.has("approval_wait") {
			c.Warnings.Add(at, "@approval_wait has no effect without @"+key, "add @"+key+", or nobody is asked")
		}
		return nil
	}
	approval := &Approval{Wait: defaultWait}
	for item := range strings.SplitSeq(notes[key], ",") {
		item = strings.TrimSpace(item)
		if wait, isWait := strings.CutPrefix(item, "wait="); isWait {
			c.setWait(approval, wait, at)
		} else if item != "" {
			approval.Approvers = append(approval.Approvers, item)
		}
	}
	if notes.has("approval_wait") {
		c.setWait(approval, notes["approval_wait"], at)
	}
	if approval.Approvers == nil {
		approval.Approvers = []string{defaultApprover}
	}
	if i := slices.IndexFunc(approval.Approvers, func(a string) bool { return !someApprover.MatchString(a) }); i >= 0 {
		c.Warnings.Add(at, fmt.Sprintf("the approver %q names nobody", approval.Approvers[i]), "use user:ID, role:admin, role:editor or role:viewer")
	}
	return approval
}

func (c *compiler) setWait(approval *Approval, text string, at bundle.Position) {
	var count int
	parts := waitForm.FindStringSubmatch(strings.TrimSpace(text))
	if parts != nil {
		count, _ = strconv.Atoi(parts[1])
	}
	switch {
	case count == 0:
		c.Warnings.Add(at, fmt.Sprintf("the wait %q cannot be read, and is ignored", text), "write it as 90, 90s, 10m, 1h or 1d")
	case time.Duration(count) > longestWait/waitUnits[parts[2]]:
		approval.Wait = longestWait
	default:
		approval.Wait = time.Duration(count) * waitUnits[parts[2]]
	}
}
