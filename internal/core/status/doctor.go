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
	Warning Health = "warning"
	Broken  Health = "error"
)

// A Finding is the result of one of Doctor's checks.
type Finding struct {
	Name    string `json:"name"`
	Status  Health `json:"status"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// Doctor checks the set-up of the workspace that holds a folder.
func Doctor(ctx context.Context, caller state.Caller, dir string) []Finding {
	checks := []Finding{checkGit()}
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
	checks = append(checks, Finding{"workspace", Healthy, c.Workspace.Root, ""}, CheckIdentity(c),
		checkBranch(s), checkLocks(c),
		checkFiles("config", "the config, agents, skills and workflows are valid", s.Catalog.Problems()),
		checkFiles("missions", mission.Plural(len(s.Items), "mission")+", all valid", s.MissionErrors()),
		checkWatches(s), cache, checkObjects(c), checkDaemon(c), checkAlerts(s))
	return slices.Concat(checks, checkProof(ctx, s), []Finding{checkSandbox(ctx, s), checkPartners(s)}, checkWorkers(s))
}

func broken(name string, err error) Finding {
	_, hint := fault.Explain(err)
	if hint.String() == fault.DefaultHint {
		hint = `run "git status" there to see what git needs`
	}
	return Finding{name, Broken, err.Error(), hint.String()}
}

func checkGit() Finding {
	version, err := gitrepo.Version()
	least := gitrepo.MinimumVersion
	hint := fmt.Sprintf("install git %d.%d or later, and put it on PATH", least[0], least[1])
	switch {
	case err != nil:
		return Finding{"git", Broken, err.Error(), hint}
	case version[0] < least[0] || version[0] == least[0] && version[1] < least[1]:
		return Finding{"git", Broken, fmt.Sprintf("git %d.%d is too old", version[0], version[1]), hint}
	}
	return Finding{"git", Healthy, fmt.Sprintf("git %d.%d", version[0], version[1]), ""}
}

// CheckIdentity says in whose name commits are made.
func CheckIdentity(c *state.Store) Finding {
	user, configured := c.Workspace.User()
	if !configured {
		return Finding{"identity", Warning, "git has no identity, so your commits are by " + user.String(),
			`git config --global user.name "Your Name"; git config --global user.email you@example.com`}
	}
	return Finding{"identity", Healthy, user.String(), ""}
}

func checkBranch(s *state.View) Finding {
	if reason := s.Held(); reason != nil {
		return Finding{"branch", Warning, "the daemon only validates, as " + reason.Message.String(), reason.Hint.String()}
	}
	return Finding{"branch", Healthy, s.Head.Branch, ""}
}

func checkLocks(c *state.Store) Finding {
	for _, lock := range c.Workspace.Locks() {
		age := lock.Age.Round(time.Second)
		switch {
		case lock.Ours && age > 2*time.Second:
			return Finding{"locks", Warning, lock.Path + " was left by a mision that was killed",
				`"mision reconcile" finishes its commit and clears it`}
		case !lock.Ours:
			status := Warning
			if age > time.Minute {
				status = Broken
			}
			return Finding{"locks", status, fmt.Sprintf("another program has held %s for %s", lock.Path, age),
				"let it finish; if no git is running, delete that file"}
		}
	}
	return Finding{"locks", Healthy, "none is held", ""}
}

func checkFiles(name, healthy string, problems document.Diagnostics) Finding {
	if errors := problems.Errors(); len(errors) > 0 {
		return Finding{name, Broken, errors[0].String(), errors[0].Hint.String() + `; "mision validate" lists every problem`}
	}
	if len(problems) > 0 {
		return Finding{name, Warning, problems[0].String(), problems[0].Hint.String()}
	}
	return Finding{name, Healthy, healthy, ""}
}

func checkWatches(s *state.View) Finding {
	needed := len(s.Items) + len(s.Files) + 16
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	switch {
	case s.Workspace.OnNetworkDrive():
		return Finding{"watches", Warning, "the workspace is on a network drive, so the daemon polls",
			"a local disk answers saves sooner"}
	case err != nil:
		return Finding{"watches", Healthy, "the system states no limit on watches", ""}
	case needed > limit*8/10:
		return Finding{"watches", Warning,
			fmt.Sprintf("about %d folders to watch, and the limit is %d: past it the daemon polls", needed, limit),
			fmt.Sprintf("sudo sysctl fs.inotify.max_user_watches=%d", 4*needed)}
	}
	return Finding{"watches", Healthy, fmt.Sprintf("about %d of %d", needed, limit), ""}
}

func checkCache(c *state.Store) Finding {
	if err := c.Workspace.CheckCache(); err != nil {
		return Finding{"cache", Warning, err.Error(),
			"it is rebuilt by itself; if this stays, check the permissions of " + c.Workspace.PrivateDir()}
	}
	return Finding{"cache", Healthy, c.Workspace.PrivateDir(), ""}
}

func checkObjects(c *state.Store) Finding {
	loose, err := c.Workspace.LooseObjects()
	switch {
	case err != nil:
		return broken("objects", err)
	case loose > 50_000:
		return Finding{"objects", Warning, fmt.Sprintf("%d objects are not packed", loose), `run "git gc"`}
	}
	return Finding{"objects", Healthy, fmt.Sprintf("%d not packed yet", loose), ""}
}

func checkDaemon(c *state.Store) Finding {
	if d := c.Workspace.Daemon(); d != nil {
		return Finding{"daemon", Healthy, d.String(), ""}
	}
	return Finding{"daemon", Healthy, `not running; commands work without it, and "mision serve" starts it`, ""}
}

func checkAlerts(s *state.View) Finding {
	if alerts := machineAlerts(s); len(alerts) > 0 {
		return Finding{"sharing", Warning, alerts[0].Message.String(), alerts[0].Hint.String()}
	}
	return Finding{"sharing", Healthy, "nothing is untrusted, in conflict or out of step", ""}
}

func checkPartners(s *state.View) Finding {
	down, _ := schedule.Unavailable(s)
	var enabled []string
	for _, p := range s.Partners {
		if reason := down[p.Name]; reason != "" {
			return Finding{"partners", Warning, p.Name + " cannot work, as " + reason,
				`"mision partner test ` + p.Name + `" says how to mend that, and then lets it have work again`}
		}
		if p.Enabled && p.Kind.Runs() {
			enabled = append(enabled, p.Name)
		}
	}
	if len(enabled) == 0 {
		return Finding{"partners", Healthy, `no program or model is enabled; "mision partner enable NAME" enables one`, ""}
	}
	return Finding{"partners", Healthy, "enabled: " + strings.Join(enabled, ", "), ""}
}

func checkWorkers(s *state.View) []Finding {
	st := schedule.WorkerConfigOf(s)
	roll, fresh := schedule.KnownWorkers(s)
	if !st.Remote() || !fresh {
		return nil
	}
	for _, entry := range s.Config.Repos {
		code, err := coderepo.Open(s, &mission.Mission{Repo: entry.Name})
		if err == nil {
			err = code.CheckShared()
			code.Close()
		}
		if err != nil {
			return []Finding{broken("workers", err)}
		}
	}
	if trouble := roll.Problem(); roll.Trouble != nil {
		return []Finding{broken("workers", trouble)}
	} else if trouble != nil {
		return []Finding{{"workers", Warning, trouble.Message.String(), trouble.Hint.String()}}
	}
	return []Finding{{"workers", Healthy, fmt.Sprintf("Temporal answers at %s; %s",
		st.Temporal.Address, cmp.Or(roll.String(), "no partner is enabled")), ""}}
}
