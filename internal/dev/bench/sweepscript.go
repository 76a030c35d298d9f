package main

import (
	_ "embed"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"control-mision/internal/surface"
)

//go:embed sweep.txt
var sweepText string

// A script is what the sweep does. sweep.txt describes its lines.
type script struct {
	// shell has the commands, measured or not, and pages the paths to get.
	shell, pages []string
	excused      []string
}

func parseScript(text string) (s script) {
	for line := range strings.SplitSeq(text, "\n") {
		first, rest, _ := strings.Cut(line, " ")
		switch first {
		case "", "#":
		case http.MethodGet:
			s.pages = append(s.pages, rest)
		case "skip":
			if name, reason, _ := strings.Cut(rest, ": "); reason != "" {
				s.excused = append(s.excused, name)
			}
		default:
			s.shell = append(s.shell, line)
		}
	}
	return s
}

// measuredCommand returns the command of a line that is measured, or "", and whether it must fail.
func measuredCommand(line string) (command string, fails bool) {
	command, fails = strings.CutPrefix(line, "! ")
	if !strings.HasPrefix(command, "mision ") {
		return "", false
	}
	return command, fails
}

// missing lists the commands and the GET routes that the script neither measures nor excuses.
func (s script) missing(released surface.Surface) []string {
	wanted, routes := map[string]bool{}, http.NewServeMux()
	for place, names := range released {
		kind, name, _ := strings.Cut(place, " ")
		if kind == "route" && slices.Contains(names, http.MethodGet) {
			wanted["GET "+name] = true
			routes.Handle("GET "+name, http.NotFoundHandler())
		}
		if kind == "command" && !strings.Contains(name, "--json") {
			for _, child := range subcommands(names) {
				// One with subcommands is only a heading, unless it has a result of its own.
				own := place + " " + child
				if len(subcommands(released[own])) == 0 || released[own+" --json $"] != nil {
					wanted[name+" "+child] = true
				}
			}
		}
	}
	covered := slices.Clone(s.excused)
	for _, line := range s.shell {
		command, _ := measuredCommand(line)
		words := strings.Fields(command)
		for len(words) > 0 && !wanted[strings.Join(words, " ")] {
			words = words[:len(words)-1]
		}
		covered = append(covered, strings.Join(words, " "))
	}
	for _, page := range s.pages {
		_, pattern := routes.Handler(&http.Request{Method: http.MethodGet, URL: mustValue(url.Parse(page))})
		covered = append(covered, pattern)
	}
	for _, name := range covered {
		delete(wanted, name)
	}
	return slices.Sorted(maps.Keys(wanted))
}

// subcommands leaves out the flags.
func subcommands(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.HasPrefix(name, "-") })
}
