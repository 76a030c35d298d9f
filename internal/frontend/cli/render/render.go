// Package render prints the results of commands for people: missions, agents, partners and the rest.
package render

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/mission"
)

// A Renderer prints results for people. Results go to Out, and remarks about them to Err.
type Renderer struct{ Out, Err *ui.Printer }

var (
	stateStyles = map[mission.State]ui.Style{
		mission.InProgress: ui.Cyan, mission.Blocked: ui.Red, mission.Completed: ui.Green, mission.Cancelled: ui.Dim,
	}
	priorityStyles = map[mission.Priority]ui.Style{
		mission.Critical: ui.Alarm,
		mission.High:     ui.Yellow,
		mission.Low:      ui.Dim,
	}
)

// State is the name of a state, in its colour.
func State(s mission.State) ui.Span { return stateStyles[s].Of(s.Terms().String()) }

func priority(p mission.Priority) ui.Span { return priorityStyles[p].Of(p.Terms().String()) }

// progress is a bar on a terminal, and the numbers alone anywhere else.
func (r *Renderer) progress(s mission.State, done, total int) ui.Span {
	if total == 0 {
		return ui.Span{}
	}
	text := strconv.Itoa(done) + "/" + strconv.Itoa(total)
	if r.Out.Colour {
		const cells = 8
		text = strings.Repeat("█", cells*done/total) + strings.Repeat("░", cells-cells*done/total) + " " + text
	}
	return stateStyles[s].Of(text)
}

func deadline(t time.Time, s mission.State, zone *time.Location) ui.Span {
	if t.IsZero() {
		return ui.Span{}
	}
	text := strings.TrimSuffix(t.In(zone).Format(minutes), " 23:59")
	if s.Open() && time.Now().After(t) {
		return ui.Red.Of(text)
	}
	return ui.Plain.Of(text)
}

// minutes is the layout of a time.
const minutes = "2006-01-02 15:04"

// ShortPath writes a path as briefly as it can be typed from here.
func ShortPath(abs string) string {
	if here, err := os.Getwd(); err == nil {
		here, err = filepath.EvalSymlinks(here)
		if err == nil {
			if rel, err := filepath.Rel(here, abs); err == nil && len(rel) < len(abs) {
				return rel
			}
		}
	}
	return abs
}

// DirFlag is the flag that takes a command to a folder, unless it is this one.
func DirFlag(dir string) string {
	if dir == "." {
		return ""
	}
	return " -C " + document.ShellWord(dir)
}
