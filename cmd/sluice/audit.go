package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sluice/sluice/internal/audit/search"
)

type auditCmd struct {
	AuditLogDir string `apf:"" required:"" type:"existingdir" placeholder:"DIR" help:"The server's audit directory."`

	Sandbox  string `group:"Filters" placeholder:"NAME" help:"A sandbox's name or id."`
	Tool     string `group:"Filters" placeholder:"NAME" help:"A tool's exact name."`
	Decision string `group:"Filters" enum:",allow,deny,success,refused,failure" default:"" placeholder:"WORD" help:"allow or deny; for other records, success, refused or failure."`
	Rule     string `group:"Filters" placeholder:"NAME" help:"A deciding statement: RULE/ID, or either part."`
	ID       string `group:"Filters" placeholder:"ID" help:"A correlation, decision or event id."`
	Since    moment `group:"Filters" placeholder:"TIME" help:"An RFC 3339 time, or an age such as 15m or 7d."`
	Until    moment `group:"Filters" placeholder:"TIME" xor:"end" help:"Likewise."`

	Limit  uint32 `short:"n" placeholder:"N" help:"Show only the newest N. The default is all."`
	Follow bool   `short:"f" xor:"end" help:"Then show records as they are written."`
	JSON   bool   `help:"Print the records' own lines."`
}

func (c *auditCmd) Help() string {
	return `Shows the records that meet every filter, oldest first, from rotated files too.

Why was my agent refused?

	sluice audit --audit-log-dir audit --sandbox builder --decision deny --limit 5`
}

func (c *auditCmd) Run(ctx context.Context) error {
	query := search.Query{
		Dir: c.AuditLogDir, Limit: int(c.Limit), Follow: c.Follow,
		ID: c.ID, Sandbox: c.Sandbox, Tool: c.Tool, Rule: c.Rule, Decision: c.Decision,
		Since: time.Time(c.Since), Until: time.Time(c.Until),
	}
	if !query.Until.IsZero() && query.Until.Before(query.Since) {
		return usageError{errors.New("--until is before --since")}
	}
	if c.JSON {
		return query.Run(ctx, search.NewLines(os.Stdout))
	}
	table := search.NewTable(os.Stdout)
	err := query.Run(ctx, table)
	if err == nil && table.Rows == 0 {
		fmt.Fprintln(os.Stderr, "sluice: no record matches")
	}
	return err
}

// moment is a flag that gives a time, or how long ago it was.
type moment time.Time

func (m *moment) UnmarshalText(text []byte) error {
	var ago age
	if ago.UnmarshalText(text) == nil {
		*m = moment(time.Now().Add(-time.Duration(ago)))
	} else if (*time.Time)(m).UnmarshalText(text) != nil {
		return fmt.Errorf("%q is neither a time such as 2027-03-04T05:06:07Z nor an age such as 15m or 7d", text)
	}
	return nil
}
