package workspace

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"control-mision/internal/agent"
	"control-mision/internal/config"
	"control-mision/internal/document"
	"control-mision/internal/gitrepo"
	"control-mision/internal/mission"
	"control-mision/internal/skill"
)

// A Catalog is all that a workspace has beside its missions.
type Catalog struct {
	mission.Rules
	Skills []*skill.Skill
	// Files are the ones that were read, valid or not.
	Files []*CatalogFile
	// Strays are about folders that are not read.
	Strays document.Diagnostics
	// Unusable is set when no version of the config can be read: Config is then the default.
	Unusable document.Diagnostics
}

// A CatalogFile is a working file of the catalog.
type CatalogFile struct {
	Path string
	Kind *Kind
	Source
}

// ReadCatalog reads the files of some kinds. In place of an invalid one, its last valid committed version is in force.
func (w *Workspace) ReadCatalog(ctx context.Context, head gitrepo.ID, kinds []*Kind) (*Catalog, error) {
	c := &Catalog{}
	for _, kind := range kinds {
		for _, file := range w.filesOf(c, kind) {
			f := &CatalogFile{file, kind, w.ReadFile(file)}
			if f.Data != nil {
				f.Problems = kind.Add(c, file, f.Data)
			} else if !f.Exists() && kind == Configs {
				f.Problems = document.Diagnostics{document.Top.Error("missing-file", "the config is missing", "bring it back: git restore "+file)}
			}
			f.Problems, c.Files = f.Problems.In(file), append(c.Files, f)
			if f.Problems.Failed() && f.Problems[0].Code != config.CodeNewerFormat {
				if err := w.addCommitted(ctx, c, head, f); err != nil {
					return nil, err
				}
			}
		}
	}
	c.finish()
	return c, nil
}

// maxFallback is how far back a valid version is looked for.
const maxFallback = 20

func (w *Workspace) addCommitted(ctx context.Context, c *Catalog, head gitrepo.ID, f *CatalogFile) error {
	tried := 0
	for rev, err := range w.Log(ctx, head, f.Path) {
		if err != nil {
			return err
		}
		if len(rev.Files) == 0 || rev.Files[0].After == "" {
			continue
		}
		// One that cannot be read is no better than an invalid one.
		data, err := w.Content(f.Path, rev.Files[0].After)
		if tried++; err == nil && !f.Kind.Add(c, f.Path, data).Failed() || tried == maxFallback {
			break
		}
	}
	return nil
}

// finish checks what one file says of another.
func (c *Catalog) finish() {
	slices.SortFunc(c.Agents, func(a, b *agent.Agent) int { return strings.Compare(a.Name, b.Name) })
	i := slices.IndexFunc(c.Files, func(f *CatalogFile) bool { return f.Kind == Configs })
	if c.Config == nil {
		if c.Config = config.Default(); i >= 0 {
			c.Unusable = c.Files[i].Problems.Errors()
		}
	}
	if _, known := c.Member(c.Config.Coordinator); !known && i >= 0 && !c.Files[i].Problems.Failed() {
		c.Files[i].Problems = append(c.Files[i].Problems, document.Diagnostics{c.Config.CoordinatorAt.Warning("unknown-coordinator",
			fmt.Sprintf("the coordinator, %s, is not an agent", document.Quote(c.Config.Coordinator)),
			"name one of the folders in agents/")}.In(config.Path)...)
	}
}

// Problems lists what is wrong in the catalog.
func (c *Catalog) Problems() document.Diagnostics {
	problems := slices.Clone(c.Strays)
	for _, f := range c.Files {
		problems = append(problems, f.Problems...)
	}
	return problems
}

func (w *Workspace) filesOf(c *Catalog, kind *Kind) (files []string) {
	if kind == Configs {
		return []string{config.Path}
	}
	for _, dir := range kind.dirs {
		entries, problems := w.list(dir)
		c.Strays = append(c.Strays, problems...)
		for _, e := range entries {
			file := path.Join(dir, e.Name())
			switch {
			case kind.file == "":
				if kind.Holds(file) {
					files = append(files, file)
				}
			case !kind.Holds(file + "/" + kind.file), e.Type().IsRegular():
			case !e.IsDir():
				c.Strays = append(c.Strays, document.Diagnostics{notRegular()}.In(file)...)
			default:
				files = append(files, w.fileIn(c, kind, file)...)
			}
		}
	}
	return files
}

// fileIn finds the one file that makes a folder what it is, in any case.
func (w *Workspace) fileIn(c *Catalog, kind *Kind, dir string) []string {
	entries, problems := w.readDir(dir)
	c.Strays = append(c.Strays, problems...)
	for _, e := range entries {
		if strings.EqualFold(e.Name(), kind.file) {
			return []string{dir + "/" + e.Name()}
		}
	}
	if len(entries) > 0 {
		c.Strays = append(c.Strays, document.Diagnostics{document.Top.Warning("missing-file",
			fmt.Sprintf("the folder has no %s, so it is not read", kind.file), fmt.Sprintf("add %s/%s", dir, kind.file))}.In(dir)...)
	}
	return nil
}
