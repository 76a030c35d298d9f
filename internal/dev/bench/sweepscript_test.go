package main

import (
	"slices"
	"testing"

	"control-mision/internal/surface"
)

func TestTheSweepHasEveryCommandAndPage(t *testing.T) {
	if missing := parseScript(sweepText).missing(surface.Recorded()); missing != nil {
		t.Errorf("sweep.txt neither measures nor excuses %q", missing)
	}
}

func TestWhatTheSweepLeavesOutIsNamed(t *testing.T) {
	released := surface.Parse("command mision = --json list plan task\n" +
		"command mision plan = show\ncommand mision plan --json $ = id:string\ncommand mision task = add done\n" +
		"route /a/{id} = GET\nroute /b = GET POST\nroute /c = POST\n")
	s := parseScript("mision plan show x\n! mision task add x\n\"$MISION\" list\nGET /a/1?q=2\n" +
		"skip mision task done: a reason\nskip GET /b\n")
	if got, want := s.missing(released), []string{"GET /b", "mision list", "mision plan"}; !slices.Equal(got, want) {
		t.Errorf("missing %q, want %q", got, want)
	}
}
