package approvals

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/bytedance/sonic"

	"github.com/sluice/sluice/internal/audit/terminal"
)

// PrintJSON writes approvals as one line of JSON that is safe to show in a terminal.
func PrintJSON[T View | []View](w io.Writer, views T) error {
	text, err := sonic.ConfigStd.MarshalToString(views)
	if err == nil {
		_, err = fmt.Fprintln(w, inert(text))
	}
	return err
}

// Print writes approvals for a person to read.
func Print(w io.Writer, views ...View) error {
	blocks := make([]string, len(views))
	for i := range views {
		blocks[i] = views[i].text()
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func (v *View) text() string {
	var text strings.Builder
	line := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-11s%s\n", name, inert(value))
		}
	}
	line("id", v.ID)
	line("state", string(v.State))
	line("rule", v.Rule)
	line("approvers", strings.Join(v.Approvers, ", "))
	line("decided by", v.DecidedBy)
	line("expires", v.ExpiresAt.Format(time.RFC3339))
	line("workspace", v.Workspace)
	if v.Namespace != v.Workspace {
		line("namespace", v.Namespace)
	}
	line("run", v.Run)
	line("sandbox", v.Sandbox)
	line("agent", v.Agent)
	line("started by", v.Act)
	line("server", v.Server)
	line("tool", v.Tool)
	line("request", strings.TrimSpace(v.Method+" "+v.URL))
	switch body := v.Body + string(v.Binary); {
	case v.Arguments != nil:
		line("arguments", string(v.Arguments))
	case body != "":
		line("body", strconv.Quote(body))
	case v.Size > 0 && v.DecidedBy == "":
		line("not shown", fmt.Sprintf("%d bytes; while it is pending, see sluice approvals show %s", v.Size, v.ID))
	}
	return text.String()
}

func inert(text string) string { return string(terminal.Append(nil, []byte(text))) }
