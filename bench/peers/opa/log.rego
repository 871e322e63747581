# Bodies stay out of the decision log, as they stay out of sluice's audit log.
package system.log

mask := {"/input/body", "/input/parsed_body", "/result/body"}
