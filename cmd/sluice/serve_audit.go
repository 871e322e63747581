package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/server"
)

type auditFlags struct {
	AuditLogDir       string        `apf:"" required:"" placeholder:"DIR" help:"Where every decision is recorded. Each server needs its own."`
	AuditRotateSize   byteSize      `default:"256MiB" placeholder:"SIZE" help:"Rotate and compress a file at this size (${default})."`
	AuditSyncInterval time.Duration `default:"1s" placeholder:"TIME" help:"How often records are flushed to disk (${default})."`
	AuditRetainAge    age           `placeholder:"AGE" help:"Delete a file this long after its rotation, such as 90d. The default is never."`
	AuditRetainSize   byteSize      `placeholder:"SIZE" help:"Delete the oldest compressed files beyond this total. The default is no limit."`
}

func (f *auditFlags) apply(config *server.Config) error {
	switch {
	case f.AuditRotateSize < 64<<10:
		return errors.New("--audit-rotate-size must be at least 64KiB")
	case f.AuditSyncInterval < time.Millisecond || f.AuditSyncInterval > time.Minute:
		return errors.New("--audit-sync-interval must be from 1ms to 1m")
	case f.AuditRetainSize != 0 && f.AuditRetainSize < f.AuditRotateSize:
		// A size without its unit would otherwise delete the whole archive.
		return errors.New("--audit-retain-size must be at least --audit-rotate-size\nhint: give a unit, such as 50GiB")
	}
	config.Audit = server.AuditConfig{
		Dir: f.AuditLogDir, RotateSize: int64(f.AuditRotateSize), SyncInterval: f.AuditSyncInterval,
		RetainAge: time.Duration(f.AuditRetainAge), RetainSize: int64(f.AuditRetainSize),
	}
	return nil
}

// age is a flag such as 90m, 12h or 30d.
type age time.Duration

func (a *age) UnmarshalText(text []byte) error {
	hours := string(text)
	if number, inDays := strings.CutSuffix(hours, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 32); err == nil {
			hours = fmt.Sprint(days*24, "h")
		}
	}
	duration, err := time.ParseDuration(hours)
	if err != nil || duration < 0 {
		return fmt.Errorf("%q is not an age such as 90m, 12h or 30d", text)
	}
	*a = age(duration)
	return nil
}
