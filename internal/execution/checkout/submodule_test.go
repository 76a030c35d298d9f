//go:build unix

package checkout

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
)

// withSubmodules makes a repository with the submodule "theme", which has the submodule "icons". It returns the
// theme's remote too. The caller must allow git's file protocol.
func withSubmodules(t *testing.T) (user, theme *testbed.Dir) {
	icons := newUser(t, "echo star > star")
	theme = newUser(t, "git submodule add -q "+icons.Root+" icons")
	return newUser(t, "git submodule add -q "+theme.Root+" theme; git submodule update -q --init --recursive"), theme
}

func TestSubmodules(t *testing.T) {
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	for name, c := range map[string]struct{ script, changes, aside, kept string }{
		"untouched": {"echo b > new", "A new", "", ""},
		"an edit":   {"echo dark > theme/dark; echo b > new", "A new", "changes to the submodule theme", "dark"},
		"a commit": {"cd theme; echo dark > dark; " + commitAll + "cd ..; " + commitAll, "",
			"changes to the submodule theme", "dark"},
		"a stash": {"cd theme; echo dark > README; git stash -q", "", "a stash in the submodule theme", "README"},
		"an inner edit": {"echo dark > theme/icons/moon", "",
			"changes to the submodule icons in the submodule theme", "moon"},
		"moved back":    {"git -C theme checkout -q HEAD^; rm -rf theme/icons", "M theme", "", ""},
		"moved forward": {"git -C $THEME commit -q --allow-empty -m Newer; cd theme; git fetch -q; git checkout -q origin/main", "M theme", "", ""},
		"removed":       {"git rm -q theme", "M .gitmodules, D theme", "", ""},
		"added":         {"git submodule add -q $THEME other", "M .gitmodules, A other", "", ""},
		"added, and used": {"git submodule add -q $THEME other; echo dark > other/dark", "M .gitmodules",
			"changes to the submodule other", ""},
	} {
		t.Run(name, func(t *testing.T) {
			user, theme := withSubmodules(t)
			f := checkOut(t, user)
			if f.folder.Read("theme/icons/star") != "star\n" || strings.HasPrefix(f.folder.Git("submodule", "status"), "-") {
				t.Fatal("the submodules are not there")
			}
			saved := f.work("THEME=" + theme.Root + "\n" + c.script)
			if changes, aside := f.changes(saved), f.asides(saved); changes != c.changes || aside != c.aside {
				t.Fatalf("it changed %q and set aside %q, want %q and %q", changes, aside, c.changes, c.aside)
			}
			if c.kept != "" && user.Git("-C", saved.Aside[0].Repo, "show", saved.Aside[0].Ref+":"+c.kept) != "dark" {
				t.Errorf("%+v does not keep it", saved.Aside[0])
			}
			f.reset(saved.Commit)
			f.reset(f.start)
			if user.Git("status", "--porcelain") != "" {
				t.Error("the user's checkout changed")
			}
		})
	}
}

func TestASubmoduleThatTheUserLacks(t *testing.T) {
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	upstream, theme := withSubmodules(t)
	clone := func() *testbed.Dir {
		user := testbed.NewDir(t)
		user.Git("clone", "--quiet", upstream.Root, ".")
		return user
	}
	if f := checkOut(t, clone()); f.folder.Read("theme/icons/star") != "star\n" {
		t.Error("it was not downloaded")
	}

	testbed.Must(t, RemoveAll(theme.Root))
	f := checkOut(t, clone())
	var said string
	target := f.target(f.start)
	target.Log = func(format string, args ...any) { said = cmp.Or(said, fmt.Sprintf(format, args...)) }
	testbed.Must(t, f.Reset(t.Context(), target))
	saved := f.work("echo dark > theme/dark")
	if !strings.Contains(said, "theme stays empty") || len(saved.Aside) != 1 || saved.Aside[0].Path != f.path("theme") {
		t.Errorf("it said %q, and set aside %+v", said, saved.Aside)
	}
}

func TestARelativeAddressStartsFromTheRepositorysOwn(t *testing.T) {
	for origin, want := range map[string]string{
		"https://git.example.com/team/app.git": "https://git.example.com/team/theme.git",
		"git@git.example.com:app.git":          "git@git.example.com:theme.git",
		"":                                     "/src/theme.git",
	} {
		config := gitConfig{all: map[string]string{"remote.origin.url": origin}}
		if got := (Source{UserDir: "/src/app"}).resolveURL("../theme.git", config); got != want {
			t.Errorf("from %q: got %s, want %s", origin, got, want)
		}
	}
}
