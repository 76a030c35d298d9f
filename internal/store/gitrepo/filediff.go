package gitrepo

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxDiffedFile is the size past which a file's lines are not compared. git then takes it for binary.
const MaxDiffedFile = 1 << 20

// A FileDiff is how one file changes.
type FileDiff struct {
	// OldPath is set for a file that is renamed.
	Path, OldPath string
	// Before is zero for a new file, and After for a deleted one.
	Before, After  Entry
	Added, Removed int
	// Binary is set too for a file that is larger than MaxDiffedFile.
	Binary bool
}

// diffFiles runs git diff with the same output whatever the user's config says.
func (r *Repo) diffFiles(ctx context.Context, work Range, flags []string, paths ...string) (string, error) {
	out, err := gitCall{args: slices.Concat([]string{
		"-c", fmt.Sprint("core.bigFileThreshold=", MaxDiffedFile), "-c", "diff.suppressBlankEmpty=false",
		"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--find-renames", "--submodule=short",
		"--ignore-submodules=none",
	}, flags, []string{string(work.From + "..." + work.To), "--"}, paths)}.run(ctx, r.Root)
	return string(out), err
}

// FileDiffs lists the files that a commit changes since it parted from another.
func (r *Repo) FileDiffs(ctx context.Context, work Range) (files []FileDiff, err error) {
	out, err := r.diffFiles(ctx, work, []string{"--raw", "--numstat", "--no-abbrev", "-z"})
	if err != nil {
		return nil, err
	}
	next := func() (field string) {
		field, out, _ = strings.Cut(out, "\x00")
		return field
	}
	entry := func(mode, id string) Entry {
		if mode == "000000" {
			return Entry{}
		}
		return Entry{Mode(mode), ID(id)}
	}
	// First comes ":MODE MODE ID ID STATUS" and the paths for each file, and then its counts, in the same order.
	for strings.HasPrefix(out, ":") {
		raw := strings.Fields(next()[1:])
		file := FileDiff{Before: entry(raw[0], raw[2]), After: entry(raw[1], raw[3])}
		if strings.HasPrefix(raw[4], "R") {
			file.OldPath = next()
		}
		file.Path = next()
		files = append(files, file)
	}
	for i := range files {
		added, rest, _ := strings.Cut(next(), "\t")
		removed, _, _ := strings.Cut(rest, "\t")
		files[i].Binary = added == "-"
		files[i].Added, _ = strconv.Atoi(added) // a binary file has no counts
		files[i].Removed, _ = strconv.Atoi(removed)
		if files[i].OldPath != "" {
			next()
			next()
		}
	}
	return files, nil
}

// A LineKind is the part that a line has in a diff.
type LineKind string

// The kinds. The text of a HunkStart is git's header.
const (
	HunkStart   LineKind = "hunk"
	AddedLine   LineKind = "add"
	RemovedLine LineKind = "del"
	SameLine    LineKind = "same"
	// NoNewline follows a last line that has no line end.
	NoNewline LineKind = "eof"
)

// A DiffLine is a line of a diff, with its number on each side that has it.
type DiffLine struct {
	Kind     LineKind
	Old, New int
	Text     string
}

// DiffLines returns the changed lines of some of a range's files, with their context, by path. It starts one process.
func (r *Repo) DiffLines(ctx context.Context, work Range, files []FileDiff) (map[string][]DiffLine, error) {
	var paths []string
	for _, file := range files {
		paths = append(paths, ":(top,literal)"+file.Path)
		if file.OldPath != "" {
			paths = append(paths, ":(top,literal)"+file.OldPath)
		}
	}
	if paths == nil {
		return nil, nil
	}
	patch, err := r.diffFiles(ctx, work, []string{"--patch", "--unified=3", "--full-index"}, paths...)
	byBlobs := parsePatch(patch)
	lines := map[string][]DiffLine{}
	for _, file := range files {
		before, after := file.Before.ID, file.After.ID
		found, ok := byBlobs[Pair{before, after}]
		if !ok && before != after { // git shows a file that becomes a link as one deleted and one added
			found = slices.Concat(byBlobs[Pair{before, ""}], byBlobs[Pair{"", after}])
		}
		lines[file.Path] = found
	}
	return lines, err
}

// parsePatch keys each file's lines by its two blobs which, unlike its name, are never quoted.
func parsePatch(patch string) map[Pair][]DiffLine {
	files := map[Pair][]DiffLine{}
	var blobs Pair
	var oldLine, newLine int
	for line := range strings.Lines(patch) {
		line = strings.TrimSuffix(line, "\n")
		parsed := DiffLine{Text: line[min(1, len(line)):]}
		switch {
		case strings.HasPrefix(line, "diff "):
			blobs = Pair{}
			continue
		case strings.HasPrefix(line, "index "):
			before, after, _ := strings.Cut(strings.Fields(line)[1], "..")
			blobs = Pair{blobOrNone(before), blobOrNone(after)}
			delete(files, blobs) // another file had the same change
			continue
		case strings.HasPrefix(line, "@@ "):
			spans := strings.Fields(line)
			oldLine, newLine = firstLine(spans[1]), firstLine(spans[2])
			parsed = DiffLine{Kind: HunkStart, Text: line}
		case len(files[blobs]) == 0: // the rest of the header
			continue
		case strings.HasPrefix(line, "+"):
			parsed.Kind, parsed.New = AddedLine, newLine
			newLine++
		case strings.HasPrefix(line, "-"):
			parsed.Kind, parsed.Old = RemovedLine, oldLine
			oldLine++
		case strings.HasPrefix(line, `\`):
			parsed = DiffLine{Kind: NoNewline}
		default:
			parsed.Kind, parsed.Old, parsed.New = SameLine, oldLine, newLine
			oldLine++
			newLine++
		}
		files[blobs] = append(files[blobs], parsed)
	}
	return files
}

func blobOrNone(id string) ID {
	if strings.Trim(id, "0") == "" {
		return ""
	}
	return ID(id)
}

// firstLine reads "-12,7" or "+12".
func firstLine(span string) int {
	first, _, _ := strings.Cut(span[1:], ",")
	number, _ := strconv.Atoi(first) // git wrote it
	return number
}
