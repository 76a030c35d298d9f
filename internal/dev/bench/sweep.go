package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"control-mision/internal/surface"
)

var sweptDimensions = flag.String("dimensions", "missions,subtasks,messages,agents,runs,history",
	`what the part "sweep" makes ten times larger, each in turn`)

var (
	// leastSize is what a workspace has of all but the dimension that is measured.
	leastSize = size{byMissions: 10, bySubtasks: 8, byMessages: 6, byAgents: 2, byRuns: 2, byHistory: 4}
	// usualSize is large enough that at ten times, a process's start does not hide quadratic work. The subtasks stay
	// under their limit.
	usualSize = size{byMissions: 300, bySubtasks: 195, byMessages: 150, byAgents: 150, byRuns: 200, byHistory: 400}
)

const (
	// sweepRounds is how often each command and page is measured. The first round also fills the caches.
	sweepRounds = 2
	// maxGrowth is the most that ten times the work may cost.
	maxGrowth = 12
	// worstShown is how many rows are printed for a dimension, beside any that miss the goal.
	worstShown = 3
)

// costs has the processor time of each command and page.
type costs map[string]time.Duration

// note keeps the least time of some work, as noise only adds to it.
func (c costs) note(work string, took time.Duration) { c[work] = min(took, cmp.Or(c[work], took)) }

// sweep measures every command and page at the usual size and at ten times, and prints those that grow most. It leaves
// all the times in sweep-DIMENSION.tsv.
func (b *bench) sweep() {
	s := parseScript(sweepText)
	if missing := s.missing(surface.Recorded()); missing != nil {
		panic(fmt.Sprintf("sweep.txt neither measures nor excuses %q", missing))
	}
	for name := range strings.SplitSeq(*sweptDimensions, ",") {
		d := dimension(name)
		if usualSize[d] == 0 {
			panic(fmt.Sprintf("there is no dimension %q: see -help", d))
		}
		usual := b.measureScript(s, d, usualSize[d])
		large := b.measureScript(s, d, 10*usualSize[d])
		b.printGrowth(d, usual, large)
	}
}

func (b *bench) printGrowth(d dimension, usual, large costs) {
	growth := func(work string) float64 { return float64(large[work]) / float64(usual[work]) }
	worstFirst := slices.SortedFunc(maps.Keys(usual), func(a, b string) int { return cmp.Compare(growth(b), growth(a)) })
	var all strings.Builder
	for i, work := range worstFirst {
		fmt.Fprintf(&all, "%.1f\t%s\t%s\t%s\n", growth(work), ms(usual[work]), ms(large[work]), work)
		if i < worstShown || growth(work) > maxGrowth {
			printRatio(fmt.Sprintf("`%s` with %d %s, CPU time (number %d of %d by growth)",
				work, 10*usualSize[d], d, i+1, len(usual)), large[work], fmt.Sprint("with ", usualSize[d]), usual[work], maxGrowth)
		}
	}
	folder{b, b.dir}.write(fmt.Sprintf("sweep-%s.tsv", d), all.String())
}

func (b *bench) measureScript(s script, d dimension, count int) costs {
	log.Println("sweeping", count, d)
	sized := maps.Clone(leastSize)
	sized[d] = count
	w := b.sweptWorkspace(fmt.Sprintf("sweep-%s-%d", d, count), sized)
	found := costs{}
	for round := range sweepRounds {
		for _, line := range s.shell {
			command, fails := measuredCommand(line)
			text := line
			if command != "" {
				text = `exec "$MISION"` + strings.TrimPrefix(command, "mision")
			}
			cmd := w.command("sh", "-ec", text)
			cmd.Env = append(cmd.Env,
				"MISION="+b.mision, fmt.Sprint("N=", round), "DIR="+missionsDir, "LAST="+id(sized[byMissions]-1))
			output, err := cmd.CombinedOutput()
			if (err != nil) != fails {
				panic(fmt.Sprintf("%s, in %s: %v\n%s", line, w.root, err, output))
			}
			if command != "" {
				found.note(command, cpuTime(cmd.ProcessState))
			}
		}
	}
	maps.Copy(found, w.measurePages(s.pages))
	return found
}

// cpuTime is the processor time of an ended process, with that of its children.
func cpuTime(state *os.ProcessState) time.Duration { return state.UserTime() + state.SystemTime() }

// measurePages starts a daemon, and finds the processor time that it spends on a request for each page.
func (p folder) measurePages(pages []string) costs {
	serve := p.command(p.mision, "serve", "--listen=127.0.0.1:0")
	must(serve.Start())
	defer func() {
		must(serve.Process.Signal(os.Interrupt))
		must(serve.Wait())
	}()
	spent := func() time.Duration {
		cpu, _ := usage(serve.Process.Pid)
		return cpu
	}
	// The daemon's first pass must not be counted for a page.
	for last := time.Duration(-1); spent() != last; time.Sleep(time.Second) {
		last = spent()
	}
	link := mustValue(url.Parse(p.output(p.mision, "dashboard")))
	token := p.output(p.mision, "token")
	found := costs{}
	for _, page := range slices.Repeat(pages, sweepRounds) {
		// The system counts in ticks, so a quick page is asked for until several have passed.
		const enough, maxRequests, tick = 50 * time.Millisecond, 20, 10 * time.Millisecond
		address := "http://" + link.Host + page
		started, requests := spent(), 0
		for ; spent()-started < enough && requests < maxRequests; requests++ {
			p.get(address, token)
		}
		found.note("GET "+page, max(spent()-started, tick)/time.Duration(requests))
	}
	return found
}

func (b *bench) get(address, token string) {
	request := mustValue(http.NewRequestWithContext(b.ctx, http.MethodGet, address, nil))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	must(err)
	defer response.Body.Close()
	if content := mustValue(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
		panic(fmt.Sprintf("%s: %s\n%s", address, response.Status, content))
	}
}

// agentList compares "agent list" on 1,500 agents and on 150. Each is as long as a built-in one, and has a display name
// of its own.
func (b *bench) agentList() {
	team := func(count int) trial {
		p := folder{b, filepath.Join(b.dir, fmt.Sprint("agents-", count))}
		must(os.RemoveAll(p.root))
		folder{b, b.dir}.time(b.mision, "init", p.root)
		profile := string(mustValue(os.ReadFile(p.path("agents/rocket/SKILL.md"))))
		for i := range count {
			name := fmt.Sprint("agent", i)
			renamer := strings.NewReplacer("name: rocket", "name: "+name, "name: Rocket", fmt.Sprint("name: Señora ", i))
			p.write("agents/"+name+"/SKILL.md", renamer.Replace(profile))
		}
		p.time("git", "add", ".")
		p.time("git", "commit", "--quiet", "--message", "Add the agents")
		return func(int) time.Duration {
			cmd := p.command(b.mision, "agent", "list")
			timeCommand(cmd)
			return cpuTime(cmd.ProcessState)
		}
	}
	t := medians(min(b.runs, 7), team(1500), team(150))
	printRatio("`agent list` on 1500 agents, CPU time", t[0], "on 150", t[1], maxGrowth)
}
