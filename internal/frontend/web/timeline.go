package web

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"

	"control-mision/internal/core/live"
	"control-mision/internal/store/history"
)

const (
	defaultEntries, maxEntries = 40, 1000
	diffContext, maxDiffLines  = 2, 200
)

// A timelineEntry is an event in a mission's history. The first entry of a commit has its diff.
type timelineEntry struct {
	history.Entry
	Who            member
	Diff           []diffLine
	Added, Removed int
}

type historyPage struct {
	Heading missionHeader
	Entries []timelineEntry
	// NextLimit is the limit that shows earlier entries, if there may be any.
	NextLimit int
	// Capped is set when there may be earlier entries, and no limit shows them.
	Capped bool
}

func missionHistory(f *frame) (p historyPage, err error) {
	// A mission that was deleted has a history still.
	p.Heading, _, err = f.missionHeader("history")
	if _, missing := errors.AsType[live.MissingError](err); err != nil && !missing {
		return p, err
	}
	limit, _ := strconv.Atoi(f.request.URL.Query().Get("limit")) // anything else is the default
	limit = min(cmp.Or(max(limit, 0), defaultEntries), maxEntries)
	entries, err := f.Log(f.ctx(), string(p.Heading.ID), limit)
	if err != nil {
		return p, err
	}
	if len(entries) == limit && limit < maxEntries {
		p.NextLimit = 4 * limit
	}
	p.Capped = len(entries) == maxEntries
	rewrites, err := f.Rewrites(f.ctx(), string(p.Heading.ID), limit)
	for _, e := range entries {
		entry := timelineEntry{Entry: e, Who: f.Who(e.Actor)}
		if r, ok := rewrites[e.Commit]; ok {
			entry.Diff, entry.Added, entry.Removed = diff(r)
			delete(rewrites, e.Commit)
		}
		p.Entries = append(p.Entries, entry)
	}
	return p, err
}

// A diffLine is of the kind "add", "del", "same" or, for lines left out, "gap".
type diffLine struct{ Kind, Text string }

// diff compares two versions of a file by lines, and keeps a little context around each change.
func diff(r live.Rewrite) (lines []diffLine, added, removed int) {
	differ := diffmatchpatch.New()
	before, after, index := differ.DiffLinesToChars(r.Before, r.After)
	parts := differ.DiffCharsToLines(differ.DiffMain(before, after, false), index)
	for i, part := range parts {
		texts := strings.Split(strings.TrimSuffix(part.Text, "\n"), "\n")
		kind := "same"
		switch part.Type {
		case diffmatchpatch.DiffInsert:
			kind = "add"
			added += len(texts)
		case diffmatchpatch.DiffDelete:
			kind = "del"
			removed += len(texts)
		case diffmatchpatch.DiffEqual:
		}
		for n, text := range texts {
			if kind != "same" || i > 0 && n < diffContext || i < len(parts)-1 && n >= len(texts)-diffContext {
				lines = append(lines, diffLine{kind, text})
			} else if n == diffContext && i > 0 && i < len(parts)-1 {
				lines = append(lines, diffLine{Kind: "gap"})
			}
		}
	}
	if len(lines) > maxDiffLines {
		lines = append(lines[:maxDiffLines], diffLine{Kind: "gap"})
	}
	return lines, added, removed
}
