package projection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/wire/driverconfigv1"
	pb "github.com/sluice/sluice/internal/wire/sandboxv1"
	"github.com/sluice/sluice/internal/yamldoc"
)

const schemaVersion = 1

// sandboxPolicy reads a SandboxPolicy document.
func (r *reader) sandboxPolicy(name string, root yamldoc.Node) *policy {
	message := read[pb.SandboxPolicy](r, spec(root), snakeCase)
	message.Version = schemaVersion
	for key, rule := range message.NetworkPolicies {
		rule.Name = cmp.Or(rule.Name, key)
		r.checkBinaries(rule.Binaries, r.at(rule, "binaries"))
		for _, endpoint := range rule.Endpoints {
			r.finishEndpoint(endpoint)
			r.finishPorts(endpoint)
		}
	}
	r.checkContainment(message)
	r.finishMiddlewares(message)
	return newPolicy(name, message, r.driverConfig(r.at(message, "driver_config")))
}

func (r *reader) driverConfig(n yamldoc.Node) *driverconfigv1.DriverConfigPolicy {
	if !n.Given() {
		return nil
	}
	config := read[driverconfigv1.DriverConfigPolicy](r, n, snakeCase)
	config.DenyTemplates = config.DenyTemplates || !r.at(config, "deny_templates").Given()
	return config
}

func (r *reader) checkContainment(policy *pb.SandboxPolicy) {
	if landlock := policy.Landlock; landlock != nil {
		choose(r.at(landlock, "compatibility"), landlock.Compatibility, "best_effort", "hard_requirement")
	}
	if process := policy.Process; process != nil {
		checkIdentity(r.at(process, "run_as_user"), process.RunAsUser)
		checkIdentity(r.at(process, "run_as_group"), process.RunAsGroup)
	}
	if files := policy.Filesystem; files != nil && !r.origins[files].unreadable {
		yamldoc.List(r.at(files, "read_only"), checkedPath)
		yamldoc.List(r.at(files, "read_write"), func(n yamldoc.Node) string {
			path := checkedPath(n)
			if path != "" && strings.Trim(path, "/") == "" {
				n.Report("OpenShell will not make the whole file system writable", "list the directories that the agent writes to")
			}
			return path
		})
	}
}

func checkIdentity(n yamldoc.Node, identity string) {
	if identity == "root" || identity == "0" {
		n.Report("OpenShell will not run a sandbox as root", "write sandbox, or a numeric id above 0")
	}
}

func checkedPath(n yamldoc.Node) string {
	path := n.Text().Value
	if !strings.HasPrefix(path, "/") || slices.Contains(strings.Split(path, "/"), "..") {
		n.Report(fmt.Sprintf("OpenShell refuses the path %.80q", path), `start it with "/", and leave out ".."`)
	}
	return path
}
