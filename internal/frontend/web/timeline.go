package web

import (
	"errors"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"

	"control-mision/internal/core/control"
	"control-mision/internal/store/history"
)

const (
	entriesShown, mostEntries = 40, 1000
	diffContext, maxDiffLines = 2, 200
)

// A moment is an entry of the timeline. A commit's first entry has its diff.
type moment struct {
	history.Entry
	Diff           []diffLine
	Added, Removed int
}

type historyPage struct {
	Heading heading
	Moments []moment
	// Earlier is the limit that shows more, if there may be more.
	Earlier int
}

func missionHistory(f *frame) (p historyPage, err error) {
	// A mission that was deleted has a history still.
	p.Heading, _, err = f.heading("history")
	if _, missing := errors.AsType[control.MissingError](err); err != nil && !missing {
		return p, err
	}
	limit := limitOf(f, entriesShown, mostEntries)
	entries, err := f.Log(f.ctx(), string(p.Heading.ID), limit)
	if err != nil {
		return p, err
	}
	if len(entries) == limit && limit < mostEntries {
		p.Earlier = 4 * limit
	}
	rewrites, err := f.Rewrites(f.ctx(), string(p.Heading.ID), limit)
	for _, e := range entries {
		m := moment{Entry: e}
		if r, ok := rewrites[e.Commit]; ok {
			m.Diff, m.Added, m.Removed = diff(r)
			delete(rewrites, e.Commit)
		}
		p.Moments = append(p.Moments, m)
	}
	return p, err
}

// A diffLine is of the kind "add", "del", "same" or, for lines left out, "gap".
type diffLine struct{ Kind, Text string }

func diff(r control.Rewrite) (lines []diffLine, added, removed int) {
	differ := diffmatchpatch.New()
	before, after, index := differ.DiffLinesToChars(r.Before, r.After)
	parts := differ.DiffCharsToLines(differ.DiffMain(before, after, false), index)
	for i, part := range parts {
		texts, kind := strings.Split(strings.TrimSuffix(part.Text, "\n"), "\n"), "same"
		switch part.Type {
		case diffmatchpatch.DiffInsert:
			kind, added = "add", added+len(texts)
		case diffmatchpatch.DiffDelete:
			kind, removed = "del", removed+len(texts)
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
