package checkout

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"control-mision/internal/base/i18n"
	"control-mision/internal/store/gitrepo"
)

// An indexEntry is a line of "git ls-files".
type indexEntry struct {
	gitlink bool
	// skipped is set for a file that a sparse checkout leaves out.
	skipped bool
}

func readIndex(ctx context.Context, git gitrepo.Program) (map[string]indexEntry, error) {
	records, err := git.List(ctx, "ls-files", "-z", "--stage", "-t")
	index := make(map[string]indexEntry, len(records))
	for _, record := range records {
		info, file, _ := strings.Cut(record, "\t")
		index[file] = indexEntry{gitlink: strings.HasPrefix(info[2:], string(gitrepo.Gitlink)), skipped: info[0] == 'S'}
	}
	return index, err
}

// trackedFiles are what the two indexes say of the folder.
type trackedFiles struct {
	// ours is mision's index, and theirs the agent's.
	ours, theirs map[string]indexEntry
	// touched are the files of ours that are not as it has them.
	touched []string
}

// readTracked changes nothing, and so can go on while the folder's commits are fetched.
func (s *saver) readTracked(ctx context.Context) (t trackedFiles, err error) {
	git := s.git(s.layout)
	var group errgroup.Group
	group.Go(func() (err error) {
		t.ours, err = readIndex(ctx, git)
		return err
	})
	group.Go(func() (err error) {
		t.touched, err = git.List(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=all")
		return err
	})
	if s.agentRepo != nil {
		group.Go(func() (err error) {
			t.theirs, err = readIndex(ctx, *s.agentRepo)
			return err
		})
	}
	err = group.Wait()
	if s.agentRepo == nil {
		t.theirs = t.ours
	}
	return t, err
}

// stage makes mision's index match the folder, and returns its tree. It is "git add --all", but for these:
//
//   - The folder's own index says which ignored files are tracked, and nothing else, so its flags can hide no change.
//   - A repository inside the folder gives its files, unless .gitmodules declares it.
//   - Secrets and generated files stay out.
func (s *saver) stage(ctx context.Context, tracked trackedFiles) (gitrepo.ID, error) {
	git := s.git(s.layout)
	if err := os.RemoveAll(filepath.Join(s.gitDir(), "index.lock")); err != nil { // a killed process may have left it
		return "", err
	}
	changes := s.trackedChanges(tracked)
	if err := s.linkSubmodules(ctx, tracked.theirs, changes); err != nil {
		return "", err
	}
	if err := s.apply(ctx, changes); err != nil {
		return "", err
	}
	if err := s.addUntracked(ctx); err != nil {
		return "", err
	}
	tree, err := git.Run(ctx, "write-tree", "--missing-ok") // a partial clone lacks the files that were left out
	return gitrepo.ID(tree), err
}

// indexChanges are edits to mision's index.
type indexChanges struct {
	// remove and add are paths. What is added is read from the folder.
	remove, add []string
	// entries are set as they are.
	entries map[string]gitrepo.Entry
}

func (s *saver) apply(ctx context.Context, changes *indexChanges) error {
	var lines []string
	for file, entry := range changes.entries {
		lines = append(lines, fmt.Sprintf("%s %s\t%s", entry.Mode, entry.ID, file))
	}
	if _, err := s.updateIndex(ctx, changes.remove, "--force-remove", "--stdin"); err != nil {
		return err
	}
	if _, err := s.updateIndex(ctx, lines, "--add", "--replace", "--index-info"); err != nil {
		return err
	}
	_, err := s.add(ctx, changes.add)
	return err
}

// add reads files into mision's index, and reports whether git said that it took every one.
func (s *saver) add(ctx context.Context, files []string) (all bool, err error) {
	said, err := s.updateIndex(ctx, files, "--add", "--replace", "--verbose", "--stdin")
	lines := make([]string, len(files))
	for i, file := range files {
		lines[i] = "add '" + file + "'"
	}
	return said == strings.Join(lines, "\n"), err
}

// updateIndex gives some records to "git update-index", if there are any, and returns its output.
func (s *saver) updateIndex(ctx context.Context, records []string, flags ...string) (string, error) {
	if len(records) == 0 {
		return "", nil
	}
	input := strings.Join(records, "\x00") + "\x00"
	return s.git(s.layout).RunWithInput(ctx, input, append([]string{"update-index", "-z"}, flags...)...)
}

// isFile reports whether git could store what is at a path: a file or a link, with no link on the way to it.
func (s *saver) isFile(file string) bool {
	info, err := os.Lstat(s.path(file))
	if err != nil || !info.Mode().IsRegular() && info.Mode()&os.ModeSymlink == 0 {
		return false
	}
	return s.isRealDir(path.Dir(file))
}

// isRealDir reports whether a path is a folder, with no link on the way to it.
func (s *saver) isRealDir(file string) bool {
	for dir := s.path(file); len(dir) > len(s.Dir); dir = filepath.Dir(dir) {
		if !isDir(dir) {
			return false
		}
	}
	return true
}

// trackedChanges finds the edits and deletions of the files that either index tracks.
func (s *saver) trackedChanges(t trackedFiles) *indexChanges {
	ours, theirs, touched := t.ours, t.theirs, t.touched
	changes := &indexChanges{entries: map[string]gitrepo.Entry{}}
	for file, entry := range ours {
		if _, tracked := theirs[file]; !tracked {
			// If it is still there and is not ignored, it comes back as an untracked file.
			changes.remove = append(changes.remove, file)
		} else if entry.skipped && s.isFile(file) {
			changes.remove = append(changes.remove, file) // which clears its mark
			touched = append(touched, file)
		}
	}
	for file := range theirs {
		if _, known := ours[file]; !known {
			touched = append(touched, file)
		}
	}
	for _, file := range touched {
		entry, tracked := theirs[file]
		switch {
		case !tracked, slices.Contains(s.options.Secrets, file):
		case s.isFile(file):
			changes.add = append(changes.add, file)
		case !entry.skipped:
			changes.remove = append(changes.remove, file)
		}
	}
	return changes
}

// linkSubmodules saves the submodules, old and new, and adds to the changes the commits to record for them.
func (s *saver) linkSubmodules(ctx context.Context, theirs map[string]indexEntry, changes *indexChanges) error {
	old := map[string]bool{}
	for _, sub := range s.layout.Submodules {
		old[sub.Path] = true
		if !theirs[sub.Path].gitlink || s.isFile(sub.Path) {
			continue
		}
		if !s.isRealDir(sub.Path) {
			changes.remove = append(changes.remove, sub.Path)
			continue
		}
		commit, err := s.saveSubmodule(ctx, sub)
		if err != nil {
			return err
		}
		changes.entries[sub.Path] = gitrepo.Entry{Mode: gitrepo.Gitlink, ID: commit}
	}
	if !exists(s.path(".gitmodules")) {
		return nil
	}
	declared := declaredSubmodules(ctx, s.Source.git(), "--file="+s.path(".gitmodules"))
	for _, dir := range slices.Sorted(maps.Keys(declared)) {
		if old[dir] || !theirs[dir].gitlink || !exists(s.path(dir+"/.git")) {
			continue
		}
		s.nestedRepos[dir] = true
		if commit := s.publishedHead(ctx, dir); commit != "" {
			changes.entries[dir] = gitrepo.Entry{Mode: gitrepo.Gitlink, ID: commit}
		}
	}
	return nil
}

// untracked lists the files that are still to be added, and the repositories that git did not enter.
func (s *saver) untracked(ctx context.Context) (files, repositories []string, err error) {
	listed, err := s.git(s.layout).List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	for _, file := range listed {
		file, isRepository := strings.CutSuffix(file, "/")
		switch {
		case s.nestedRepos[file], slices.Contains(s.options.Secrets, file):
		case s.options.Generated != nil && s.options.Generated(file):
		case isRepository:
			repositories = append(repositories, file)
		default:
			files = append(files, file)
		}
	}
	return files, repositories, err
}

// addUntracked adds untracked files in rounds, until none is left. git enters a nested repository only if the index has
// a path inside it, so each gets a placeholder entry, which is removed at the end.
func (s *saver) addUntracked(ctx context.Context) error {
	var placeholders []string
	seen := map[string]bool{}
	for {
		files, repositories, err := s.untracked(ctx)
		if err != nil {
			return err
		}
		changes := &indexChanges{entries: map[string]gitrepo.Entry{}}
		for _, file := range files {
			if !seen[file] {
				changes.add = append(changes.add, file)
			}
			seen[file] = true
		}
		for _, dir := range repositories {
			if seen[dir] {
				files = append(files, dir)
				continue
			}
			seen[dir] = true
			if hasCommitsBeyond(ctx, s.repositoryIn(s.path(dir)), "HEAD", "--remotes", "--tags") {
				s.leaveInFolder(i18n.Textf("branches or stashes of the repository in %s", dir), dir)
			}
			placeholder := dir + "/.mision-placeholder"
			placeholders = append(placeholders, placeholder)
			changes.entries[placeholder] = gitrepo.Entry{Mode: gitrepo.Regular, ID: s.layout.Commit} // any id will do
		}
		if len(changes.add)+len(changes.entries) == 0 {
			// git passes over some names, such as ".GIT", with only a warning.
			if len(files) > 0 {
				s.leaveInFolder("files whose names git refuses", files[0])
			}
			return s.apply(ctx, &indexChanges{remove: placeholders})
		}
		if err := s.apply(ctx, &indexChanges{entries: changes.entries}); err != nil {
			return err
		}
		tookAll, err := s.add(ctx, changes.add)
		if err != nil {
			return err
		}
		if tookAll && len(repositories) == 0 && len(changes.add) == len(files) { // another round would find nothing
			return s.apply(ctx, &indexChanges{remove: placeholders})
		}
	}
}
