package control

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/base/document"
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
func Doctor(ctx context.Context, caller Caller, dir string) []Checkup {
	checks := []Checkup{checkGit()}
	c, err := OpenAs(caller, dir)
	if err != nil {
		return append(checks, broken("workspace", err))
	}
	defer c.Close()
	// The cache comes first, since reading the workspace mends it.
	cache := c.checkCache()
	s, err := c.ReadScope(ctx, Scope{Library: true, AnyConfig: true})
	if err != nil {
		return append(checks, broken("workspace", err))
	}
	checks = append(checks, Checkup{"workspace", Healthy, c.ws.Root, ""}, c.checkIdentity(),
		c.checkBranch(s), c.checkLocks(),
		checkFiles("config", "the config, agents, skills and workflows are valid", s.Catalog.Problems()),
		checkFiles("missions", mission.Plural(len(s.Items), "mission")+", all valid", s.missionErrors()),
		c.checkWatches(s), cache, c.checkObjects(), c.checkDaemon(), c.checkAlerts(s))
	return slices.Concat(checks, checkProof(ctx, s), c.checkWorkers(s))
}

func broken(name string, err error) Checkup {
	_, hint := Explain(err)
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

func (c *Control) checkIdentity() Checkup {
	user, configured := c.ws.User()
	if !configured {
		return Checkup{"identity", Ailing, "git has no identity, so your commits are by " + user.String(),
			`git config --global user.name "Your Name"; git config --global user.email you@example.com`}
	}
	return Checkup{"identity", Healthy, user.String(), ""}
}

func (c *Control) checkBranch(s *Survey) Checkup {
	if reason := s.held(); reason != nil {
		return Checkup{"branch", Ailing, "the daemon only validates, as " + reason.Message, reason.Hint}
	}
	return Checkup{"branch", Healthy, s.Head.Branch, ""}
}

func (c *Control) checkLocks() Checkup {
	for _, lock := range c.ws.Locks() {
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

func (c *Control) checkWatches(s *Survey) Checkup {
	needed := len(s.Items) + len(s.Files) + 16
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	switch {
	case c.ws.OnNetworkDrive():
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

func (c *Control) checkCache() Checkup {
	if err := c.ws.CheckCache(); err != nil {
		return Checkup{"cache", Ailing, err.Error(),
			"it is rebuilt by itself; if this stays, check the permissions of " + c.ws.PrivateDir()}
	}
	return Checkup{"cache", Healthy, c.ws.PrivateDir(), ""}
}

func (c *Control) checkObjects() Checkup {
	loose, err := c.ws.LooseObjects()
	switch {
	case err != nil:
		return broken("objects", err)
	case loose > 50_000:
		return Checkup{"objects", Ailing, fmt.Sprintf("%d objects are not packed", loose), `run "git gc"`}
	}
	return Checkup{"objects", Healthy, fmt.Sprintf("%d not packed yet", loose), ""}
}

func (c *Control) checkDaemon() Checkup {
	if d := c.ws.Daemon(); d != nil {
		return Checkup{"daemon", Healthy, d.String(), ""}
	}
	return Checkup{"daemon", Healthy, `not running; commands work without it, and "mision serve" starts it`, ""}
}

func (c *Control) checkAlerts(s *Survey) Checkup {
	if alerts := c.machineAlerts(s); len(alerts) > 0 {
		return Checkup{"sharing", Ailing, alerts[0].Message, alerts[0].Hint}
	}
	return Checkup{"sharing", Healthy, "nothing is untrusted, in conflict or out of step", ""}
}
