// Package setup has the one-off jobs: making a workspace, installing git hooks, importing, archiving, and generating
// pages.
package setup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/project"
	"control-mision/internal/rules/teampack"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/workspace"
)

// ExampleID is the mission that a new workspace may start with.
const ExampleID mission.ID = "proyecto-001"

// A Setup says where to make a workspace, and what with.
type Setup struct {
	// Caller may not be a running agent. The commits are by git's user.
	Caller    state.Caller
	Dir       string
	Templates fs.FS
	Example   bool
	// Language is that of a new workspace, as a person would type it. The default is Spanish.
	Language string
	// Pack names an optional team to add. A workspace that exists gets nothing else.
	Pack string
	// Branch gives the workspace a branch of its own in the repository that holds From, checked out at Dir.
	Branch, From string
}

// An Installed is what Init did.
type Installed struct {
	Workspace string `json:"workspace"`
	Branch    string `json:"branch"`
	// Written and Kept are the templates that were missing, and those that were there.
	Written []string `json:"written"`
	Kept    []string `json:"kept"`
	// Checks, Setup and Copy are what the code's own files suggested.
	Checks []string `json:"checks,omitempty"`
	Setup  string   `json:"setup,omitempty"`
	Copy   []string `json:"copy,omitempty"`
	// NotCopied are the checkout's files of settings, such as .env, which git ignores and Copy lacks.
	NotCopied []string `json:"not_copied,omitempty"`
	// Example is the path of the example mission, if it is there.
	Example string `json:"example,omitempty"`

	// language is that of the templates.
	language i18n.Language
}

// Init writes and commits what a workspace lacks. It overwrites nothing.
func Init(ctx context.Context, setup Setup) (*Installed, error) {
	if setup.Pack != "" && !slices.Contains(teampack.Names(), setup.Pack) {
		return nil, mission.Refuse(i18n.Textf("use one of: %s", strings.Join(teampack.Names(), ", ")), "there is no pack %s",
			document.Quote(setup.Pack))
	}
	if err := setup.checkLanguage(); err != nil {
		return nil, err
	}
	repo, err := setup.repository()
	if err != nil {
		return nil, err
	}
	c := state.New(workspace.New(repo))
	defer c.Close()
	var done *Installed
	err = txn.Update(
		ctx,
		c,
		txn.Options{Caller: state.Caller{Run: setup.Caller.Run}, NoView: true},
		func(tx *txn.Tx) error {
			done, err = install(ctx, tx, setup)
			return err
		},
	)
	if err == nil && setup.Pack != "" {
		err = addPack(ctx, c, setup.Pack, done)
	}
	if err == nil && setup.Example {
		done.Example, err = addExample(ctx, c, setup.templatesIn(done.language))
	}
	return done, err
}

func (setup Setup) repository() (*gitrepo.Repo, error) {
	if repo, err := gitrepo.Open(setup.Dir); err == nil {
		head, err := repo.Head()
		if err == nil && setup.Branch != "" && head.Branch != setup.Branch {
			err = mission.Refuse(
				i18n.Textf(
					"name a new folder for the branch: mision init --branch %s ../%s",
					setup.Branch,
					path.Base(setup.Branch),
				),
				"%s is a checkout of another branch",
				repo.Root,
			)
		}
		return repo, err
	}
	if info, err := os.Stat(setup.Dir); err == nil && !info.IsDir() {
		return nil, mission.Refuse("name a folder", "%s is a file", setup.Dir)
	}
	if setup.Branch != "" {
		return setup.worktree()
	}
	if outer, err := gitrepo.Enclosing(setup.Dir); err == nil {
		abs, _ := filepath.Abs(setup.Dir) // Enclosing has done the same
		if inside, err := filepath.Rel(outer.Root, state.ResolveLinks(abs)); err == nil && outer.Tracks(inside) {
			return nil, mission.Refuse(
				`run "mision init" at its top, or give the missions a branch of their own: mision init --branch misiones ../misiones`,
				"%s is a folder of the repository %s",
				setup.Dir,
				outer.Root,
			)
		}
	}
	return gitrepo.Init(setup.Dir)
}

func (setup Setup) worktree() (*gitrepo.Repo, error) {
	code, err := gitrepo.Enclosing(setup.From)
	if err != nil {
		return nil, mission.Refuse("run it in the checkout of your code, or leave --branch out",
			"--branch needs a git repository, and there is none here")
	}
	defer code.Close()
	if !code.ValidBranch(setup.Branch) {
		return nil, mission.Refuse("use a name such as misiones", "%s cannot be the name of a branch",
			document.Quote(setup.Branch))
	}
	if top, _, _ := strings.Cut(setup.Branch, "/"); strings.EqualFold(top+"/", mission.ID("").Branch()) {
		return nil, mission.Refuse("use a name such as misiones",
			"%s would be in the way of the missions' own branches, which are mision/<id>", document.Quote(setup.Branch))
	}
	if entries, _ := os.ReadDir(setup.Dir); len(entries) > 0 {
		return nil, mission.Refuse("name a new or empty folder", "%s is not empty", setup.Dir)
	}
	return code.AddWorktree(setup.Dir, setup.Branch)
}

func install(ctx context.Context, tx *txn.Tx, setup Setup) (*Installed, error) {
	tx, err := tx.Read(ctx, state.Scope{AnyConfig: true})
	if err != nil {
		return nil, err
	}
	c, s := tx.Store, tx.View
	if reason := c.Unwritable(s.Head); reason != nil {
		return nil, reason
	}
	if s.ConfigErrors != nil && s.ConfigErrors[0].Code == config.CodeNewerFormat {
		return nil, s.ConfigError()
	}
	code := c.Workspace.Root
	if beside, err := gitrepo.Enclosing(setup.From); err == nil && setup.Branch != "" {
		code = beside.Root
	}
	tracked, err := gitrepo.Program{Dir: code}.List(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	proposal := project.Propose(os.DirFS(code), tracked)
	files, err := templateFiles(setup.Templates, s.Head.Branch, setup.base(s), proposal)
	if err != nil {
		return nil, err
	}
	language, err := setup.templateLanguage(s)
	if err == nil && language == i18n.English {
		files, err = translate(files)
	}
	if err != nil {
		return nil, err
	}
	done := &Installed{Workspace: c.Workspace.Root, Branch: s.Head.Branch, Written: []string{}, Kept: []string{}}
	done.language = language
	if setup.Pack != "" && s.ConfigErrors == nil && len(s.Agents.Roster) > 0 {
		return done, nil
	}
	p := txn.NewChangeset(s)
	var changes []gitrepo.Change
	for _, file := range files {
		if _, err := os.Lstat(c.Workspace.Abs(file.Path)); !errors.Is(err, fs.ErrNotExist) {
			done.Kept = append(done.Kept, file.Path)
			continue
		}
		// What was deleted and is not committed yet stays deleted.
		if committed, err := c.Workspace.Find(s.Head.Commit, file.Path); err != nil {
			return nil, err
		} else if committed.ID == "" {
			p.Seen[file.Path] = nil
			changes = append(changes, file)
			done.Written = append(done.Written, file.Path)
		}
	}
	if len(changes) > 0 {
		record := history.Record{
			Topic: "workspace", Transition: mission.Transition{Event: mission.Create},
			Body: "The config, the agents, their skills and the workflows.",
		}
		if s.ConfigErrors == nil {
			record.Summary = "add the files that were missing"
			record.Body = "- " + strings.Join(done.Written, "\n- ")
		}
		p.Add(record, s.ActorNamed(""), changes...)
	}
	_, err = tx.Commit(ctx, p)
	if err != nil || !slices.Contains(done.Written, config.Path) {
		return done, err
	}
	s, err = c.ReadLocked(ctx, state.Scope{AnyConfig: true})
	if err != nil {
		return nil, err
	}
	done.Checks = slices.Sorted(slices.Values(proposal.Checks.Names()))
	done.Setup = proposal.Setup.String()
	done.Copy = proposal.Setup.Copy
	done.NotCopied = proposal.NotCopied
	if err := s.TrustSandbox(); err != nil {
		return done, err
	}
	return done, txn.AcceptOwn(s, state.SettingChecks, state.SettingSetup)
}

// base is the repository's default branch. One that has only the workspace's branch so far gets that.
func (setup Setup) base(s *state.View) string {
	return cmp.Or(s.Workspace.DefaultBranch(setup.Branch), s.Head.Branch)
}

func configFor(data []byte, branch, base string, proposal project.Proposal) ([]byte, error) {
	data, err := config.Set(data, document.Text(branch), "branch")
	if err == nil {
		data, err = config.Set(data, document.Text(base), "base")
	}
	if err != nil {
		return nil, err
	}
	return config.SetCommands(data, proposal.Setup, proposal.Checks)
}

func templateFiles(templates fs.FS, branch, base string, proposal project.Proposal) ([]gitrepo.Change, error) {
	files, err := readTemplates(templates)
	if err != nil {
		return nil, err
	}
	settings := findConfig(files)
	settings.Data, err = configFor(settings.Data, branch, base, proposal)
	return append([]gitrepo.Change{
		{Path: ".gitignore", Data: []byte("# Agents' private data\n/user/\n")},
		{Path: workspace.MissionsDir + "/.gitkeep", Data: []byte{}},
	}, files...), err
}

func findConfig(files []gitrepo.Change) *gitrepo.Change {
	return &files[slices.IndexFunc(files, func(file gitrepo.Change) bool { return file.Path == config.Path })]
}

// readTemplates reads every template but the example mission.
func readTemplates(templates fs.FS) (files []gitrepo.Change, err error) {
	err = fs.WalkDir(templates, ".", func(file string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || strings.HasPrefix(file, workspace.MissionsDir+"/") {
			return err
		}
		change := gitrepo.Change{Path: file}
		change.Data, err = fs.ReadFile(templates, file)
		if bytes.HasPrefix(change.Data, []byte("#!")) {
			change.Mode = gitrepo.Executable
		}
		files = append(files, change)
		return err
	})
	return files, err
}

// addPack commits the files of a pack, but for those whose name or place is taken.
func addPack(ctx context.Context, c *state.Store, name string, done *Installed) error {
	var written, kept []string
	err := team.EditCatalog(ctx, c, state.Caller{}, func(s *state.View, p *txn.Changeset, by state.Actor) error {
		var changes []gitrepo.Change
		written, kept = nil, nil
		err := fs.WalkDir(teampack.Files(name, done.language), ".", func(file string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() {
				return err
			}
			if kind := workspace.KindOf(file); c.HasFile(file) || kind != nil && s.FileNamed(kind, kind.Name(file)) != nil {
				kept = append(kept, file)
				return nil
			}
			data, err := fs.ReadFile(teampack.Files(name, done.language), file)
			p.Seen[file] = nil
			changes = append(changes, gitrepo.Change{Path: file, Data: data})
			written = append(written, file)
			return err
		})
		if len(changes) > 0 {
			p.Add(history.Record{
				Topic: "workspace", Transition: mission.Transition{Event: mission.Create}, Summary: "add the pack " + name,
			}, by, changes...)
		}
		return err
	})
	done.Written, done.Kept = append(done.Written, written...), append(done.Kept, kept...)
	return err
}

func addExample(ctx context.Context, c *state.Store, templates fs.FS) (file string, err error) {
	file = workspace.MissionPath(ExampleID)
	data, err := fs.ReadFile(templates, file)
	if err != nil {
		return "", err
	}
	err = txn.Update(ctx, c, txn.Options{}, func(tx *txn.Tx) (err error) {
		s := tx.View
		if it := s.ByID[ExampleID]; it != nil {
			file = it.Path
			return nil
		}
		p := txn.ChangesetFor(s, file, nil)
		var problems document.Diagnostics
		p.File, problems = mission.Parse(ExampleID, data, s.Config.Calendar)
		if p.File == nil {
			return &fault.Invalid{Message: "the example is invalid", Diagnostics: problems.In(file)}
		}
		_, err = command.Perform(ctx, tx, p, p.File.Mission, command.Operation{
			By: s.ActorNamed(""), Act: func(mc *mission.Machine) (mission.SubtaskID, error) { return "", mc.Create() },
		})
		return err
	})
	return file, err
}
