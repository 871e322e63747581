package admission

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/sluice/sluice/internal/wire/driverconfigv1"
)

var mountKeys = []string{"type", "source", "target", "read_only"}

// judgeDriverConfig holds what the creator asks of the compute driver to the policy's list, which may be nil.
func (c *call) judgeDriverConfig(rule *pb.DriverConfigPolicy) verdict {
	blocks := c.operation.object("spec").object("template").object("driverConfig", "driver_config")
	drivers := configuredDrivers(blocks)
	fromTemplate := !isEmpty(c.operation.value("workloadTemplate", "workload_template"))
	switch {
	case len(drivers) > 0 && len(rule.GetAllowed()) == 0:
		return refuse("driver_config.denied.no_rule", "the sandbox's policy allows no driver config")
	case fromTemplate && rule.GetDenyTemplates():
		return refuse("driver_config.denied.template", "the sandbox's policy allows no workload template, since its mounts cannot be checked")
	case len(drivers) == 0:
		return allow("driver_config.absent")
	case len(drivers) > 1:
		return refuse("driver_config.denied.multiple_drivers", "driver config may be for one driver only")
	}
	driver := drivers[0]
	if running, err := c.ComputeDriver(c.ctx); err != nil {
		c.note("fault", err.Error())
		return refuse("driver_config.denied.wrong_driver", "the gateway's compute driver is not known")
	} else if driver != running {
		return refuse("driver_config.denied.wrong_driver", fmt.Sprintf("driver config is for %.64q, and the gateway runs %q", driver, running))
	}
	for _, entry := range rule.Allowed {
		if slices.Contains(entry.Drivers, driver) && slices.Contains(c.caller.roles(), entry.RequireRole) && permits(entry, blocks.object(driver)) {
			return allow("driver_config.allowed")
		}
	}
	return refuse("driver_config.denied.no_match", "the sandbox's policy does not allow this caller these mounts")
}

func configuredDrivers(blocks object) (drivers []string) {
	for driver := range blocks {
		if !isEmpty(blocks.value(driver)) {
			drivers = append(drivers, driver)
		}
	}
	return drivers
}

func isEmpty(value *structpb.Value) bool {
	switch kind := value.GetKind().(type) {
	case *structpb.Value_StructValue:
		return len(kind.StructValue.GetFields()) == 0
	case *structpb.Value_StringValue:
		return kind.StringValue == ""
	}
	return value == nil
}

// permits reports whether a driver's block holds only mounts, and only such as the entry lists.
func permits(entry *pb.DriverConfigAllow, block object) bool {
	mounts := block.list("mounts")
	if len(block) != 1 || len(mounts) == 0 || len(mounts) > int(entry.MaxMounts) {
		return false
	}
	for _, mount := range mounts {
		if !slices.ContainsFunc(entry.Mounts, func(shape *pb.DriverConfigMount) bool { return fits(objectOf(mount), shape) }) {
			return false
		}
	}
	return true
}

func fits(mount object, shape *pb.DriverConfigMount) bool {
	for key := range mount {
		if !slices.Contains(mountKeys, key) {
			return false
		}
	}
	return mount.text("type") == shape.Type &&
		path.Clean(mount.text("target")) == path.Clean(shape.Target) &&
		hasPrefix(mount.text("source"), shape.SourcePrefix) &&
		(mount.value("read_only").GetBoolValue() || !shape.ReadOnly)
}

// hasPrefix judges a source by where it leads. A volume's name is no path to
// its driver, so that must have the prefix as written too.
func hasPrefix(source, prefix string) bool {
	return prefix != "" && strings.HasPrefix(path.Clean(source)+"/", prefix) && (path.IsAbs(source) || strings.HasPrefix(source, prefix))
}
