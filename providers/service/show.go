package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/converge/converge/engine/host"
)

const (
	shownProperties = "Id,Names,LoadState,ActiveState,SubState,UnitFileState,FragmentPath,DropInPaths,SourcePath," +
		"NeedDaemonReload,CanReload,ControlGroup,Type,Result,ConditionResult,InvocationID"
	// probeInstance stands in for a template, which systemctl cannot show.
	probeInstance = "converge"
	notFound      = "not-found"
)

// report is what `systemctl show` says of one unit.
type report struct {
	id                  Name
	aliased             bool
	load, active, sub   string
	file                FileState
	fragment, source    string
	dropIns             []string
	needsReload         bool
	canReload           bool
	controlGroup        string
	serviceType, result string
	conditionsMet       bool
	invocation          string
	// instances are the loaded instances of a template.
	instances []report
}

func systemctl(args ...string) host.Command {
	return host.Command{
		Args: append([]string{"systemctl"}, args...), Dir: "/",
		Env: map[string]string{"SYSTEMD_COLORS": "0"},
	}
}

// show returns a report for each unit, from one process.
func show(ctx context.Context, h *host.Reader, units ...Name) ([]report, error) {
	args := []string{"show", "--property=" + shownProperties, "--"}
	var patterns []string
	for _, unit := range units {
		if unit.IsTemplate() {
			args, patterns = append(args, unit.instance(probeInstance)), append(patterns, unit.instance("*"))
		} else {
			args = append(args, string(unit))
		}
	}
	result, err := h.Query(ctx, systemctl(append(args, patterns...)...))
	if err != nil {
		return nil, err
	}
	reports := parseShow(string(result.Stdout))
	if len(reports) < len(units) {
		return nil, fmt.Errorf("systemctl show described %d of %d units: %s", len(reports), len(units), strings.TrimSpace(result.Output))
	}
	reports, instances := reports[:len(units)], reports[len(units):]
	for i, unit := range units {
		if !unit.IsTemplate() {
			continue
		}
		reports[i].id = unit
		for _, instance := range instances {
			if instance.id.template() == unit {
				reports[i].instances = append(reports[i].instances, instance)
			}
		}
	}
	return reports, nil
}

// parseShow reads blocks of KEY=VALUE lines.
func parseShow(output string) []report {
	var reports []report
	for block := range strings.SplitSeq(output, "\n\n") {
		values := map[string]string{}
		for line := range strings.SplitSeq(block, "\n") {
			key, value, _ := strings.Cut(line, "=")
			values[key] = value
		}
		if values["Id"] == "" {
			continue
		}
		reports = append(reports, report{
			id: Name(values["Id"]), aliased: strings.Contains(values["Names"], " "),
			load: values["LoadState"], active: values["ActiveState"], sub: values["SubState"],
			file:     FileState(values["UnitFileState"]),
			fragment: values["FragmentPath"], source: values["SourcePath"], dropIns: splitPaths(values["DropInPaths"]),
			needsReload: values["NeedDaemonReload"] == "yes", canReload: values["CanReload"] == "yes",
			controlGroup: values["ControlGroup"], serviceType: values["Type"], result: values["Result"],
			conditionsMet: values["ConditionResult"] == "yes", invocation: values["InvocationID"],
		})
	}
	return reports
}

// splitPaths reads a list in which systemctl has quoted what a shell would
// misread, such as the backslashes of an escaped unit name.
func splitPaths(list string) []string {
	var paths []string
	var word []byte
	quoted := false
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list) || list[i] == ' ' && !quoted:
			if len(word) > 0 {
				paths, word = append(paths, string(word)), nil
			}
		case list[i] == '"':
			quoted = !quoted
		case list[i] == '\\' && quoted && i+1 < len(list):
			i++
			fallthrough
		default:
			word = append(word, list[i])
		}
	}
	return paths
}

func (r report) status(asked Name) Status {
	s := Status{Name: asked, ID: r.id, Exists: r.load != "" && r.load != notFound, File: r.file, Path: r.fragment, CanReload: r.canReload}
	if r.load == "masked" && !s.IsMasked() {
		s.File = Masked
	}
	s.Activity = r.activity()
	return s
}

func (r report) activity() Activity {
	switch r.active {
	case "", "inactive":
		return Stopped
	case "failed":
		return Failed
	case "active", "reloading", "refreshing":
		return Running
	default:
		return Changing
	}
}
