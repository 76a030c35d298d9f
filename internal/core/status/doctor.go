package status

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// Health is how a check came out.
type Health string

// The outcomes. Only Broken keeps mision from working.
const (
	Healthy Health = "ok"
	Ailing  Health = "warning"
	Broken  Health = "error"
)

// A Checkup is one thing that Doctor looked at.
type Checkup struct {
	Name    string `json:"name"`
	Status  Health `json:"status"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// Doctor checks the set-up of the workspace that holds a folder.
func Doctor(ctx context.Context, caller state.Caller, dir string) []Checkup {
	checks := []Checkup{checkGit()}
	c, err := state.OpenAs(caller, dir)
	if err != nil {
		return append(checks, broken("workspace", err))
	}
	defer c.Close()
	// The cache comes first, since reading the workspace mends it.
	cache := checkCache(c)
	s, err := c.ReadScope(ctx, state.Scope{Library: true, AnyConfig: true})
	if err != nil {
		return append(checks, broken("workspace", err))
	}
	checks = append(checks, Checkup{"workspace", Healthy, c.Workspace.Root, ""}, checkIdentity(c),
		checkBranch(s), checkLocks(c),
		checkFiles("config", "the config, agents, skills and workflows are valid", s.Catalog.Problems()),
		checkFiles("missions", mission.Plural(len(s.Items), "mission")+", all valid", s.MissionErrors()),
		checkWatches(s), cache, checkObjects(c), checkDaemon(c), checkAlerts(s))
	return slices.Concat(checks, checkProof(ctx, s), checkWorkers(s))
}

func broken(name string, err error) Checkup {
	_, hint := fault.Explain(err)
	if strings.Contains(hint, "doctor") {
		hint = `run "git status" there to see what git needs`
	}
	return Checkup{name, Broken, err.Error(), hint}
}

func checkGit() Checkup {
	version, err := gitrepo.Version()
	least := gitrepo.MinimumVersion
	hint := fmt.Sprintf("install git %d.%d or later, and put it on PATH", least[0], least[1])
	switch {
	case err != nil:
		return Checkup{"git", Broken, err.Error(), hint}
	case version[0] < least[0] || version[0] == least[0] && version[1] < least[1]:
		return Checkup{"git", Broken, fmt.Sprintf("git %d.%d is too old", version[0], version[1]), hint}
	}
	return Checkup{"git", Healthy, fmt.Sprintf("git %d.%d", version[0], version[1]), ""}
}

func checkIdentity(c *state.Store) Checkup {
	user, configured := c.Workspace.User()
	if !configured {
		return Checkup{"identity", Ailing, "git has no identity, so your commits are by " + user.String(),
			`git config --global user.name "Your Name"; git config --global user.email you@example.com`}
	}
	return Checkup{"identity", Healthy, user.String(), ""}
}

func checkBranch(s *state.View) Checkup {
	if reason := s.Held(); reason != nil {
		return Checkup{"branch", Ailing, "the daemon only validates, as " + reason.Message, reason.Hint}
	}
	return Checkup{"branch", Healthy, s.Head.Branch, ""}
}

func checkLocks(c *state.Store) Checkup {
	for _, lock := range c.Workspace.Locks() {
		age := lock.Age.Round(time.Second)
		switch {
		case lock.Ours && age > 2*time.Second:
			return Checkup{"locks", Ailing, lock.Path + " was left by a mision that was killed",
				`"mision reconcile" finishes its commit and clears it`}
		case !lock.Ours:
			status := Ailing
			if age > time.Minute {
				status = Broken
			}
			return Checkup{"locks", status, fmt.Sprintf("another program has held %s for %s", lock.Path, age),
				"let it finish; if no git is running, delete that file"}
		}
	}
	return Checkup{"locks", Healthy, "none is held", ""}
}

func checkFiles(name, healthy string, problems document.Diagnostics) Checkup {
	if errors := problems.Errors(); len(errors) > 0 {
		return Checkup{name, Broken, errors[0].String(), errors[0].Hint + `; "mision validate" lists every problem`}
	}
	if len(problems) > 0 {
		return Checkup{name, Ailing, problems[0].String(), problems[0].Hint}
	}
	return Checkup{name, Healthy, healthy, ""}
}

func checkWatches(s *state.View) Checkup {
	needed := len(s.Items) + len(s.Files) + 16
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	switch {
	case s.Store.Workspace.OnNetworkDrive():
		return Checkup{"watches", Ailing, "the workspace is on a network drive, so the daemon polls",
			"a local disk answers saves sooner"}
	case err != nil:
		return Checkup{"watches", Healthy, "the system states no limit on watches", ""}
	case needed > limit*8/10:
		return Checkup{"watches", Ailing,
			fmt.Sprintf("about %d folders to watch, and the limit is %d: past it the daemon polls", needed, limit),
			fmt.Sprintf("sudo sysctl fs.inotify.max_user_watches=%d", 4*needed)}
	}
	return Checkup{"watches", Healthy, fmt.Sprintf("about %d of %d", needed, limit), ""}
}

func checkCache(c *state.Store) Checkup {
	if err := c.Workspace.CheckCache(); err != nil {
		return Checkup{"cache", Ailing, err.Error(),
			"it is rebuilt by itself; if this stays, check the permissions of " + c.Workspace.PrivateDir()}
	}
	return Checkup{"cache", Healthy, c.Workspace.PrivateDir(), ""}
}

func checkObjects(c *state.Store) Checkup {
	loose, err := c.Workspace.LooseObjects()
	switch {
	case err != nil:
		return broken("objects", err)
	case loose > 50_000:
		return Checkup{"objects", Ailing, fmt.Sprintf("%d objects are not packed", loose), `run "git gc"`}
	}
	return Checkup{"objects", Healthy, fmt.Sprintf("%d not packed yet", loose), ""}
}

func checkDaemon(c *state.Store) Checkup {
	if d := c.Workspace.Daemon(); d != nil {
		return Checkup{"daemon", Healthy, d.String(), ""}
	}
	return Checkup{"daemon", Healthy, `not running; commands work without it, and "mision serve" starts it`, ""}
}

func checkAlerts(s *state.View) Checkup {
	if alerts := machineAlerts(s); len(alerts) > 0 {
		return Checkup{"sharing", Ailing, alerts[0].Message, alerts[0].Hint}
	}
	return Checkup{"sharing", Healthy, "nothing is untrusted, in conflict or out of step", ""}
}

func checkWorkers(s *state.View) []Checkup {
	st := schedule.WorkerConfigOf(s)
	roll, fresh := schedule.KnownWorkers(s)
	if !st.Remote() || !fresh {
		return nil
	}
	for _, entry := range s.Config.Repos {
		code, err := coderepo.Open(s, &mission.Mission{Repo: entry.Name})
		if err == nil {
			err = code.Shared()
			code.Close()
		}
		if err != nil {
			return []Checkup{broken("workers", err)}
		}
	}
	if trouble := roll.Problem(); roll.Trouble != nil {
		return []Checkup{broken("workers", trouble)}
	} else if trouble != nil {
		return []Checkup{{"workers", Ailing, trouble.Message, trouble.Hint}}
	}
	return []Checkup{{"workers", Healthy, fmt.Sprintf("Temporal answers at %s; %s",
		st.Temporal.Address, cmp.Or(roll.String(), "no partner is enabled")), ""}}
}
