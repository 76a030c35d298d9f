package review

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/skill"
	"control-mision/internal/store/workspace"
)

// A Validation says what to validate, and how.
type Validation struct {
	// Paths are files or folders on disk. None means the whole workspace.
	Paths []string
	// Base is a revision. What merging into it would give is judged as an edit, uncommitted changes included.
	Base string
	// Fix first rewrites as strict YAML what was read leniently.
	Fix bool
	// Staged judges what is in git's index, or in the file Index, instead of the working files.
	Staged bool
	Index  string
}

// A Verdict is what a validation found.
type Verdict struct {
	Diagnostics document.Diagnostics
	Files       int
	Fixed       []string
	// Review is what merging into Base would do.
	Review *Review
}

// Validate judges files as the reconciler would. It commits nothing.
func Validate(ctx context.Context, c *state.Store, v Validation) (*Verdict, error) {
	if v.Staged {
		found, err := reviewStaged(ctx, c, v.Index)
		if err != nil {
			return nil, err
		}
		return &Verdict{Diagnostics: found.Diagnostics}, nil
	}
	s, err := c.ReadScope(ctx, state.Scope{Library: true, AnyConfig: true})
	if err != nil {
		return nil, err
	}
	sel, err := selectFiles(s, v.Paths)
	if err != nil {
		return nil, err
	}
	verdict := &Verdict{Files: len(sel.files) + len(sel.messages) + len(sel.outside)}
	if v.Fix {
		verdict.Fixed, err = fix(c, sel)
		if err != nil {
			return nil, err
		}
		s, err = c.ReadScope(ctx, state.Scope{Library: true, AnyConfig: true})
		if err != nil {
			return nil, err
		}
	}
	problems := s.Diagnose()
	if v.Base != "" {
		verdict.Review, err = reviewBranch(ctx, s, v.Base)
		if err != nil {
			return nil, err
		}
		problems = withReview(problems, verdict.Review)
	}
	verdict.Diagnostics = slices.DeleteFunc(append(document.Diagnostics{}, problems...), func(d document.Diagnostic) bool {
		return !sel.has(d.Path)
	})
	for _, file := range sel.outside {
		verdict.Diagnostics = append(verdict.Diagnostics, judgeOutside(s, file).In(file)...)
	}
	return verdict, nil
}

// A selection is the files that a validation is about.
type selection struct {
	prefixes []string
	files    []string
	messages []string
	// outside are files on disk that are not the workspace's, such as a mission still to be moved in.
	outside []string
}

func (sel *selection) has(file string) bool {
	return slices.ContainsFunc(sel.prefixes, func(prefix string) bool {
		return prefix == "." || file == prefix || strings.HasPrefix(file, prefix+"/")
	})
}

func selectFiles(s *state.View, paths []string) (*selection, error) {
	sel := &selection{}
	if len(paths) == 0 {
		sel.prefixes = []string{"."}
	}
	for _, given := range paths {
		info, err := os.Lstat(given)
		if err != nil {
			it, unknown := s.Mission(filepath.Base(given))
			if unknown != nil {
				return nil, mission.Refuse("check the path, or give a mission's id", "there is no file %s", given)
			}
			sel.prefixes = append(sel.prefixes, it.Path)
			continue
		}
		inside, ok := s.Store.Relative(given)
		switch {
		case ok && (info.IsDir() || workspace.IsManaged(inside) || workspace.IsMessage(inside) ||
			slices.ContainsFunc(s.Strays, func(d document.Diagnostic) bool { return d.Path == inside })):
			sel.prefixes = append(sel.prefixes, inside)
		case info.IsDir():
			return nil, mission.Refuse("name its files, or its workspace with -C", "the folder %s is outside the workspace",
				given)
		default:
			sel.outside = append(sel.outside, given)
		}
	}
	for _, it := range s.Items {
		sel.files = append(sel.files, it.Path)
	}
	for _, f := range s.Files {
		sel.files = append(sel.files, f.Path)
	}
	boxes, err := s.Mailboxes()
	for _, box := range boxes {
		for _, l := range box.Files {
			if !l.Gone() && sel.has(l.Path) {
				sel.messages = append(sel.messages, l.Path)
			}
		}
	}
	sel.files = slices.DeleteFunc(sel.files, func(file string) bool { return !sel.has(file) })
	return sel, err
}

func fix(c *state.Store, sel *selection) (fixed []string, err error) {
	if len(sel.outside) > 0 {
		return nil, mission.Refuse("move it into the workspace first",
			"--fix changes only the workspace's files, and %s is not one", sel.outside[0])
	}
	for _, file := range slices.Concat(sel.files, sel.messages) {
		data := c.Workspace.ReadFile(file).Data
		strict, err := strictly(file, data)
		if err == nil && !bytes.Equal(strict, data) {
			err, fixed = c.Workspace.Replace(file, data, strict), append(fixed, file)
		}
		if err != nil {
			return nil, err
		}
	}
	return fixed, nil
}

func strictly(file string, data []byte) ([]byte, error) {
	if workspace.IsMessage(file) {
		return message.Strict(data)
	}
	return workspace.Strict(workspace.KindOf(file), file, data)
}

// judgeOutside tells a file's kind by its name, and reads it as if it were new in the workspace.
func judgeOutside(s *state.View, file string) document.Diagnostics {
	source := workspace.ReadSource(state.ResolveLinks(file))
	if source.Data == nil {
		return source.Problems
	}
	abs, _ := filepath.Abs(file) // it was read, so it has a path
	slashed, scratch := filepath.ToSlash(abs), &workspace.Catalog{}
	name := strings.ToLower(path.Base(slashed))
	switch {
	case name == partner.File:
		return workspace.Partners.Add(scratch, slashed, source.Data)
	case strings.Contains(slashed, "/personas/"):
		return workspace.Personas.Add(scratch, slashed, source.Data)
	case strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml"):
		return workspace.Configs.Add(scratch, slashed, source.Data)
	case strings.EqualFold(name, skill.File) && strings.Contains(slashed, "/agents/"):
		return workspace.Agents.Add(scratch, slashed, source.Data)
	case strings.EqualFold(name, skill.File):
		return workspace.Skills.Add(scratch, slashed, source.Data)
	case strings.HasPrefix(name, "flujo-"), strings.HasPrefix(name, "workflow-"):
		return workspace.Workflows.Add(scratch, slashed, source.Data)
	}
	const id = "(new)"
	f, problems := mission.Parse(id, source.Data, s.Config.Calendar)
	if f == nil {
		return problems
	}
	s.Board.Put(id, f.Mission)
	return append(problems, f.Locate(mission.Check(nil, f.Mission, &s.Rules, s.Board))...)
}

// withReview replaces a view's diagnostics with a review's, for the files that the review judged.
func withReview(problems document.Diagnostics, r *Review) document.Diagnostics {
	judged := map[string]bool{}
	for _, d := range r.Diagnostics {
		judged[d.Path] = true
	}
	problems = append(slices.DeleteFunc(problems, func(d document.Diagnostic) bool { return judged[d.Path] }),
		r.Diagnostics...)
	problems.Sort()
	return problems
}
